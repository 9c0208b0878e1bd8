package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func showmapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "showmap [flags] INPUT [-- PROGRAM ARGS...]",
		Short: "Print the edges that an input takes",
		Long: `Print an "edge:count" line, with the exact count, for each edge that INPUT takes.
For a folder of inputs, or a workspace, the counts are summed. Under ptrace a count
stops at 128.`,
		Example: `  spotfuzz showmap sample.elf -- readelf -a @@
  spotfuzz showmap --drcov queue.drcov spotfuzz-out    # for Ghidra and IDA`,
		Args: beforeDash(cobra.ExactArgs(1)),
	}
	dir := workspaceFlag(cmd)
	drcovPath := cmd.Flags().String("drcov", "", "write the blocks reached to this `file`, in drcov format, and print no edges")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		return job.Showmap(request(*dir, command, nil), own[0], *drcovPath)
	}
	return cmd
}

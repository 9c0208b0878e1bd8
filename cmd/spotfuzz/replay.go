package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func init() { commands = append(commands, replayCommand) }

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay INPUT [-- PROGRAM ARGS...]",
		Short: "Run one input on the original program, and show its output",
		Long: `Replay runs one input on the original program and shows its output. Then it says
on stderr how the program ended, with the stack and registers of a crash.`,
		Example: `  spotfuzz replay spotfuzz-out/default/crashes/id:000000*
  spotfuzz replay --heap-check sample.bin -- ./parser @@`,
		Args: beforeDash(cobra.ExactArgs(1)),
	}
	dir := workspaceFlag(cmd)
	conditions := addConditions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		t, err := request(*dir, command, conditions).Original()
		if err != nil {
			return err
		}
		return job.Replay(t, own[0])
	}
	return cmd
}

package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func init() { commands = append(commands, newCminCommand) }

func newCminCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cmin [flags] INPUT... OUTPUT [-- PROGRAM ARGS...]",
		Short: "Shrink a corpus while it keeps every edge",
		Long: `Copy to the new or empty folder OUTPUT a few small inputs that together reach all
that the others do. An INPUT is a folder, a file, or a campaign's output.
Inputs that crash or hang are left out.`,
		Example: `  spotfuzz cmin spotfuzz-out small
  spotfuzz cmin downloads seeds -- xmllint --nonet @@`,
		Args: beforeDash(cobra.MinimumNArgs(2)),
	}
	dir := workspaceFlag(cmd)
	edgesOnly := edgesOnlyFlag(cmd)
	conditions := addConditions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		t, err := request(*dir, command, conditions).Borrow()
		if err != nil {
			return err
		}
		return job.Cmin(t, own[:len(own)-1], own[len(own)-1], *edgesOnly)
	}
	return cmd
}

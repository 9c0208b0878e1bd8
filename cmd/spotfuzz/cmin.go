package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
	"spotfuzz/internal/prepare"
)

func cminCommand() *cobra.Command {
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
	edgesOnly := edgesOnlyFlag(cmd)
	return runOnTarget(cmd, prepare.Request.Borrow, func(t *prepare.Target, args []string) error {
		return job.Cmin(t, args[:len(args)-1], args[len(args)-1], *edgesOnly)
	})
}

package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
	"spotfuzz/internal/prepare"
)

func tminCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tmin [flags] INPUT OUTPUT [-- PROGRAM ARGS...]",
		Short: "Shrink an input while it keeps its bug or its coverage",
		Long: `Shrink INPUT into the new file OUTPUT. A crash keeps its bug, as triage names it on
the original program; a hang still hangs; any other input keeps its coverage.
Bytes whose values do not matter become '0'. Ctrl-C saves the best so far.`,
		Example: `  spotfuzz tmin spotfuzz-out/default/crashes/id:000000* small.bin
  spotfuzz tmin big.pcap small.pcap -- tcpdump -nr @@`,
		Args: beforeDash(cobra.ExactArgs(2)),
	}
	edgesOnly := edgesOnlyFlag(cmd)
	return runOnTarget(cmd, prepare.Request.Borrow, func(t *prepare.Target, args []string) error {
		return job.Tmin(t, args[0], args[1], *edgesOnly)
	})
}

func edgesOnlyFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("edges-only", false, "keep the edges taken, whatever their hit counts")
}

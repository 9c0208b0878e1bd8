package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func init() { commands = append(commands, newTminCommand) }

func newTminCommand() *cobra.Command {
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
	dir := workspaceFlag(cmd)
	edgesOnly := edgesOnlyFlag(cmd)
	conditions := addConditions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		t, err := request(*dir, command, conditions).Borrow()
		if err != nil {
			return err
		}
		return job.Tmin(t, own[0], own[1], *edgesOnly)
	}
	return cmd
}

func edgesOnlyFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("edges-only", false, "keep the edges taken, whatever their hit counts")
}

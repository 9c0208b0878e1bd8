package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
	"spotfuzz/internal/prepare"
)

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
	return runOnTarget(cmd, prepare.Request.Original, func(t *prepare.Target, args []string) error {
		return job.Replay(t, args[0])
	})
}

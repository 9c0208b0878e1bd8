package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func blockersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blockers",
		Short: "List the branches that many inputs reach and none has passed",
		Long: `List the branches that many of the queue's inputs reach and none has passed, those
with the most code behind them first, and the values that each compares.`,
		Example: `  spotfuzz blockers --top 5
  spotfuzz fuzz --target parser+0x4f20    # steer toward one`,
		Args: cobra.NoArgs,
	}
	dir := workspaceFlag(cmd)
	var b job.Blockers
	campaignFlag(cmd, &b.Name)
	cmd.Flags().Uint16Var(&b.Top, "top", 20, "list `N` branches")
	cmd.Flags().BoolVar(&b.JSON, "json", false, "print JSON")
	cmd.RunE = func(*cobra.Command, []string) error { return b.Run(request(*dir, nil, nil)) }
	return cmd
}

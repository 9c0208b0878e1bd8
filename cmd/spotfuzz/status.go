package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how the workspace's campaigns are doing",
		Long:  "Show each campaign in the workspace, running or not, AFL++'s among them,\nand the fleet that they sync with.",
		Example: `  spotfuzz status
  spotfuzz status --json | jq '.instances[].execs'
  spotfuzz status --sync s3://fuzzing/parser`,
		Args: cobra.NoArgs,
	}
	dir := workspaceFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	sync := fleetViewFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return job.Status(cmd.Context(), *dir, *sync, *asJSON)
	}
	return cmd
}

func fleetViewFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("sync", "", "read the fleet from this s3:// `URL` now (default: as last seen from the workspace)")
}

package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write a campaign as one HTML page",
		Long: `Write report.html in the workspace: coverage and speed over time, bugs, hot-spots,
where the energy went, and the branches never taken. The page needs no other file.`,
		Example: `  spotfuzz report && xdg-open spotfuzz-out/report.html
  spotfuzz report -S second --sync s3://fuzzing/parser`,
		Args: cobra.NoArgs,
	}
	dir := workspaceFlag(cmd)
	var name string
	campaignFlag(cmd, &name)
	sync := fleetViewFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return job.Report(cmd.Context(), request(*dir, nil, nil), name, *sync)
	}
	return cmd
}

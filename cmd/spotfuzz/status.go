package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/output/ui"
	"spotfuzz/internal/store/workspace"
)

func init() { commands = append(commands, newStatusCommand) }

func newStatusCommand() *cobra.Command {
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
		w, err := workspace.OpenOrNew(*dir)
		if err != nil {
			return err
		}
		summaries, err := w.Summaries()
		if err != nil && *sync == "" { // a fleet can be watched from anywhere
			return err
		}
		view, err := fleetView(cmd.Context(), *sync, w)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(map[string]any{"instances": append([]workspace.Summary{}, summaries...), "fleet": view})
		}
		if len(summaries) > 0 {
			err = ui.WriteSummaries(cmd.OutOrStdout(), summaries)
		}
		if err == nil && view != nil {
			err = view.Print(cmd.OutOrStdout())
		}
		return err
	}
	return cmd
}

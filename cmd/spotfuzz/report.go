package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"spotfuzz/internal/output/report"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/triage"
)

func init() { commands = append(commands, newReportCommand) }

// reportBacklog is how many unprofiled seeds a report catches up on: a second or two of runs.
const reportBacklog = 500

func newReportCommand() *cobra.Command {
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
	name := cmd.Flags().StringP("name", "S", "", "the campaign's `name`, if the workspace has several")
	sync := fleetViewFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		w, err := openWorkspace(*dir, nil)
		if err != nil {
			return err
		}
		c := report.Campaign{Command: w.Program.Args}
		if c.Instance, err = w.Choose(*name); err != nil {
			return err
		}
		if c.Fleet, err = fleetView(cmd.Context(), *sync, w); err != nil {
			return err
		}
		if err := prepareTarget(w); err != nil {
			return err
		}
		if c.History, err = loadHistory(w, c.Instance, reportBacklog); err != nil {
			return err
		}
		if executorName(w) != executors.Qemu {
			c.TargetDir = w.TargetDir()
		}
		crashes, err := triage.CrashFiles(w)
		if err != nil {
			return err
		}
		found, err := triage.Files(w.Config(), crashes)
		if err != nil {
			return err
		}
		c.Bugs = found.Bugs
		path := filepath.Join(*dir, "report.html")
		if err := report.Write(path, c); err != nil {
			return err
		}
		notef("wrote %s", path)
		return nil
	}
	return cmd
}

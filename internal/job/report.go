package job

import (
	"context"
	"path/filepath"

	"spotfuzz/internal/output/report"
	"spotfuzz/internal/prepare"
)

// reportBacklog is how many unprofiled seeds a report catches up on: a second or two of runs.
const reportBacklog = 500

// reportBlockers is as many as a person will look into.
const reportBlockers = 20

// Report writes the named campaign as report.html in its workspace.
func Report(ctx context.Context, r prepare.Request, name, syncURL string) error {
	t, err := r.Own()
	if err != nil {
		return err
	}
	c := report.Campaign{Command: t.Program.Args, Uncovered: t.Uncovered}
	if c.Instance, err = t.Choose(name); err != nil {
		return err
	}
	if c.Fleet, err = fleetView(ctx, syncURL, t.Workspace); err != nil {
		return err
	}
	if err := t.Prepare(); err != nil {
		return err
	}
	if _, c.History, err = t.Runner.History(name, reportBacklog); err != nil {
		return err
	}
	if c.Savings, err = measureSavings(t, c.Instance, c.History.Seeds); err != nil {
		return err
	}
	if t.Selected.Can().Tables {
		c.TargetDir = t.TargetDir()
		if c.Blockers, err = findBlockers(t, c.History, reportBlockers); err != nil {
			return err
		}
	}
	crashes, err := t.CrashFiles()
	if err != nil {
		return err
	}
	found, err := groupCrashes(t, crashes, "", nil)
	if err == nil {
		err = addCosts(t, found, "")
	}
	if err != nil {
		return err
	}
	c.Bugs, c.Ignored, c.Costs, c.Hangs = found.Bugs, found.Ignored, found.Costs, found.Hangs
	path := filepath.Join(r.Dir, "report.html")
	if err := report.Write(path, c); err != nil {
		return err
	}
	t.Note("wrote %s", path)
	return nil
}

package job

import (
	"errors"

	"spotfuzz/exec"
	"spotfuzz/internal/output/report"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/triage"
)

// addCosts adds to a report the costs and the hangs of every campaign, as the original program shows them.
func addCosts(t *prepare.Target, to *triage.Report, export string) (err error) {
	series, err := savedSeries(t)
	if err != nil {
		return err
	}
	hangs, err := t.Files(workspace.Hangs)
	if err != nil || len(series)+len(hangs) == 0 {
		return err
	}
	if err := t.Original.CheckLoads(); err != nil {
		return err
	}
	x, err := triage.Options{Unchecked: true}.New(plainConfig(t))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, x.Close()) }()
	advance, finish := t.Progress("timing costs and hangs")
	defer finish()
	count := 0
	done := func() {
		count++
		advance(count, len(series)+len(hangs))
	}
	if to.Costs, err = x.Costs(series, done); err != nil {
		return err
	}
	for i := 0; export != "" && i < len(to.Costs); i++ {
		c := &to.Costs[i]
		plot, err := report.CostChart(*c).SVG()
		if err == nil {
			err = x.ExportCost(c, export, []byte(plot))
		}
		if err != nil {
			return err
		}
	}
	to.Hangs, err = x.Hangs(hangs, done)
	return err
}

// plainConfig runs the original with its own allocator.
func plainConfig(t *prepare.Target) exec.Config {
	config := t.Config()
	config.Program.HeapCheck = false
	return config
}

func savedSeries(t *prepare.Target) (all []triage.Series, _ error) {
	campaigns, err := t.Instances()
	for _, in := range campaigns {
		costs, err := in.Costs()
		if err != nil { // the crashes matter more
			t.Note("warning: %v", err)
		}
		for _, c := range costs {
			s := triage.Series{Repeats: c.Repeats, Exponent: c.Exponent, Counted: c.Counted, Edges: c.Edges, Target: c.Target}
			for _, n := range c.Repeats {
				s.Files = append(s.Files, c.Input(n))
			}
			all = append(all, s)
		}
	}
	return all, err
}

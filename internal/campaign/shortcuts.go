package campaign

import (
	"fmt"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/sched"
)

// shortcutting is an executor whose Run may skip work, as by exec.Config.Shortcuts.
type shortcutting interface {
	// TakeFullPath makes later runs do without shortcuts, or use them again.
	TakeFullPath(full bool)
}

// ShortcutStatus is what the sample of runs on the full path has shown in this session.
type ShortcutStatus struct {
	On                     bool
	Sampled, Disagreements int
	// Short and Full are the time that the sampled runs took each way.
	Short, Full time.Duration
}

// Saved is the share of a run's time that shortcuts save.
func (s ShortcutStatus) Saved() float64 {
	return max(0, float64(s.Full-s.Short)/float64(max(s.Full, 1)))
}

// fullPathStage repeats the last batch without shortcuts, and keeps what that finds.
type fullPathStage struct {
	batch    *batch
	judge    *judge
	runner   *runner
	disputes *disputes
}

func newFullPathStage(w *worker) stage {
	return &fullPathStage{w.batch, w.judge, w.runner, w.judge.disputes}
}

func (s *fullPathStage) run(t *turn) error {
	inputs, short := s.batch.inputs, s.batch.results
	if len(short) == 0 || !s.runner.snapshots || !s.disputes.allowsShortcuts() {
		return nil
	}
	from := origin{op: "full_path", parent: t.seed}
	full, err := s.try(from, inputs, true)
	if err != nil {
		return err
	}
	var sample ShortcutStatus
	hidCrash, looks := false, 4 // in a program that is unstable, most runs differ
	for i := range full {
		if short[i].Status == exec.TimedOut || full[i].Status == exec.TimedOut {
			continue
		}
		sample.Sampled, sample.Short, sample.Full = sample.Sampled+1, sample.Short+short[i].Duration, sample.Full+full[i].Duration
		if sameRun(short[i], full[i]) || looks == 0 && full[i].Status != exec.Crashed {
			continue
		}
		looks = max(looks-1, 0)
		blamed, err := s.repeats(from, inputs[i], short[i], full[i])
		if err != nil {
			return err
		}
		if blamed {
			sample.Disagreements++
			hidCrash = hidCrash || full[i].Status == exec.Crashed && short[i].Status != exec.Crashed
		}
	}
	s.disputes.addSample(sample, hidCrash)
	return nil
}

func sameRun(a, b exec.Result) bool { return sameEnding(a, b) && a.Path == b.Path }

func (s *fullPathStage) try(from origin, inputs [][]byte, full bool) ([]exec.Result, error) {
	s.runner.fullPath = full
	defer func() { s.runner.fullPath = false }()
	results, err := s.judge.try(from, inputs)
	return slices.Clone(results), err
}

// repeats reports whether an input goes on running in the same two ways, so that chance is not the cause.
func (s *fullPathStage) repeats(from origin, input []byte, short, full exec.Result) (bool, error) {
	for i, first := range []exec.Result{short, full} {
		again, err := s.try(from, [][]byte{input, input, input}, i == 1)
		if err != nil || slices.ContainsFunc(again, func(r exec.Result) bool { return !sameRun(r, first) }) {
			return false, err
		}
	}
	return true, nil
}

func (d *disputes) allowsShortcuts() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.takesShortcuts()
}

// takesShortcuts is allowsShortcuts for a caller that holds the lock.
func (d *disputes) takesShortcuts() bool { return d.shortcuts.On && d.trust == trustSnapshots }

func (d *disputes) addSample(sample ShortcutStatus, hidCrash bool) {
	d.mu.Lock()
	s := &d.shortcuts
	s.Sampled, s.Disagreements = s.Sampled+sample.Sampled, s.Disagreements+sample.Disagreements
	s.Short, s.Full = s.Short+sample.Short, s.Full+sample.Full
	all := *s
	d.mu.Unlock()
	switch {
	case hidCrash:
		d.dropShortcuts("an input crashed only on the full path")
	case sample.Disagreements > 0 && float64(all.Disagreements) >= wrongRunsShare*float64(all.Sampled):
		d.dropShortcuts(fmt.Sprintf("%d of %d inputs ran differently on the full path", all.Disagreements, all.Sampled))
	}
}

// dropShortcuts reports whether they were on. Snapshots are then judged afresh.
func (d *disputes) dropShortcuts(reason string) bool {
	d.mu.Lock()
	wereOn := d.shortcuts.On
	if wereOn {
		d.shortcuts.On = false
		d.shortcuts.Disagreements += d.wrongRuns + len(d.edges)
		d.compared, d.wrongRuns, d.edges = 0, 0, map[uint32]bool{}
	}
	d.mu.Unlock()
	if wereOn {
		d.notef("shortcuts may not suit this program, so they are off: %s", reason)
	}
	return wereOn
}

// isCool tells the default schedule from the others, which stay as their papers have them.
func (c *Config) isCool() bool { return c.Schedule.String() == sched.Default }

// uses reports whether a way of steering clear of hot-spots is on.
func (c *Config) uses(name string) bool { return c.isCool() && !c.NoShortcuts && !switchedOff(name) }

func (c *Config) schedule() sched.Schedule {
	if !c.uses("heat") {
		return c.Schedule.WithoutHeat()
	}
	return c.Schedule
}

package trust

import (
	"fmt"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/target/input"
)

// TryFullPath runs inputs again without shortcuts, holds that against their results with them, and keeps what it finds.
func (j *Judge) TryFullPath(from finds.Origin, inputs []input.Input, short []exec.Result) error {
	if len(short) == 0 || !j.snapshots() || !j.disputes.allowsShortcuts() {
		return nil
	}
	full, err := j.tryRequest(from, exec.Request{Inputs: inputs})
	if full = slices.Clone(full); err != nil {
		return err
	}
	var sample stats.ShortcutStatus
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
		blamed, err := j.repeats(from, inputs[i], short[i], full[i])
		if err != nil {
			return err
		}
		if blamed {
			sample.Disagreements++
			hidCrash = hidCrash || full[i].Status == exec.Crashed && short[i].Status != exec.Crashed
		}
	}
	j.disputes.addSample(sample, hidCrash)
	return nil
}

func sameRun(a, b exec.Result) bool { return sameEnding(a, b) && a.Path == b.Path }

// repeats reports whether an input goes on running in the same two ways, so that chance is not the cause.
func (j *Judge) repeats(from finds.Origin, in input.Input, short, full exec.Result) (bool, error) {
	for i, first := range []exec.Result{short, full} {
		again, err := j.tryRequest(from, exec.Request{Inputs: []input.Input{in, in, in}, Shortcuts: i == 0})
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
func (d *disputes) takesShortcuts() bool { return d.shortcuts.On && d.level == trustSnapshots }

func (d *disputes) addSample(sample stats.ShortcutStatus, hidCrash bool) {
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

package triage

import (
	"fmt"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/triage/panics"
)

// watchPanics returns nil for a run of the checked build, whose panics the original shows.
func (x *Examiner) watchPanics(t trial) *panics.Watcher {
	if t.checked {
		return nil
	}
	w := x.runtimes.NewWatcher(x.modules)
	w.Serves = x.launcher.Delivery.Serves
	w.Ignores = func(p *panics.Panic) bool { return x.ignores(withPanic(Finding{}, p).Crash) }
	return w
}

// withPanic makes a crash of a run that has had a panic which is a bug.
func withPanic(found Finding, p *panics.Panic) Finding {
	if p.Ending != panics.EndsProcess || found.Status != exec.Crashed {
		found.Signal = 0
	}
	c := &Crash{Class: Panic, Signal: unix.SignalName(found.Signal), Message: p.Message, Source: p.Source, Ending: string(p.Ending), Stack: framesOf(p.Stack)}
	if found.Signal == 0 {
		c.raisedAt = p.RaisedAt
	}
	var site Frame
	if p.Site.Site != nil {
		site = placeOf(p.Site)
	}
	if p.Named {
		c.identify(p.Name, Frame{})
		c.Site = site
	} else {
		c.identify(p.Name, site)
	}
	found.Status, found.Crash = exec.Crashed, c
	return found
}

// gdbRun is gdb's options that run the program as far as the crash.
func gdbRun(c *Crash, args string) []string {
	if c.raisedAt == 0 || c.Rung != FixedAddresses {
		return []string{"-ex", "run" + args}
	}
	return []string{"-ex", "starti" + args, "-ex", fmt.Sprintf("break *%#x", c.raisedAt), "-ex", "continue"}
}

// livesThrough reports a panic that need not show in the program's exit status.
func (c *Crash) livesThrough() bool {
	return c.Class == Panic && c.Ending != string(panics.EndsProcess)
}

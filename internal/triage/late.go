package triage

import (
	"context"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
)

const (
	// longestSleep is how long a run may sleep on the simulated kernel, where that takes no time.
	longestSleep = time.Minute
)

// allowSleep is called on entry to a system call. A wait with a time-out does not count, since it seldom lasts.
func (f *follower) allowSleep(task tracer.Task, r *tracer.Registers) {
	sleep := tracer.Nap(task, r).Truncate(time.Second)
	if sleep >= f.longSleep && sleep <= f.sleepLeft {
		f.sleepLeft -= sleep
		f.family.SetLeft(f.family.Left() + sleep)
	}
}

// Outlast gives an input that seems to hang one run, of at most limit. It ends that when ctx is done.
func (x *Examiner) Outlast(ctx context.Context, input []byte, limit time.Duration) (Finding, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer x.SetTimeout(x.config.Timeout)
	if x.emulated != nil {
		limit /= emulatedSlowdown
	}
	x.SetTimeout(limit)
	return x.run(trial{input: input, ctx: ctx})
}

// ExamineFirst is Examine for an input whose variants are to follow. It waits for a crash that comes
// after the time-out. If one does, later runs get as long as it needs, and use its rung alone.
func (x *Examiner) ExamineFirst(input []byte) (Finding, error) {
	usual := x.config.Timeout
	x.SetTimeout(ForCrashes(x.config).Timeout)
	found, err := x.Examine(input)
	if x.SetTimeout(usual); found.Crash != nil {
		x.SetTimeout(max(usual, 3*found.Duration))
		x.Focus(found.Crash)
	} else if found.Duration > usual {
		found.Result = exec.Result{Status: exec.TimedOut, Duration: usual}
	}
	return found, err
}

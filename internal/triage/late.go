package triage

import (
	"context"
	"time"

	"spotfuzz/exec"
)

// Outlast gives an input that seems to hang one run, of at most limit. It ends that when ctx is done.
func (x *Examiner) Outlast(ctx context.Context, input []byte, limit time.Duration) (Finding, error) {
	if x.emulator != nil { // its run cannot be ended early
		return Finding{Result: exec.Result{Status: exec.TimedOut}}, nil
	}
	defer x.SetTimeout(x.config.Timeout)
	x.SetTimeout(limit)
	return x.runTraced(trial{input: input, cancel: ctx.Done()})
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

package trust

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Admit calibrates a traced input and offers it to the queue. It returns nil if the queue has no use for it.
func (j *Judge) Admit(c finds.Candidate) (_ *finds.Seed, err error) {
	j.Runner.ignore(c.Hits) // a run that is New can be slower than its mutants will be
	var calls *abi.CallKinds
	if j.Clock.Doing != j.Clock.Accounts.Calibrating || j.Clock.InBudget() {
		if calls, err = j.calibrate(&c.Finding); err != nil {
			return nil, err
		}
	}
	s, err := j.Queue.Admit(c)
	if s != nil && calls != nil && j.simulates() && s.Ranked.CompareAndSwap(false, true) {
		j.comparisons.add(unverified{s, c.ExitCode}, *calls)
	}
	if s != nil && j.Admitted != nil {
		j.Admitted(s, c.From)
	}
	return s, err
}

// calibrate gives a traced input the time and the Path that its mutants' runs would have, and looks
// into any run that differs from the trace. It returns the kinds of system call that the input makes.
func (j *Judge) calibrate(f *finds.Finding) (*abi.CallKinds, error) {
	// The fastest of a few runs is the one that nothing disturbed. A slow run drowns
	// such noise, and without snapshots the trace was already one of the few.
	const slowRun = 10 * time.Millisecond
	traced, runs := *f, 3
	if f.Duration > slowRun || !j.snapshots() {
		runs = 1
	}
	var odd *exec.Result
	var calls abi.CallKinds
	for range runs {
		r, response, err := j.Runner.Run(f.Input, exec.Calls)
		if err != nil {
			return nil, err
		}
		if calls = response.Calls; r.Status != exec.TimedOut && r.Path != 0 && !sameRun(r, traced.Result) {
			odd = &r
		}
		if r.Status != exec.Exited {
			break
		}
		work := min(f.Duration-f.StartUp, r.Duration-r.StartUp)
		f.Duration, f.Path = min(f.Duration, r.Duration), r.Path
		f.StartUp = f.Duration - work
	}
	if odd == nil {
		return &calls, nil
	}
	return &calls, j.explain(traced, *odd)
}

// explain finds out whether a run differed from the trace by chance, or by the snapshot's doing.
func (j *Judge) explain(f finds.Finding, ran exec.Result) error {
	if !sameEnding(ran, f.Result) || ran.Hits != nil {
		return j.compare(f.Input, ran, f.Result)
	}
	// Edges that are already known to be unstable or disputed would explain it.
	if !j.Queue.Reached.Steady(f.Hits) || j.disputes.anyEdge() {
		return nil
	}
	j.disputes.countComparison()
	err := j.findUnstable(f.Input, &f.Result)
	if err == nil && j.snapshots() && j.Queue.Reached.Steady(f.Hits) && j.Clock.InBudget() {
		j.disputes.addWrongRun()
	}
	return err
}

// findUnstable traces an input again and again, and marks the edges that vary. It gives
// the first trace the least of their times, since that one may have paid for warming the program.
func (j *Judge) findUnstable(in input.Input, first *exec.Result) error {
	const repeats = 7 // AFL calibrates with 8 runs in all
	for i := range repeats {
		if j.Clock.Cancelled() || i > 0 && j.Clock.Doing == j.Clock.Accounts.Calibrating && !j.Clock.InBudget() {
			break
		}
		again, err := j.Runner.Trace(in)
		if err == nil && again.Status == exec.Exited {
			first.Duration = min(first.Duration, again.Duration)
			err = j.Queue.MarkUnstable(j.Queue.Reached.Differences(first.Hits, again.Hits))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// TraceSeed traces a seed file. One that has an ignored bad read is saved for that, and is still fuzzed.
// A thorough trace is held against more traces, against an ordinary run, and against the original.
func (j *Judge) TraceSeed(in input.Input, from finds.Origin, thorough bool) (f finds.Finding, err error) {
	f = finds.Finding{Input: in, From: from}
	if f.Result, err = j.Runner.Trace(in); err == nil && f.Status == exec.Crashed && len(j.faults.Ignored) > 0 && j.runsChecked() {
		if verdict := j.confirmer.ask(in); len(verdict.Spared) > 0 {
			if err = j.faults.SaveBug(in, from, verdict); err == nil {
				f.Result, err = j.Runner.Trace(in)
			}
		}
	}
	if err != nil || f.Status != exec.Exited || !thorough {
		return f, err
	}
	simulated := j.simulates()
	if err = j.vet(&f); err == nil && simulated && !j.simulates() {
		return j.TraceSeed(in, from, true) // the simulation's edges are of no use now
	}
	return f, err
}

func (j *Judge) vet(f *finds.Finding) error {
	if err := j.findUnstable(f.Input, &f.Result); err != nil {
		return err
	}
	if j.snapshots() {
		// Before the seed is queued, an ordinary run gives its edges too.
		ran, _, err := j.Runner.Run(f.Input, 0)
		if err == nil && ran.Status != exec.TimedOut && ran.Hits != nil {
			err = j.compare(f.Input, ran, f.Result)
		}
		if err != nil {
			return err
		}
	}
	_, err := j.compareWithOriginal(*f)
	return err
}

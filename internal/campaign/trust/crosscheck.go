package trust

import (
	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// sameEnding goes by the signal and not by Crashed, since a panic may be judged between two runs.
func sameEnding(a, b exec.Result) bool {
	return (a.Status == exec.TimedOut) == (b.Status == exec.TimedOut) && a.Signal == b.Signal && a.ExitCode == b.ExitCode
}

// compare weighs an ordinary run against a trace of the same input. What also
// differs from trace to trace is the program's own doing.
func (j *Judge) compare(in input.Input, ran, traced exec.Result) error {
	j.disputes.countComparison()
	unexplained := func() []uint32 { return j.disputes.undisputed(j.Queue.Reached.Differences(ran.Hits, traced.Hits)) }
	switch {
	case traced.Status == exec.TimedOut:
		return nil
	case !sameEnding(ran, traced):
		return j.disputeEnding(in, traced)
	case ran.Status != exec.Exited || len(unexplained()) == 0:
		return nil
	}
	if err := j.findUnstable(in, &traced); err != nil {
		return err
	}
	if j.snapshots() {
		j.disputes.addEdges(unexplained(), len(traced.Hits))
	}
	return nil
}

// disputeEnding blames the snapshot if more traces all end as the first did.
func (j *Judge) disputeEnding(in input.Input, traced exec.Result) error {
	if !j.snapshots() {
		return nil
	}
	const repeats = 4 // a program that ends either way by chance passes one time in 16
	for range repeats {
		again, err := j.Runner.Trace(in)
		if err != nil || !sameEnding(again, traced) {
			return err
		}
	}
	j.disputes.addWrongRun()
	return nil
}

// Crosscheck traces an input whose run seemed ordinary, in case the snapshot hid something.
func (j *Judge) Crosscheck(in input.Input, from finds.Origin, ran exec.Result) error {
	if !j.snapshots() || ran.Status != exec.Exited || ran.New {
		return nil
	}
	traced, err := j.Runner.Trace(in)
	if err != nil {
		return err
	}
	if traced.Status == exec.Exited && j.isNovel(in, traced.Hits) {
		if err := j.findUnstable(in, &traced); err != nil {
			return err
		}
		j.disputes.addEdges(j.Queue.Reached.Novel(traced.Hits), len(traced.Hits))
	}
	ran.Hits = traced.Hits // the run gave none, so only the endings can be compared
	if err := j.compare(in, ran, traced); err != nil {
		return err
	}
	return j.Keep(finds.Finding{Input: in, From: from, Result: traced})
}

// SameTrace reports whether two inputs end alike, and on the same stable edges.
func (j *Judge) SameTrace(a, b input.Input) (bool, error) {
	first, err := j.Runner.Trace(a)
	if err != nil {
		return false, err
	}
	second, err := j.Runner.Trace(b)
	return err == nil && sameEnding(first, second) && len(j.Queue.Reached.Differences(first.Hits, second.Hits)) == 0, err
}

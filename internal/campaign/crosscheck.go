package campaign

import (
	"math/rand/v2"

	"spotfuzz/exec"
)

// sameEnding goes by the signal and not by Crashed, since a panic may be judged between two runs.
func sameEnding(a, b exec.Result) bool {
	return (a.Status == exec.TimedOut) == (b.Status == exec.TimedOut) && a.Signal == b.Signal && a.ExitCode == b.ExitCode
}

// compare weighs a result of Run against a trace of the same input. What also
// differs from trace to trace is the program's own doing.
func (j *judge) compare(input []byte, ran, traced exec.Result) error {
	j.disputes.countComparison()
	unexplained := func() []uint32 { return j.disputes.undisputed(j.queue.reached.differences(ran.Hits, traced.Hits)) }
	switch {
	case traced.Status == exec.TimedOut:
		return nil
	case !sameEnding(ran, traced):
		return j.disputeEnding(input, traced)
	case ran.Status != exec.Exited || len(unexplained()) == 0:
		return nil
	}
	if err := j.findUnstable(input, traced); err != nil {
		return err
	}
	if j.runner.snapshots {
		j.disputes.addEdges(unexplained(), len(traced.Hits))
	}
	return nil
}

// disputeEnding blames the snapshot if more traces all end as the first did.
func (j *judge) disputeEnding(input []byte, traced exec.Result) error {
	if !j.runner.snapshots {
		return nil
	}
	const repeats = 4 // a program that ends either way by chance passes one time in 16
	for range repeats {
		again, err := j.runner.trace(input)
		if err != nil || !sameEnding(again, traced) {
			return err
		}
	}
	j.disputes.addWrongRun()
	return nil
}

// crosscheck traces an input whose run seemed ordinary, in case the snapshot hid something.
func (j *judge) crosscheck(input []byte, from origin, ran exec.Result) error {
	if !j.runner.snapshots || ran.Status != exec.Exited || ran.New {
		return nil
	}
	traced, err := j.runner.trace(input)
	if err != nil {
		return err
	}
	if traced.Status == exec.Exited && j.queue.reached.isNovel(traced.Hits) {
		if err := j.findUnstable(input, traced); err != nil {
			return err
		}
		j.disputes.addEdges(j.queue.reached.novel(traced.Hits), len(traced.Hits))
	}
	ran.Hits = traced.Hits // Run gave none, so only the endings can be compared
	if err := j.compare(input, ran, traced); err != nil {
		return err
	}
	return j.keep(finding{input, from, traced})
}

// checkStage cross-checks one input of the last batch.
type checkStage struct {
	batch *batch
	judge *judge
	rng   *rand.Rand
}

func newCheckStage(w *worker) stage { return &checkStage{w.batch, w.judge, w.rng} }

func (c *checkStage) run(t *turn) error {
	if len(c.batch.results) == 0 {
		return nil
	}
	i := c.rng.IntN(len(c.batch.results))
	return c.judge.crosscheck(c.batch.inputs[i], origin{op: "check", parent: t.seed}, c.batch.results[i])
}

package campaign

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
)

// calibrationBudget keeps calibration under a tenth of the first minute. In a big
// program a trace costs as much as hundreds of runs, and early on most inputs are
// finds. Past the budget, a find is queued as Run saw it.
var calibrationBudget = budget{floor: 0.04, bank: time.Second}

// admit calibrates a traced input and offers it to the queue, on the terms that c gives.
func (j *judge) admit(f finding, c candidate) (*seed, error) {
	record := &corpus.Record{Kind: corpus.Calibrated, Depth: f.from.depth(), Hits: f.Hits, Time: f.Duration, Path: f.Path}
	j.runner.ignore(f.Hits) // a run that is New can be slower than its mutants will be
	if j.clock.doing != j.clock.accounts.calibrating || j.clock.inBudget() {
		if err := j.calibrate(f, record); err != nil {
			return nil, err
		}
	}
	c.input, c.from, c.record = f.input, f.from, record
	admitted, err := j.queue.admit(c)
	if admitted != nil && j.runner.simulates() {
		j.disputes.comparisons.offer(unverified{admitted, f.ExitCode}, j.runner.takeCalls())
	}
	j.announcer.found(admitted, f.from)
	return admitted, err
}

// calibrate times a traced input under the executor's Run, and looks into any run that differs from the trace.
func (j *judge) calibrate(f finding, record *corpus.Record) error {
	// The fastest of a few runs is the one that nothing disturbed. A slow run drowns
	// such noise, and without snapshots the trace was already one of the few.
	const runs, slowRun = 3, 10 * time.Millisecond
	var results [runs]exec.Result
	inputs := [][]byte{f.input, f.input, f.input}
	if f.Duration > slowRun || !j.runner.snapshots {
		inputs = inputs[:1]
	}
	n, err := j.runner.run(inputs, results[:len(inputs)])
	if err != nil {
		return err
	}
	var odd *exec.Result
	for i, r := range results[:n] {
		if r.Status == exec.Exited {
			record.Time, record.Path = min(record.Time, r.Duration), r.Path
		}
		if r.Status != exec.TimedOut && r.Path != 0 && (r.Path != f.Path || !sameEnding(r, f.Result)) {
			odd = &results[i]
		}
	}
	if odd == nil {
		return nil
	}
	return j.explain(f, *odd)
}

// explain finds out whether a run differed from the trace by chance, or by the snapshot's doing.
func (j *judge) explain(f finding, ran exec.Result) error {
	if !sameEnding(ran, f.Result) || ran.Hits != nil {
		ran.Hits = append([]exec.Hit(nil), ran.Hits...) // the next run reuses their memory
		return j.compare(f.input, ran, f.Result)
	}
	// Edges that are already known to be unstable or disputed would explain it.
	if !j.queue.reached.steady(f.Hits) || j.disputes.anyEdge() {
		return nil
	}
	j.disputes.countComparison()
	err := j.findUnstable(f.input, f.Result)
	if err == nil && j.runner.snapshots && j.queue.reached.steady(f.Hits) && j.clock.inBudget() {
		j.disputes.addWrongRun()
	}
	return err
}

// findUnstable traces an input again and again, and marks the edges that vary.
func (j *judge) findUnstable(input []byte, first exec.Result) error {
	const repeats = 7 // AFL calibrates with 8 runs in all
	for i := range repeats {
		if j.clock.cancelled() || i > 0 && j.clock.doing == j.clock.accounts.calibrating && !j.clock.inBudget() {
			break
		}
		again, err := j.runner.trace(input)
		if err == nil && again.Status == exec.Exited {
			err = j.queue.markUnstable(j.queue.reached.differences(first.Hits, again.Hits))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

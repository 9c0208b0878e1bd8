package campaign

import (
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
)

// finding is a run that deserves a closer look. Its Hits are its own.
type finding struct {
	input []byte
	from  origin
	exec.Result
}

// judge runs one worker's inputs, checks what they seem to find, and passes what
// holds up to the queue or the faults.
type judge struct {
	clock     *clock
	runner    *runner
	confirmer *confirmer
	queue     *queue
	faults    *faults
	disputes  *disputes
	rng       *rand.Rand
	// timeoutIsHang says that the time-out is long enough to make a hang.
	timeoutIsHang bool

	results []exec.Result // of the last try
}

// try runs inputs, keeps what they find, and returns their results without Hits.
// The results last until the next call.
func (j *judge) try(from origin, inputs [][]byte) ([]exec.Result, error) {
	j.results = slices.Grow(j.results[:0], len(inputs))[:len(inputs)]
	for done := 0; done < len(inputs); {
		limit, err := j.clock.allowed(len(inputs) - done)
		if err != nil {
			return nil, err
		}
		n, err := j.runner.run(inputs[done:done+limit], j.results[done:done+limit])
		if err != nil {
			return nil, err
		}
		if err := j.examine(from, inputs, done, done+n); err != nil {
			return nil, err
		}
		done += n
	}
	return j.results, nil
}

// examine deals with j.results[first:end], which the executor has just filled.
func (j *judge) examine(from origin, inputs [][]byte, first, end int) error {
	var found []finding
	for i := first; i < end; i++ {
		r := &j.results[i]
		if j.screen(r) {
			f := finding{inputs[i], from.at(i), *r}
			f.Hits = slices.Clone(r.Hits) // the next run reuses their memory
			found = append(found, f)
		}
		r.Hits = nil
	}
	for _, f := range found {
		var err error
		switch {
		case f.Status == exec.Exited:
			err = j.confirmFind(f)
		case f.Status == exec.Crashed:
			err = j.confirmCrash(f)
		case j.timeoutIsHang:
			err = j.faults.saveHang(f)
		default:
			j.faults.addSuspect(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// screen reports whether a run deserves a closer look.
func (j *judge) screen(r *exec.Result) bool {
	if r.Status != exec.Exited {
		return j.faults.screen(r)
	}
	return r.New && j.queue.reached.isNovel(r.Hits)
}

func (j *judge) worthQueueing(f finding) bool {
	return canBeSeed(f.input) && j.queue.reached.isNovel(f.Hits)
}

// confirmFind queues an input that seemed to reach something new, if a trace bears that out.
func (j *judge) confirmFind(f finding) error {
	if !j.worthQueueing(f) { // an earlier input of the batch may have got there first
		return nil
	}
	stage := j.clock.enter(j.clock.accounts.calibrating)
	defer j.clock.enter(stage)
	traced, err := j.runner.trace(f.input)
	if err != nil {
		return err
	}
	if err := j.compare(f.input, f.Result, traced); err != nil {
		return err
	}
	if err := j.keepFor(stage, finding{f.input, f.from, traced}); err != nil {
		return err
	}
	// What the trace did not bear out, another input may. But it must not be reported for ever.
	const chances = 8
	if j.worthQueueing(f) && j.rng.IntN(chances) == 0 {
		j.runner.executor.Ignore(f.Hits)
	}
	return nil
}

// confirmCrash deals with a crash that the executor's Run reported.
func (j *judge) confirmCrash(f finding) error {
	if !j.faults.isNew(corpus.Crash, f.Signal, f.Hits) {
		return nil
	}
	stage := j.clock.enter(j.clock.accounts.confirming)
	defer j.clock.enter(stage)
	if j.runner.shortcuts {
		traced, err := j.runner.trace(f.input)
		if err != nil {
			return err
		}
		if err := j.compare(f.input, f.Result, traced); err != nil {
			return err
		}
	}
	return j.keep(f)
}

// keep saves a traced run if it is new in any way, and credits a new seed to the present stage.
func (j *judge) keep(f finding) error { return j.keepFor(j.clock.doing, f) }

func (j *judge) keepFor(finder *account, f finding) error {
	switch {
	case f.Status == exec.Crashed && j.faults.isNew(corpus.Crash, f.Signal, f.Hits):
		return j.faults.saveCrash(f, j.confirmer.confirm(f.input))
	case f.Status == exec.TimedOut:
		return j.faults.saveHang(f)
	case f.Status == exec.Exited && j.worthQueueing(f):
		_, err := j.admit(f, candidate{merit: addsCoverage, finder: finder})
		return err
	}
	return nil
}

// admit calibrates a traced input and offers it to the queue, on the terms that c gives.
func (j *judge) admit(f finding, c candidate) (*seed, error) {
	record, err := j.calibrate(f)
	if err != nil {
		return nil, err
	}
	c.input, c.from, c.record = f.input, f.from, record
	return j.queue.admit(c)
}

// calibrate times a traced input under the executor's Run, and finds out which of its edges vary.
func (j *judge) calibrate(f finding) (*corpus.Record, error) {
	// The fastest of a few runs is the one that nothing disturbed. A slow run drowns
	// such noise, and without short cuts the trace was already one of the few.
	const runs, slowRun = 3, 10 * time.Millisecond
	var results [runs]exec.Result
	inputs := [][]byte{f.input, f.input, f.input}
	if f.Duration > slowRun || !j.runner.shortcuts {
		inputs = inputs[:1]
	}
	j.runner.executor.Ignore(f.Hits) // a run that is New can be slower than its mutants will be
	n, err := j.runner.run(inputs, results[:len(inputs)])
	if err != nil {
		return nil, err
	}
	record := &corpus.Record{Kind: corpus.Calibrated, Depth: f.from.depth(), Hits: f.Hits, Time: f.Duration, Path: f.Path}
	varies := false
	for _, r := range results[:n] {
		if r.Status == exec.Exited {
			record.Time, record.Path = min(record.Time, r.Duration), r.Path
			varies = varies || r.Path != results[0].Path
		}
	}
	// Edges that are already known to be unstable or disputed would explain it.
	if varies && j.queue.reached.steady(f.Hits) && !j.disputes.anyEdge() {
		err = j.findUnstable(f.input, f.Result)
	}
	return record, err
}

// findUnstable traces an input again and again, and marks the edges that vary.
func (j *judge) findUnstable(input []byte, first exec.Result) error {
	const repeats = 7 // AFL calibrates with 8 runs in all
	for range repeats {
		if j.clock.cancelled() {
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

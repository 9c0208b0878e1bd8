package campaign

import (
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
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
	announcer *announcer
	rng       *rand.Rand
	// timeoutIsHang says that the time-out is long enough to make a hang.
	timeoutIsHang bool
	// keepsSlow says that the time-out is automatic, so that an input may pass it and still be queued.
	keepsSlow bool
	// deadline, if set, is when try gives up with errOverdrawn.
	deadline time.Time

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
		if !j.deadline.IsZero() && time.Now().After(j.deadline) {
			return nil, errOverdrawn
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
		case f.Status == exec.Exited && j.runner.patience > 0 && f.Duration > j.runner.timeout():
			err = j.keepSlow(f)
		case f.Status == exec.Exited:
			err = j.confirmFind(f)
		case f.Status == exec.Crashed:
			err = j.confirmCrash(f)
		case j.timeoutIsHang:
			err = j.faults.saveHang(f)
		default:
			j.faults.addSuspect(f, j.queue.hasNewEdge(f.Hits))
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
		return j.faults.screen(r) || j.faults.mayHide(r)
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
	// Most finds have only a new count, and there is time to trace few of those.
	if !j.clock.inBudget() || !j.clock.hasTimeToSpare() && j.queue.reached.judge(f.Hits) == coverage.NewCount {
		return j.keepFor(stage, f)
	}
	traced, err := j.runner.trace(f.input)
	if err != nil {
		return err
	}
	if err := j.compare(f.input, f.Result, traced); err != nil {
		return err
	}
	traced.Duration = min(traced.Duration, f.Duration) // its mutants will not pay for a fork
	if err := j.keepFor(stage, finding{f.input, f.from, traced}); err != nil {
		return err
	}
	// What the trace did not bear out, another input may. But it must not be reported for ever.
	const chances = 8
	if j.worthQueueing(f) && j.rng.IntN(chances) == 0 {
		j.runner.ignore(f.Hits)
	}
	return nil
}

// confirmCrash deals with a crash that the executor's Run reported.
func (j *judge) confirmCrash(f finding) error {
	if !j.faults.isNew(corpus.Crash, f.Signal, f.Hits) {
		return j.confirmLookAlike(f)
	}
	stage := j.clock.enter(j.clock.accounts.confirming)
	defer j.clock.enter(stage)
	defer j.faults.noteShown(&f.Result, time.Now())
	if j.runner.snapshots {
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

// saveCrash confirms a crash on the original. One that only the simulated kernel repeats is labelled so.
func (j *judge) saveCrash(f finding) error {
	began := time.Now()
	verdict := j.confirmer.confirm(f.input)
	if !verdict.Crashed {
		j.faults.noteUnconfirmed(time.Since(began))
	}
	// The ptrace executor cannot hide.
	if !verdict.Crashed && (verdict.Excused || verdict.Wary && !j.runner.simulates()) {
		j.faults.dismiss(f)
		return nil
	}
	if verdict.Crashed || !j.runner.simulates() || !j.faults.isNew(corpus.Unconfirmed, f.Signal, f.Hits) {
		return j.faults.saveCrash(f, verdict)
	}
	again, err := j.runner.trace(f.input)
	switch {
	case err != nil:
		return err
	case again.Status != exec.Crashed:
	case verdict.Concurrent:
		f.from.label = "only:simulated-order"
		j.disputes.sayOnce(f.from.label, "a crash repeats under the simulated order of threads and processes, but did not on the original: "+
			"it may be a race. It is in unconfirmed/, marked %s", f.from.label)
	default:
		f.from.label = "only:simulated"
		j.disputes.sayOnce(f.from.label, "a crash repeats in the rewritten program, but not in the original. It is in unconfirmed/, marked %s", f.from.label)
	}
	return j.faults.saveCrash(f, verdict)
}

// keep saves a traced run if it is new in any way, and credits a new seed to the present stage.
func (j *judge) keep(f finding) error { return j.keepFor(j.clock.doing, f) }

func (j *judge) keepFor(finder *account, f finding) error {
	switch {
	case f.Status == exec.Crashed && j.faults.isNew(corpus.Crash, f.Signal, f.Hits):
		return j.saveCrash(f)
	case f.Status == exec.TimedOut:
		return j.faults.saveHang(f)
	case f.Status == exec.Exited && j.worthQueueing(f):
		_, err := j.admit(f, candidate{merit: addsCoverage, finder: finder})
		return err
	}
	return nil
}

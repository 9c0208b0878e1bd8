package trust

import (
	"errors"
	"math/rand/v2"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// Judge runs one worker's inputs, checks what they seem to find, and passes what
// holds up to the queue or the faults.
type Judge struct {
	*Panel
	Clock  *ledger.Clock
	Runner *Runner
	// Admitted, if set, hears of each input that this judge has calibrated and queued.
	Admitted func(*finds.Seed, finds.Origin)
	// Calls is set for a library whose lists of calls may be changed.
	Calls Shortener
	// GaveUp counts the crashes in which the original has ended itself on purpose, after a failed call.
	GaveUp int

	confirmer *confirmer
	rng       *rand.Rand
	heap      *examiner
	rereader  *examiner
	checked   checkedBuild
	leash     leash
	results   []exec.Result // of the last try
}

// Try runs inputs, keeps what they find, and returns their results without Hits.
// The results last until the next call. Shared is as in exec.Request.
func (j *Judge) Try(from finds.Origin, shared int, inputs ...input.Input) ([]exec.Result, error) {
	return j.tryRequest(from, exec.Request{Inputs: inputs, Shortcuts: true, Shared: shared, CutAt: from.CutAt})
}

func (j *Judge) tryRequest(from finds.Origin, request exec.Request) ([]exec.Result, error) {
	j.results = j.results[:0]
	err := j.Runner.all(&request, func(first int, results []exec.Result) error {
		j.results = append(j.results, results...)
		return j.examine(from, request.Inputs, first)
	})
	return j.results, err
}

// Consider is Try for an input that has been run, with exec.Hits.
func (j *Judge) Consider(f finds.Finding) error {
	f.New = true // the queue's own map decides
	j.results = append(j.results[:0], f.Result)
	return j.examine(f.From, []input.Input{f.Input}, 0)
}

// examine deals with j.results from first on, which the executor has just filled.
func (j *Judge) examine(from finds.Origin, inputs []input.Input, first int) error {
	var found []finds.Finding
	for i := first; i < len(j.results); i++ {
		r := &j.results[i]
		if j.screen(r) {
			f := finds.Finding{Input: inputs[i], From: from.At(i), Result: *r}
			f.Hits = slices.Clone(r.Hits) // the next run reuses their memory
			found = append(found, f)
		}
		r.Hits = nil
	}
	for _, f := range found {
		var err error
		switch {
		case f.Status == exec.Exited && j.Runner.Patience > 0 && f.Duration > j.timeout():
			err = j.KeepSlow(f)
		case f.Status == exec.Exited:
			err = j.confirmFind(f)
		case f.Status == exec.Crashed:
			err = j.confirmCrash(f)
		case j.userTimeout >= MinHangTimeout:
			err = j.keepHang(f)
		default:
			j.faults.AddSuspect(f, j.Queue.HasNewEdge(f.Hits))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// screen reports whether a run deserves a closer look.
func (j *Judge) screen(r *exec.Result) bool {
	if r.Status != exec.Exited {
		return !r.Leashed && (j.faults.Screen(r) || j.faults.MayHide(r))
	}
	return r.New && j.Queue.Reached.IsNovel(r.Hits)
}

func (j *Judge) worthQueueing(f finds.Finding) bool {
	return j.Queue.CanBeSeed(f.Input) && j.isNovel(f.Input, f.Hits) && (!f.From.NeedsEdge || j.Queue.HasNewEdge(f.Hits))
}

// confirmFind queues an input that seemed to reach something new, if a trace bears that out.
func (j *Judge) confirmFind(f finds.Finding) error {
	if err := j.tryWithoutIdling(f); err != nil {
		return err
	}
	if err := j.tryFilesAlone(f); err != nil {
		return err
	}
	if err := j.tryFewerCalls(&f); err != nil {
		return err
	}
	if err := j.tryUnordered(f); err != nil || !j.worthQueueing(f) { // an earlier input of the batch may have got there first
		return err
	}
	stage := j.Clock.Enter(j.Clock.Accounts.Calibrating)
	defer j.Clock.Enter(stage)
	// Most finds have only a new count, and there is time to trace few of those.
	if !j.Clock.InBudget() || !j.Clock.HasTimeToSpare() && j.Queue.Reached.Judge(f.Hits) == coverage.NewCount {
		return j.keepFor(stage, f)
	}
	traced, err := j.Runner.Trace(f.Input)
	if err != nil {
		return err
	}
	if err := j.compare(f.Input, f.Result, traced); err != nil {
		return err
	}
	if f.Duration < traced.Duration { // its mutants will not pay for a fork
		traced.Duration, traced.StartUp = f.Duration, f.StartUp
	}
	if err := j.keepFor(stage, f.With(traced)); err != nil {
		return err
	}
	// What the trace did not bear out, another input may. But it must not be reported for ever.
	const chances = 8
	if j.worthQueueing(f) && j.rng.IntN(chances) == 0 {
		j.Runner.ignore(f.Hits)
	}
	return nil
}

// Keep saves a traced run if it is new in any way, and credits a new seed to the present stage.
func (j *Judge) Keep(f finds.Finding) error { return j.keepFor(j.Clock.Doing, f) }

func (j *Judge) keepFor(finder *ledger.Account, f finds.Finding) error {
	switch {
	case f.Status == exec.Crashed && j.faults.IsNew(corpus.Crash, f.Signal, f.Hits):
		return j.saveCrash(f)
	case f.Status == exec.TimedOut:
		return j.keepHang(f)
	case f.Status == exec.Exited && j.worthQueueing(f):
		_, err := j.Admit(finds.Candidate{Finding: f, Merit: finds.AddsCoverage, Finder: finder})
		return err
	}
	return nil
}

// Close ends the worker's programs, and leaves its suspects for the campaign's end.
func (j *Judge) Close() error {
	for _, in := range j.Runner.unwritten {
		j.heap.slow = append(j.heap.slow, suspect{in, finds.Origin{Orig: "suspect"}, likely})
	}
	err := j.endRepeats()
	j.heap.handOver()
	j.rereader.handOver()
	j.checked.handOver()
	return errors.Join(err, j.Runner.Close(), j.confirmer.Close())
}

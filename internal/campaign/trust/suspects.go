package trust

import (
	"slices"
	"time"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/target/input"
)

// A suspect is an input to examine for a memory error that it lives through.
type suspect struct {
	input  input.Input
	from   finds.Origin
	reason reason
}

// reason is why an input is examined, and so how long that may take.
type reason int

const (
	sampled reason = iota // a mutant like any other, which may as well hang
	queued                // a seed, which is known to end
	likely                // the checked build has seen something
)

// examiner has the confirmer examine one stage's suspects. Each gets a short try
// first, so that slow ones do not hold up the rest.
type examiner struct {
	clock     *ledger.Clock
	queue     *finds.Queue
	faults    *finds.Faults
	confirmer *confirmer
	backlog   *backlog

	// slow are those whose first try ran out of time.
	slow []suspect
	// owed is how much more time the first tries have had than the slow ones, while those waited.
	owed time.Duration
	// pending is the examination that the worker has not waited for, if any.
	pending *examination
}

// ready reports whether the stage may go on to another suspect.
func (e *examiner) ready() bool {
	if e.pending != nil && !e.collect(0) {
		return false
	}
	e.slow = append(e.slow, e.backlog.take()...)
	return e.clock.GoesOn()
}

// ask saves an input if the confirmer soon sees a new bug in it.
func (e *examiner) ask(s suspect) error { return e.examine(s, true) }

// owe notes that the slow suspects have waited since then.
func (e *examiner) owe(since time.Time) {
	if len(e.slow) > 0 {
		e.owed += time.Since(since)
	}
}

// slowIsDue gives the slow suspects half of the stage's time, however many others keep coming.
func (e *examiner) slowIsDue() bool { return len(e.slow) > 0 && e.owed > 0 }

// finishSlow gives the oldest of the likeliest slow suspects all the time that a crash would get.
func (e *examiner) finishSlow() error {
	if len(e.slow) == 0 {
		return nil
	}
	i := max(0, slices.IndexFunc(e.slow, func(s suspect) bool { return s.reason == likely }))
	s := e.slow[i]
	e.slow = slices.Delete(e.slow, i, i+1)
	return e.examine(s, false)
}

// handOver leaves the likely ones, and any that is being examined, for the campaign's end.
func (e *examiner) handOver() {
	e.backlog.add(slices.DeleteFunc(e.slow, func(s suspect) bool { return s.reason != likely }), e.pending)
	e.slow, e.pending = nil, nil
}

package campaign

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// A suspect is an input to examine for a memory error that it lives through.
type suspect struct {
	input  []byte
	from   origin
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
	clock     *clock
	faults    *faults
	confirmer *confirmer
	backlog   *backlog

	// slow are those whose first try ran out of time.
	slow []suspect
	// owed is how much more time the first tries have had than the slow ones, while those waited.
	owed time.Duration
}

func examinerOf(w *worker) *examiner {
	return &examiner{clock: w.clock, faults: w.faults, confirmer: w.confirmer, backlog: w.backlog}
}

// ask saves an input if the confirmer soon sees a new bug in it.
func (e *examiner) ask(s suspect) error {
	began := time.Now()
	verdict, finished := e.confirmer.probe(s.input)
	if !finished && s.reason != sampled {
		e.slow = append(e.slow, s)
	}
	e.owe(began)
	return e.save(s, verdict)
}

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
	i, began := max(0, slices.IndexFunc(e.slow, func(s suspect) bool { return s.reason == likely })), time.Now()
	s := e.slow[i]
	e.slow = slices.Delete(e.slow, i, i+1)
	verdict := e.confirmer.ask(s.input)
	e.owed -= time.Since(began)
	return e.save(s, verdict)
}

func (e *examiner) save(s suspect, verdict Verdict) error {
	if !verdict.Crashed {
		return nil
	}
	return e.faults.saveBug(s.input, s.from, verdict)
}

// handOver leaves the likely ones for the campaign's end.
func (e *examiner) handOver() {
	e.backlog.mu.Lock()
	defer e.backlog.mu.Unlock()
	e.backlog.suspects = append(e.backlog.suspects, slices.DeleteFunc(e.slow, func(s suspect) bool { return s.reason != likely })...)
	e.slow = nil
}

// backlog has the suspects that the workers had no time for.
type backlog struct {
	mu       sync.Mutex
	suspects []suspect
}

// examineBacklog runs after the workers, until ctx is done or the campaign has gone
// on for a tenth longer. It says what is left.
func (c *Campaign) examineBacklog(ctx context.Context) (err error) {
	const leastOvertime = 10 * time.Second
	if len(c.backlog.suspects) == 0 {
		return nil
	}
	w, end := c.newWorker(ctx, 0), time.Now().Add(max(leastOvertime, time.Since(c.accounts.started)/10))
	e := examinerOf(w)
	e.slow, c.backlog.suspects = c.backlog.suspects, nil
	for w.clock.enter(c.accounts.confirming); err == nil && len(e.slow) > 0 && ctx.Err() == nil && time.Now().Before(end); {
		err = e.finishSlow()
	}
	if err == nil && len(e.slow) > 0 {
		c.config.notef("%d inputs that may have memory errors were not examined before the campaign ended; they are looked for again when it is resumed", len(e.slow))
	}
	return errors.Join(err, w.close())
}

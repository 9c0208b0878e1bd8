package trust

import (
	"time"

	"spotfuzz/internal/campaign/finds"
)

// longestWait is how long a worker waits for an examination. One has dozens of runs, each with
// the program's start-up, and cannot be resumed. So a longer one goes on beside the worker.
const longestWait = time.Second

// An examination is one suspect's turn with a confirmer that nobody else uses meanwhile.
type examination struct {
	suspect
	// short is set for a first try.
	short     bool
	confirmer *confirmer
	waited    time.Duration

	// The rest is set when done is closed.
	done     chan struct{}
	finished bool
	took     time.Duration
	err      error
}

// examine starts an examination, and waits for it a while. None may be pending.
func (e *examiner) examine(s suspect, short bool) error {
	given, accepted := e.confirmer.post.try(s.input)
	if !accepted {
		return nil
	}
	s.input, given = s.input.Clone(), given.Clone() // the worker reuses their memory
	x, ctx := &examination{suspect: s, short: short, confirmer: e.confirmer.lend(), done: make(chan struct{})}, e.backlog.ctx
	if s.reason == sampled {
		ctx = e.clock.Ctx
	}
	go func() {
		defer close(x.done)
		var verdict finds.Verdict
		began := time.Now()
		if short {
			verdict, x.finished = x.confirmer.probe(ctx, given)
		} else {
			verdict, x.finished = x.confirmer.askUntil(ctx, given), true
		}
		x.took, x.finished = time.Since(began), verdict.Crashed || x.finished && ctx.Err() == nil
		if verdict.Crashed {
			x.err = e.faults.SaveBug(s.input, s.from, verdict)
		}
		if x.err != nil {
			e.backlog.fail(x.err)
		}
	}()
	if e.pending = x; !e.collect(longestWait) {
		return nil
	}
	return x.err
}

// collect waits for the pending examination, and reports whether it has ended.
// The present stage pays for all of its time, so that the stage's budget holds.
func (e *examiner) collect(wait time.Duration) bool {
	x, began := e.pending, time.Now()
	if wait > 0 {
		select {
		case <-x.done:
		case <-time.After(wait):
		}
		x.waited += time.Since(began)
	}
	select {
	case <-x.done:
	default:
		return false
	}
	e.pending = nil
	e.confirmer.takeBack(x.confirmer)
	e.clock.Accounts.Charge(e.clock.Doing, max(0, x.took-x.waited))
	if !x.finished && x.reason != sampled {
		e.slow = append(e.slow, x.suspect)
	}
	if !x.short {
		e.owed -= x.took
	} else if len(e.slow) > 0 {
		e.owed += x.took
	}
	return true
}

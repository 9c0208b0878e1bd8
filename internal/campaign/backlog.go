package campaign

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"spotfuzz/internal/store/corpus"
)

// backlog has the suspects that the workers, or those of the last session, had no time for.
type backlog struct {
	// ctx outlasts the campaign's limits. Stop ends it, and with it the workers and all examinations.
	ctx  context.Context
	stop context.CancelFunc

	mu       sync.Mutex // guards all below
	suspects []suspect
	pending  []*examination
	err      error
}

func (b *backlog) open(ctx context.Context, inputs [][]byte) {
	b.ctx, b.stop = context.WithCancel(ctx)
	for _, input := range inputs {
		b.suspects = append(b.suspects, suspect{input, origin{orig: "suspect"}, likely})
	}
}

func (b *backlog) add(suspects []suspect, pending *examination) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.suspects = append(b.suspects, suspects...)
	if pending != nil {
		b.pending = append(b.pending, pending)
	}
}

func (b *backlog) take() (suspects []suspect) {
	b.mu.Lock()
	defer b.mu.Unlock()
	suspects, b.suspects = b.suspects, nil
	return suspects
}

// fail ends the campaign for an examination, whose worker may be at something else.
func (b *backlog) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = cmp.Or(b.err, err)
	b.stop()
}

// examineBacklog runs after the workers, which ended with an error or else at a limit. After a limit it goes
// on for a tenth of the campaign's time at most. It saves what is left for the next session, and says how much that is.
func (c *Campaign) examineBacklog(ended error) error {
	const leastOvertime = 10 * time.Second
	b := &c.backlog
	if errors.Is(ended, errDone) {
		ended = nil
	} else if ended != nil {
		b.stop()
	}
	overtime := max(leastOvertime, time.Since(c.accounts.started)/10)
	defer time.AfterFunc(overtime, b.stop).Stop()
	var left []suspect
	var closing error
	if len(b.suspects)+len(b.pending) > 0 {
		w := c.newWorker(b.ctx, 0)
		w.clock.enter(c.accounts.confirming)
		left = examinerOf(w).workOff()
		closing = w.close()
	}
	var inputs [][]byte
	for _, s := range left {
		inputs = append(inputs, s.input)
	}
	slices.SortFunc(inputs, slices.Compare)
	if inputs = slices.CompactFunc(inputs, slices.Equal); len(inputs) > 0 {
		c.config.notef("%d inputs that may have memory errors were not examined before the campaign ended; they are examined when it is resumed", len(inputs))
	}
	return cmp.Or(ended, b.err, errors.Join(closing, corpus.SaveSuspects(c.config.Instance, inputs)))
}

// workOff examines the backlog until it is stopped, and returns the rest.
func (e *examiner) workOff() []suspect {
	settle := func() {
		for e.pending != nil {
			e.collect(longestWait)
		}
	}
	e.slow = e.backlog.take()
	for _, e.pending = range e.backlog.pending {
		settle()
	}
	for len(e.slow) > 0 && !e.clock.cancelled() {
		_ = e.finishSlow() // the backlog has the error
		settle()
	}
	return e.slow
}

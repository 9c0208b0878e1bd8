package trust

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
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

// OpenBacklog takes up the suspects that the last session left. The context that it
// returns is for the workers, and also ends when an examination fails.
func (p *Panel) OpenBacklog(ctx context.Context, instance workspace.Instance) context.Context {
	b := &p.backlog
	b.ctx, b.stop = context.WithCancel(ctx)
	stored, err := corpus.LoadSuspects(instance)
	if err != nil {
		p.Notef("cannot read the inputs that the last session left unexamined: %v", err)
	}
	for _, data := range stored {
		b.suspects = append(b.suspects, suspect{p.Queue.Form.Parse(nil, data), finds.Origin{Orig: "suspect"}, likely})
	}
	return b.ctx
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

// CloseBacklog runs after the workers, which ended with an error or else at a limit. After a limit it goes
// on for a tenth of the campaign's time at most. It saves what is left for the next session, and says how much that is.
func (p *Panel) CloseBacklog(ended error, instance workspace.Instance, chain custom.Chain) error {
	const leastOvertime = 10 * time.Second
	b, accounts := &p.backlog, p.Queue.Accounts
	defer b.stop()
	if errors.Is(ended, ledger.ErrDone) {
		ended = nil
	} else if ended != nil {
		b.stop()
	}
	overtime := max(leastOvertime, time.Since(accounts.Started)/10)
	defer time.AfterFunc(overtime, b.stop).Stop()
	var left []suspect
	var closing error
	if len(b.suspects)+len(b.pending) > 0 {
		j := p.NewJudge(0, ledger.NewClock(b.ctx, accounts, 0), chain, nil)
		j.Clock.Enter(accounts.Confirming)
		left = j.newExaminer().workOff()
		j.Clock.Enter(accounts.Scheduling)
		closing = j.Close()
	}
	var inputs [][]byte
	for _, s := range left {
		inputs = append(inputs, p.Queue.Form.Bytes(s.input))
	}
	slices.SortFunc(inputs, slices.Compare)
	if inputs = slices.CompactFunc(inputs, slices.Equal); len(inputs) > 0 {
		p.Notef("%d inputs that may show new bugs were not examined before the campaign ended; they are examined when it is resumed", len(inputs))
	}
	return cmp.Or(ended, b.err, errors.Join(closing, corpus.SaveSuspects(instance, inputs)))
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
	for len(e.slow) > 0 && !e.clock.Cancelled() {
		_ = e.finishSlow() // the backlog has the error
		settle()
	}
	return e.slow
}

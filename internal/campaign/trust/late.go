package trust

import (
	"context"
	"runtime"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

const (
	// While several hangs wait, each first gets briefLook, since a true one takes all that it is given.
	briefLook = 5 * time.Second
	// The looks take one part in lateShare of one core's time, and lateBank more where that costs no finds.
	lateBank, lateShare = time.Minute, 20
)

// WatchHangs gives each saved hang a long run on the original, beside the workers and without holding them up.
// It goes on until ctx is done.
func (p *Panel) WatchHangs(ctx context.Context) error {
	c := &confirmer{start: p.Program.NewConfirmer}
	defer func() { _ = c.Close() }() // the workers' own say if that fails
	var waiting []finds.SavedHang
	for _, entry := range p.Queue.Archive.Found(workspace.Hangs) {
		waiting = append(waiting, finds.SavedHang{Path: entry.Path, From: finds.Origin{Orig: entry.Name}})
	}
	for began, spent := time.Now(), time.Duration(0); ctx.Err() == nil; {
		const poll = 100 * time.Millisecond
		// New ones come first: an earlier session has probably looked at the others.
		if waiting = append(p.faults.TakeSavedHangs(), waiting...); len(waiting) == 0 || spent > p.allowance(time.Since(began)) {
			select {
			case <-ctx.Done():
			case <-time.After(poll):
			}
			continue
		}
		if c.ready() != nil {
			return nil //nolint:nilerr // the first crash will say why
		}
		hang, limit := waiting[0], p.HangTimeout()+exec.LateLimit
		waiting = waiting[1:]
		brief := !hang.Looked && len(waiting) > 0
		if brief {
			limit = p.HangTimeout() + briefLook
		}
		verdict, err := p.look(ctx, c.original, hang, limit)
		if err != nil {
			return err
		}
		if spent += verdict.Duration; verdict.TimedOut && brief {
			hang.Looked = true
			waiting = append(waiting, hang)
		}
	}
	return nil
}

// allowance is how much the looks may have taken, for another to begin. With no core to spare, a
// look halves a worker's speed. So it is then paid for in advance, unless the campaign finds nothing.
func (p *Panel) allowance(age time.Duration) time.Duration {
	if runtime.NumCPU() > len(p.executors.infos) || p.Queue.Accounts.IsExhausted() {
		return lateBank + age/lateShare
	}
	return age/lateShare - exec.LateLimit
}

// look moves a hang that crashes to the crashes, and offers one that ends to the slow stage.
func (p *Panel) look(ctx context.Context, original Confirmer, hang finds.SavedHang, limit time.Duration) (verdict finds.Verdict, err error) {
	in, _, err := new(corpus.Buffer).Read(p.Queue.Form, hang.Path, p.Queue.MaxLen)
	if err == nil {
		verdict, err = original.Outlast(ctx, in, limit)
	}
	if err != nil || ctx.Err() != nil {
		return finds.Verdict{}, nil //nolint:nilerr // it stays a hang, unless the user has deleted it
	}
	p.given.keep(in, in) // it was saved as the program got it
	switch {
	case verdict.Crashed:
		err = p.faults.Promote(hang, in, verdict)
	case !verdict.TimedOut && verdict.Duration < briefLook && p.userTimeout == 0:
		f := finds.Finding{Input: in, From: hang.From}
		f.Duration = max(verdict.Duration, MinHangTimeout)
		p.Queue.Slow.AddUntraced(f)
	}
	return verdict, err
}

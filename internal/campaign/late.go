package campaign

import (
	"context"
	"runtime"
	"time"

	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

const (
	// lateLimit is how long after its time-out a hang may still turn out to be a crash.
	lateLimit = 20 * time.Second
	// While several hangs wait, each first gets briefLook, since a true one takes all that it is given.
	briefLook = 5 * time.Second
	// The looks take one part in lateShare of one core's time, and lateBank more where that costs no finds.
	lateBank, lateShare = time.Minute, 20
)

// A savedHang waits for more time on the original.
type savedHang struct {
	path   string
	from   origin
	looked bool // briefly
}

// lateJudge gives each saved hang a long run on the original, beside the workers and without holding them up.
type lateJudge struct {
	config *Config
	faults *faults
	slow   *slowSeeds
	given  *givenBytes
}

// watch goes on until ctx is done.
func (l lateJudge) watch(ctx context.Context, ready <-chan struct{}) (err error) {
	if !await(ctx, ready) {
		return nil
	}
	var original Confirmer
	defer func() { _ = closeAll(original) }() // the workers' own say if that fails
	var waiting []savedHang
	for _, entry := range l.faults.archive.found(workspace.Hangs) {
		waiting = append(waiting, savedHang{path: entry.Path, from: origin{orig: entry.Name}})
	}
	for began, spent := time.Now(), time.Duration(0); ctx.Err() == nil; {
		const poll = 100 * time.Millisecond
		// New ones come first: an earlier session has probably looked at the others.
		if waiting = append(l.faults.takeSavedHangs(), waiting...); len(waiting) == 0 || spent > l.allowance(time.Since(began)) {
			select {
			case <-ctx.Done():
			case <-time.After(poll):
			}
			continue
		}
		if original == nil {
			if original, err = l.config.Target.StartConfirmer(); err != nil {
				return nil //nolint:nilerr // the first crash will say why
			}
		}
		hang, limit := waiting[0], l.config.hangTimeout()+lateLimit
		waiting = waiting[1:]
		brief := !hang.looked && len(waiting) > 0
		if brief {
			limit = l.config.hangTimeout() + briefLook
		}
		verdict, err := l.look(ctx, original, hang, limit)
		if err != nil {
			return err
		}
		if spent += verdict.Duration; verdict.TimedOut && brief {
			hang.looked = true
			waiting = append(waiting, hang)
		}
	}
	return nil
}

// allowance is how much the looks may have taken, for another to begin. With no core to spare, a
// look halves a worker's speed. So it is then paid for in advance, unless the campaign finds nothing.
func (l lateJudge) allowance(age time.Duration) time.Duration {
	if runtime.NumCPU() > l.config.Workers || l.faults.accounts.isExhausted() {
		return lateBank + age/lateShare
	}
	return age/lateShare - lateLimit
}

// look moves a hang that crashes to the crashes, and offers one that ends to the slow stage.
func (l lateJudge) look(ctx context.Context, original Confirmer, hang savedHang, limit time.Duration) (verdict Verdict, err error) {
	input, _, err := corpus.ReadInput(nil, hang.path, l.config.MaxLen)
	if err == nil {
		verdict, err = original.Outlast(ctx, input, limit)
	}
	if err != nil || ctx.Err() != nil {
		return Verdict{}, nil //nolint:nilerr // it stays a hang, unless the user has deleted it
	}
	l.given.keep(input, input) // it was saved as the program got it
	switch {
	case verdict.Crashed:
		err = l.faults.promote(hang, input, verdict)
	case !verdict.TimedOut && verdict.Duration < briefLook && l.config.Timeout == 0:
		f := finding{input: input, from: hang.from}
		f.Duration = max(verdict.Duration, minHangTimeout)
		l.slow.addUntraced(f)
	}
	return verdict, err
}

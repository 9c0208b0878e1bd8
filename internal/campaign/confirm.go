package campaign

import (
	"cmp"
	"context"
	"time"
)

// confirmer replays one worker's crashes on unmodified code, which it starts when first needed.
type confirmer struct {
	start func() (Confirmer, error)
	clock *clock
	notef notifier
	post  *postProcessor

	original Confirmer
	// spared has those of all its verdicts.
	spared []uint32
	// The shortest time that probe has taken within its limit, and its last limit.
	quickest, limit time.Duration
}

// confirm is ask, with the time charged to confirming and not to the present stage.
// A program with several threads or processes gets more tries, since their order varies.
func (c *confirmer) confirm(input []byte) Verdict {
	const tries, tryFor = 8, 2 * time.Second
	stage, began := c.clock.enter(c.clock.accounts.confirming), time.Now()
	defer c.clock.enter(stage)
	verdict := c.ask(input)
	for try := 1; try < tries && verdict.Concurrent && !verdict.Crashed && time.Since(began) < tryFor; try++ {
		verdict = c.ask(input)
	}
	return verdict
}

// compare is Confirmer.Compare. Where the original cannot be run, nothing differs: the first crash will say why.
func (c *confirmer) compare(input []byte, exitCode int) (Verdict, bool) {
	if c.ready() != nil {
		return Verdict{}, false
	}
	verdict, differs, err := c.original.Compare(c.post.one(input), exitCode)
	return verdict, differs && err == nil
}

func (c *confirmer) ready() (err error) {
	if c.original == nil {
		c.original, err = c.start()
	}
	return err
}

// probe is ask for an input that is not known to crash. It may as well hang, so it gets only a few
// times what others have taken. Until one has finished, the limit doubles, since start-up may be slow.
func (c *confirmer) probe(ctx context.Context, input []byte) (_ Verdict, finished bool) {
	const leastLimit = 500 * time.Millisecond
	if c.ready() != nil {
		return c.askUntil(ctx, input), true
	}
	c.limit = max(leastLimit, cmp.Or(4*c.quickest, min(2*c.limit, time.Hour)))
	c.original.SetTimeout(c.limit)
	defer c.original.SetTimeout(0)
	began := time.Now()
	verdict := c.askUntil(ctx, input)
	took := time.Since(began)
	if took < c.limit {
		c.quickest = min(took, cmp.Or(c.quickest, took))
	}
	return verdict, verdict.Crashed || !verdict.CutShort
}

// ask replays an input. If that fails the verdict is empty, so a crash is still kept, as unconfirmed.
func (c *confirmer) ask(input []byte) Verdict { return c.askUntil(context.Background(), input) }

// askUntil is ask that gives up, with an empty verdict, when ctx is done.
func (c *confirmer) askUntil(ctx context.Context, input []byte) (verdict Verdict) {
	input, accepted := c.post.try(input)
	if !accepted {
		return verdict
	}
	err := c.ready()
	if err == nil {
		verdict, err = c.original.Confirm(ctx, input)
		c.noteSpared(verdict.Spared)
	}
	if err != nil && ctx.Err() == nil {
		c.notef("cannot replay a crash on the original program, so it is kept as unconfirmed: %v", err)
	}
	return verdict
}

// lend hands the original to a confirmer for another goroutine, which takes inputs as the program
// is to get them. If this one is needed before takeBack, it starts another.
func (c *confirmer) lend() *confirmer {
	lent := &confirmer{start: c.start, notef: c.notef, original: c.original, quickest: c.quickest, limit: c.limit}
	c.original = nil
	return lent
}

func (c *confirmer) takeBack(lent *confirmer) {
	_ = c.Close() // the lent one has learned more of the program, and its own Close will say what fails
	c.original, c.quickest, c.limit = lent.original, lent.quickest, lent.limit
	c.noteSpared(lent.spared)
}

func (c *confirmer) Close() error { return closeAll(c.original) }

package trust

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/target/input"
)

// Confirmer replays crashes on unmodified code.
type Confirmer interface {
	// Confirm gives up with an error when ctx is done.
	Confirm(ctx context.Context, in input.Input) (finds.Verdict, error)
	// Compare reports whether an input always crashes, or exits with another code than this.
	Compare(in input.Input, exitCode int) (_ finds.Verdict, differs bool, _ error)
	// Doubts is a quick Compare that may err toward true.
	Doubts(in input.Input, exitCode int) bool
	// Outlast gives an input that seems to hang one run, of at most limit. It ends that when ctx is done.
	Outlast(ctx context.Context, in input.Input, limit time.Duration) (finds.Verdict, error)
	// SetTimeout shortens the time that each of its runs may take. 0 gives them all of it again.
	SetTimeout(time.Duration)
	Close() error
}

// confirmer replays one worker's crashes on unmodified code, which it starts when first needed.
type confirmer struct {
	start func() (Confirmer, error)
	clock *ledger.Clock
	notef stats.Notifier
	post  *postProcessor

	original Confirmer
	// spared has those of all its verdicts.
	spared []uint32
	// The shortest time that probe has taken within its limit, and its last limit.
	quickest, limit time.Duration
}

// confirm is ask, with the time charged to confirming and not to the present stage.
// A program with several threads or processes gets more tries, since their order varies.
func (c *confirmer) confirm(in input.Input) finds.Verdict {
	const tries, tryFor = 8, 2 * time.Second
	stage, began := c.clock.Enter(c.clock.Accounts.Confirming), time.Now()
	defer c.clock.Enter(stage)
	verdict := c.ask(in)
	for try := 1; try < tries && verdict.Concurrent && !verdict.Crashed && !verdict.Excused && time.Since(began) < tryFor; try++ {
		verdict = c.ask(in)
	}
	return verdict
}

// compare is Confirmer.Compare. Where the original cannot be run, nothing differs: the first crash will say why.
func (c *confirmer) compare(in input.Input, exitCode int) (finds.Verdict, bool) {
	if c.ready() != nil {
		return finds.Verdict{}, false
	}
	verdict, differs, err := c.original.Compare(c.post.one(in), exitCode)
	return verdict, differs && err == nil
}

// doubts is Confirmer.Doubts.
func (c *confirmer) doubts(in input.Input, exitCode int) bool {
	return c.ready() == nil && c.original.Doubts(c.post.one(in), exitCode)
}

func (c *confirmer) ready() (err error) {
	if c.original == nil {
		c.original, err = c.start()
	}
	return err
}

// probe is ask for an input that is not known to crash. It may as well hang, so it gets only a few
// times what others have taken. Until one has finished, the limit doubles, since start-up may be slow.
func (c *confirmer) probe(ctx context.Context, in input.Input) (_ finds.Verdict, finished bool) {
	const leastLimit = 500 * time.Millisecond
	if c.ready() != nil {
		return c.askUntil(ctx, in), true
	}
	c.limit = max(leastLimit, cmp.Or(4*c.quickest, min(2*c.limit, time.Hour)))
	c.original.SetTimeout(c.limit)
	defer c.original.SetTimeout(0)
	began := time.Now()
	verdict := c.askUntil(ctx, in)
	took := time.Since(began)
	if took < c.limit {
		c.quickest = min(took, cmp.Or(c.quickest, took))
	}
	return verdict, verdict.Crashed || !verdict.CutShort
}

// ask replays an input. If that fails the verdict is empty, so a crash is still kept, as unconfirmed.
func (c *confirmer) ask(in input.Input) finds.Verdict { return c.askUntil(context.Background(), in) }

// askUntil is ask that gives up, with an empty verdict, when ctx is done.
func (c *confirmer) askUntil(ctx context.Context, in input.Input) (verdict finds.Verdict) {
	in, accepted := c.post.try(in)
	if !accepted {
		return verdict
	}
	err := c.ready()
	if err == nil {
		verdict, err = c.original.Confirm(ctx, in)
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

func (c *confirmer) Close() error {
	if c.original == nil {
		return nil
	}
	return c.original.Close()
}

func (c *confirmer) noteSpared(reads []uint32) {
	for _, read := range reads {
		if !slices.Contains(c.spared, read) {
			c.spared = append(c.spared, read)
		}
	}
}

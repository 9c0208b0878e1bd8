package campaign

import (
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"

	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stages"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/corpus"
)

// work is the life of one worker, on one core. The first one fills the queue and closes ready.
func (c *Campaign) work(ctx context.Context, index int, ready chan struct{}) (err error) {
	if index > 0 && !await(ctx, ready) {
		return ledger.ErrDone
	}
	config := &c.config
	rng, chain := rand.New(rand.NewPCG(config.RandSeed, uint64(index)+1)), custom.NewChain(c.libraries, config.RandSeed+uint64(index))
	j := c.panel.NewJudge(index, ledger.NewClock(ctx, c.accounts, config.MaxExecs), chain, rng)
	p := stages.NewPipeline(stages.Options{
		Accounts: c.stages, Tokens: config.Tokens, Words: config.Target.Words, Keywords: config.Target.Keywords, Clues: config.Target.Clues, Grammar: config.Grammar, Chain: chain, OnlyCustom: config.Custom.Only,
		Climbs: config.Schedule.Climbs(), Inbox: c.inbox, Files: config.Files, Injection: config.Target.Injection,
		Costs: c.costs, SeeksNearMisses: config.uses("near"), Library: config.Library,
		Lessons: corpus.Lessons{Instance: config.Instance, Target: config.Target.Identity, Worker: index},
	}, j, rng)
	defer func() {
		j.Clock.Enter(c.accounts.Scheduling)
		if closing := errors.Join(j.Close(), chain.Close(), p.Close()); errors.Is(err, ledger.ErrDone) && closing != nil {
			err = closing
		}
	}()
	edges, err := j.Runner.Start()
	if err == nil && index == 0 {
		c.queue.Reached.Resize(edges)
		if err = c.begin(ctx, j, p); err == nil {
			close(ready)
		}
	}
	for err == nil {
		err = p.TakeTurn()
	}
	return err
}

// begin fills the queue. It takes what the workspace's other instances have, and then keeps listening to them.
func (c *Campaign) begin(ctx context.Context, j *trust.Judge, p *stages.Pipeline) error {
	in := &intake{config: &c.config, progress: &c.progress, clock: j.Clock, judge: j, queue: c.queue, faults: c.faults, seen: map[[sha256.Size]byte]bool{}}
	if err := in.fillQueue(); errors.Is(err, ledger.ErrDone) {
		return in.cutShort()
	} else if err != nil {
		return err
	}
	others := finds.PeersOf(c.config.Instance)
	if err := p.TryImports(others.Poll()); err != nil {
		return err
	}
	go c.inbox.Listen(ctx, others)
	return nil
}

func await(ctx context.Context, ready <-chan struct{}) bool {
	select {
	case <-ready:
		return true
	case <-ctx.Done():
		return false
	}
}

package campaign

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"

	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
)

// worker fuzzes on one core. It holds the parts from which its stages are built,
// and passes each turn through them.
type worker struct {
	// These are shared with the other workers.
	config  *Config
	queue   *queue
	faults  *faults
	inbox   inbox
	backlog *backlog

	rng       *rand.Rand
	mutator   *mutate.Mutator
	chain     custom.Chain
	editor    editor
	fixups    *fixups
	clock     *clock
	runner    *runner
	profiler  *profiler
	logger    *logger
	solver    *solve.Solver
	mender    *mender
	tools     *shape.Tools
	confirmer *confirmer
	judge     *judge
	batch     *batch

	stages []stage // in the order of the list; nil for one that is off
	data   []byte  // memory for the turn's seed
}

func (c *Campaign) newWorker(ctx context.Context, index int) *worker {
	config, target := &c.config, &c.config.Target
	w := &worker{config: config, queue: c.queue, faults: c.faults, inbox: c.inbox, backlog: &c.backlog}
	w.rng = rand.New(rand.NewPCG(config.RandSeed, uint64(index)+1))
	w.chain = custom.NewChain(c.libraries, config.RandSeed+uint64(index))
	post := newPostProcessor(w.chain, &c.given)
	w.mutator = mutate.New(w.rng.Uint64(), config.Tokens)
	w.mutator.Allow(config.MaxLen)
	w.mutator.Guess(target.Words)
	w.editor, w.fixups = w.mutator, &fixups{maxLen: config.MaxLen}
	if target.Messages {
		w.editor, w.fixups.fixers = mutate.NewLists(w.mutator), []Fixer{framer{config.MaxLen}}
	}
	w.clock = newClock(ctx, c.accounts, config.MaxExecs)
	w.runner = &runner{
		index: index, target: target, hangTimeout: config.hangTimeout(),
		clock: w.clock, reached: c.queue.reached, disputes: c.disputes, all: c.executors, post: post,
	}
	w.profiler = &profiler{start: target.StartProfiler, clock: w.clock, runner: w.runner, notef: config.notef}
	w.logger = &logger{start: target.StartLogger, clock: w.clock, notef: config.notef, post: post}
	w.solver, w.tools, w.mender = solve.New(w.mutator, w.rng.Uint64()), new(shape.Tools), &mender{rng: w.rng}
	if !switchedOff("mend") {
		w.fixups.fields = w.mender
	}
	w.confirmer = &confirmer{start: target.StartConfirmer, clock: w.clock, notef: config.notef, post: post}
	w.runner.panics, w.runner.confirmer = c.panics, w.confirmer
	w.judge = &judge{
		clock: w.clock, runner: w.runner, confirmer: w.confirmer, queue: c.queue, faults: c.faults, disputes: c.disputes,
		announcer: &announcer{chain: w.chain, queue: c.queue}, rng: w.rng, timeoutIsHang: config.Timeout >= minHangTimeout, keepsSlow: config.Timeout == 0,
	}
	w.batch = &batch{judge: w.judge, queue: c.queue, fixups: w.fixups, rng: w.rng}
	if config.uses("hot_bytes") {
		w.batch.hot = new(mutate.HotBytes)
	}
	w.stages = make([]stage, len(stages))
	for i, s := range stages {
		if !switchedOff(s.name) && (!config.Custom.Only || slices.Contains(alwaysOn, s.name)) {
			w.stages[i] = s.build(w)
		}
	}
	return w
}

// work is a worker's life. The first one fills the queue and closes ready.
func (w *worker) work(ctx context.Context, first bool, ready chan struct{}) (err error) {
	defer func() {
		closing := w.close()
		if errors.Is(err, errDone) && closing != nil {
			err = closing
		}
	}()
	if !first && !await(ctx, ready) {
		return errDone
	}
	if err := w.runner.start(); err != nil {
		return err
	}
	if first {
		intake := newIntake(w)
		err := intake.fillQueue()
		if errors.Is(err, errDone) {
			err = intake.cutShort()
		}
		if err != nil {
			return err
		}
		if err := w.inbox.meetPeers(ctx, w.config.Instance, w.batch); err != nil {
			return err
		}
		close(ready)
	}
	for {
		if err := w.takeTurn(); err != nil {
			return err
		}
	}
}

func await(ctx context.Context, ready <-chan struct{}) bool {
	select {
	case <-ready:
		return true
	case <-ctx.Done():
		return false
	}
}

// takeTurn passes the next seed through every stage that has time left.
func (w *worker) takeTurn() error {
	accounts := w.clock.accounts
	w.clock.enter(accounts.scheduling)
	w.clock.payStages()
	t, err := w.queue.beginTurn(w.data)
	if err != nil {
		return err
	}
	defer w.queue.endTurn(t)
	w.data, w.mender.turn, t.tools = t.data, t, w.tools
	t.recall()
	wanted := w.judge.announcer.beginTurn(t.seed)
	for i, stage := range w.stages {
		if stage == nil || !wanted && !slices.Contains(upkeep, stages[i].name) || accounts.mustWait(accounts.all[i]) {
			continue
		}
		w.clock.enter(accounts.all[i])
		if !w.clock.inBudget() {
			continue
		}
		if err := stage.run(t); err != nil {
			return err
		}
		if len(w.data) >= longSeed {
			w.shed()
		}
	}
	if !wanted { // the turn may have run nothing that would notice the end
		_, err = w.clock.allowed(1)
	}
	return err
}

func (w *worker) close() error {
	w.clock.enter(w.clock.accounts.scheduling)
	return errors.Join(closeAll[io.Closer](w.runner, w.profiler, w.logger, w.confirmer, w.chain), closeAll(w.stages...), closeAll(w.fixups.fixers...))
}

// closeAll closes each part that is an io.Closer, which a nil interface is not.
func closeAll[T any](parts ...T) error {
	var errs []error
	for _, part := range parts {
		if closer, ok := any(part).(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}

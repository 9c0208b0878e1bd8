package campaign

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/sched"
)

// worker fuzzes on one core, with an executor of its own.
type worker struct {
	*Campaign
	ctx     context.Context
	index   int
	rng     *rand.Rand
	mutator *mutate.Mutator

	executor   exec.Executor
	shortcuts  bool // the executor's Run must be checked against its Trace
	told       int  // how much of the coverage map the executor has been told
	profiler   exec.Profiler
	noProfiler bool
	confirmer  Confirmer
	solving

	clock
	batch   batch
	results []exec.Result
	// These hold the turn's seed, a second seed, and a blend of the two.
	data, other, blend []byte
}

// turn is one visit to one seed.
type turn struct {
	sched.Turn
	seed *seed
	data []byte
	// earlierRuns counts the mutants of the seed's earlier turns.
	earlierRuns uint64
	// owner is set if no other worker is at this seed, and data is all of it.
	owner bool
}

func newWorker(ctx context.Context, c *Campaign, index int) *worker {
	rng := rand.New(rand.NewPCG(c.config.RandSeed, uint64(index)+1))
	now := time.Now()
	mutator := mutate.New(rng.Uint64(), c.config.Tokens)
	mutator.Guess(c.config.Target.Words)
	return &worker{
		Campaign: c, ctx: ctx, index: index, rng: rng,
		mutator: mutator,
		clock:   clock{doing: c.scheduling, since: now, lastPaid: now},
	}
}

// work is a worker's life. The first one fills the queue and closes ready.
func (w *worker) work(ready chan struct{}) (err error) {
	defer func() {
		if closing := w.close(); errors.Is(err, errDone) && closing != nil {
			err = closing
		}
	}()
	if w.index > 0 && !await(w.ctx, ready) {
		return errDone
	}
	if err := w.startExecutor(); err != nil {
		return err
	}
	if w.index == 0 {
		if err := w.dryRun(); err != nil {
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
	t, err := w.beginTurn()
	if err != nil {
		return err
	}
	defer w.endTurn(t)
	for i, stage := range stages {
		w.enter(w.accounts[i])
		if !w.inBudget() {
			continue
		}
		if err := stage.run(w, t); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) beginTurn() (*turn, error) {
	w.enter(w.scheduling)
	t := new(turn)
	w.locked(func() {
		w.pay(w.since.Sub(w.lastPaid))
		w.lastPaid = w.since
		t.Turn = w.queue.Next()
		t.seed = w.seeds[t.Seed]
		t.earlierRuns = t.seed.Runs
		t.seed.Turns++
		t.owner, t.seed.claimed = !t.seed.claimed, true
		w.current, w.multiplier = t.seed.id, t.Multiplier
	})
	data, cut, err := corpus.ReadInput(w.data, t.seed.path, w.config.MaxLen)
	w.data, t.data, t.owner = data, data, t.owner && !cut
	return t, err
}

func (w *worker) endTurn(t *turn) {
	if t.owner {
		w.locked(func() { t.seed.claimed = false })
	}
}

// try runs inputs, keeps what they find, and returns their results without Hits.
// The results last until the next call.
func (w *worker) try(from origin, inputs [][]byte) ([]exec.Result, error) {
	w.results = slices.Grow(w.results[:0], len(inputs))[:len(inputs)]
	for done := 0; done < len(inputs); {
		limit, err := w.allowed(len(inputs) - done)
		if err != nil {
			return nil, err
		}
		n, err := w.run(inputs[done:done+limit], w.results[done:done+limit])
		if err != nil {
			return nil, err
		}
		if err := w.examine(from, inputs, done, done+n); err != nil {
			return nil, err
		}
		done += n
	}
	return w.results, nil
}

// allowed says how many of the wanted runs the campaign's limits leave.
func (w *worker) allowed(wanted int) (int, error) {
	if limit := w.config.MaxExecs; limit > 0 {
		w.mu.Lock()
		wanted = int(min(uint64(wanted), limit-min(limit, w.execs)))
		w.mu.Unlock()
	}
	if wanted == 0 || w.ctx.Err() != nil {
		return 0, errDone
	}
	return wanted, nil
}

// run is Executor.Run on an executor that knows all that the other workers have found.
func (w *worker) run(inputs [][]byte, results []exec.Result) (int, error) {
	w.mu.Lock()
	news, demoted := w.coverage.Since(w.told), w.demotion != ""
	w.mu.Unlock()
	if demoted && w.shortcuts {
		if err := w.startExecutor(); err != nil {
			return 0, err
		}
		return w.run(inputs, results)
	}
	if len(news) > 0 {
		w.executor.Ignore(news)
		w.told += len(news)
	}
	n, err := w.executor.Run(inputs, results)
	if err != nil && w.shortcuts {
		w.demote(err.Error())
		return w.run(inputs, results)
	}
	w.countRuns(n)
	return n, err
}

// trace is Executor.Trace with time enough that only a true hang runs out of it.
// The result is the caller's to keep.
func (w *worker) trace(input []byte) (exec.Result, error) {
	w.executor.SetTimeout(w.hangTimeout())
	defer w.executor.SetTimeout(w.timeout)
	r, err := w.executor.Trace(input)
	w.countRuns(1)
	r.Hits = slices.Clone(r.Hits)
	return r, err
}

func (w *worker) countRuns(n int) {
	info := w.executor.Info()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.execs += uint64(n)
	w.doing.runs += uint64(n)
	w.workers[w.index] = info
}

// startExecutor starts the fastest executor that is still trusted, in place of any other.
func (w *worker) startExecutor() (err error) {
	if w.executor != nil {
		_ = w.executor.Close() // it is being dropped for misbehaving
		w.executor = nil
	}
	target := w.config.Target
	start, demoted := target.Start, false
	if w.locked(func() { demoted = w.demotion != "" }); demoted {
		start = target.StartReference
	}
	w.shortcuts, w.told = target.StartReference != nil && !demoted, 0
	executor, err := start()
	if err != nil && w.shortcuts {
		// If the reference fails too, the short cuts were not the cause.
		reason := err.Error()
		if executor, err = target.StartReference(); err == nil {
			w.shortcuts = false
			w.demote(reason)
		}
	}
	if err != nil {
		return err
	}
	w.executor = executor
	if w.timeout > 0 {
		executor.SetTimeout(w.timeout)
	}
	w.countRuns(0)
	return nil
}

func (w *worker) close() error {
	w.enter(w.scheduling)
	var errs []error
	for _, part := range []io.Closer{w.executor, w.profiler, w.confirmer, w.logger} {
		if part != nil {
			errs = append(errs, part.Close())
		}
	}
	return errors.Join(errs...)
}

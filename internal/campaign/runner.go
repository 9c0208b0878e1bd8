package campaign

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"spotfuzz/exec"
)

// executors is what the workers' executors have in common. Any goroutine may use it.
type executors struct {
	mu      sync.Mutex
	infos   []exec.Info // by worker
	timeout time.Duration
	// runs counts those of Run, and forked those of them that took a new process.
	runs, forked uint64
}

// report fills in the executors' part of a status, where it is still empty.
func (e *executors) report(s *Status) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s.Workers, s.Executor, s.Timeout = len(e.infos), e.infos[0].Name, e.timeout
	s.TotalEdges = cmp.Or(s.TotalEdges, e.infos[0].Edges)
	s.ForkedShare = float64(e.forked) / float64(max(e.runs, 1))
	for _, info := range e.infos {
		s.Fallbacks += info.Fallbacks
		s.Note = cmp.Or(s.Note, info.Note)
	}
}

// runner is one worker's executor. It counts the runs, tells the executor what
// all workers have reached, and replaces it once its snapshots are distrusted.
type runner struct {
	index       int // of the worker
	target      *Target
	hangTimeout time.Duration
	clock       *clock
	reached     *reached
	disputes    *disputes
	all         *executors
	panics      *panics
	confirmer   *confirmer
	post        *postProcessor

	executor  exec.OldExecutor
	trust     trust         // for which it was started
	snapshots bool          // the executor's Run must be checked against its Trace
	fullPath  bool          // the next runs are to do without shortcuts
	patience  time.Duration // if set, it is the time-out of the next runs
	startTime time.Duration // of the executor, with the program's start-up
	told      int           // how much of the coverage map the executor has been told
	// freshReaders are inputs that read unwritten memory or touched a canary, and wait to be examined.
	freshReaders [][]byte
}

// start starts the fastest executor that is still trusted, in place of any other.
func (r *runner) start() error {
	if r.executor != nil {
		_ = r.executor.Close() // it is being dropped for misbehaving
		r.executor = nil
	}
	start := r.target.Start
	r.trust = r.disputes.trusted()
	switch r.trust {
	case trustSimulation:
		start = r.target.StartReference
	case trustOriginal:
		start = r.target.StartOriginal
	}
	r.snapshots, r.told = r.target.StartReference != nil && r.trust == trustSnapshots, 0
	began := time.Now()
	executor, err := start()
	r.startTime = time.Since(began)
	if err != nil && r.snapshots {
		// If the reference fails too, the snapshots were not the cause.
		reason := err.Error()
		executor, err = r.target.StartReference()
		if err == nil {
			r.snapshots, r.trust = false, trustSimulation
			r.disputes.demote(reason)
		}
	}
	if err != nil {
		return err
	}
	r.executor = executor
	if timeout := r.limit(); timeout > 0 {
		executor.SetTimeout(timeout)
	}
	r.countRuns(0)
	return nil
}

// simulates reports whether the executor runs the program on a simulated kernel.
func (r *runner) simulates() bool { return r.target.Simulated && r.disputes.trusted() != trustOriginal }

// refresh replaces an executor that is no longer trusted.
func (r *runner) refresh() error {
	if r.trust == r.disputes.trusted() {
		return nil
	}
	return r.start()
}

// run is Executor.Run.
func (r *runner) run(inputs [][]byte, results []exec.Result) (int, error) {
	if err := r.refresh(); err != nil {
		return 0, err
	}
	if news := r.reached.since(r.told); len(news) > 0 {
		r.ignore(news)
		r.told += len(news)
	}
	r.spare()
	if s, ok := r.executor.(shortcutting); ok {
		s.TakeFullPath(r.fullPath || !r.disputes.allowsShortcuts())
	}
	n, err := r.post.run(r.executor, inputs, results)
	if err != nil && r.snapshots {
		r.disputes.demote(err.Error())
		return r.run(inputs, results)
	}
	if err == nil {
		var readers [][]byte
		readers, err = freshReaders(r.executor, r.post, inputs[:n], results)
		r.freshReaders = append(r.freshReaders, readers...)
	}
	for i := range results[:n] {
		if results[i].Status != exec.TimedOut || r.timeout() >= r.hangTimeout { // else it is traced with more time
			r.panics.review(inputs[i], &results[i], r.confirmer)
		}
	}
	r.countForked(n)
	r.countRuns(n)
	return n, err
}

// ignore is Executor.Ignore.
func (r *runner) ignore(hits []exec.Hit) { r.executor.Ignore(r.panics.without(hits)) }

// countForked follows a Run of n inputs, before countRuns.
func (r *runner) countForked(n int) {
	fallbacks := r.executor.Info().Fallbacks
	r.all.mu.Lock()
	defer r.all.mu.Unlock()
	r.all.runs += uint64(n)
	if r.snapshots {
		r.all.forked += fallbacks - r.all.infos[r.index].Fallbacks
	} else {
		r.all.forked += uint64(n)
	}
}

// trace is Executor.Trace with time enough that only a true hang runs out of it.
// The result is the caller's to keep.
func (r *runner) trace(input []byte) (exec.Result, error) { return r.traceBy(r.executor.Trace, input) }

// surveyor is an executor that can list a run's hits without a fork.
type surveyor interface {
	Survey(input []byte) (exec.Result, error)
}

// survey is trace for a caller that can do with what a snapshot sees, which takes a tenth of the time.
func (r *runner) survey(input []byte) (exec.Result, error) {
	if s, ok := r.executor.(surveyor); ok && r.trust == r.disputes.trusted() {
		return r.traceBy(s.Survey, input)
	}
	return r.trace(input)
}

func (r *runner) traceBy(trace func([]byte) (exec.Result, error), input []byte) (exec.Result, error) {
	r.executor.SetTimeout(max(r.hangTimeout, r.patience))
	defer r.executor.SetTimeout(r.limit())
	result, err := trace(r.post.one(input))
	r.countRuns(1)
	result.Hits = slices.Clone(result.Hits)
	r.panics.review(input, &result, r.confirmer)
	return result, err
}

func (r *runner) countRuns(n int) {
	r.clock.countRuns(n)
	info := r.executor.Info()
	r.all.mu.Lock()
	defer r.all.mu.Unlock()
	r.all.infos[r.index] = info
}

func (r *runner) timeout() time.Duration {
	r.all.mu.Lock()
	defer r.all.mu.Unlock()
	return r.all.timeout
}

func (r *runner) limit() time.Duration { return max(r.patience, r.timeout()) }

// bePatient gives this worker's runs a longer time-out, or with 0 the usual one again.
func (r *runner) bePatient(timeout time.Duration) {
	if r.patience != timeout && r.executor != nil {
		r.patience = timeout
		r.executor.SetTimeout(r.limit())
	}
}

// setTimeout applies to this executor, and to those that any worker starts later.
func (r *runner) setTimeout(timeout time.Duration) {
	r.executor.SetTimeout(timeout)
	r.all.mu.Lock()
	defer r.all.mu.Unlock()
	r.all.timeout = timeout
}

func (r *runner) Close() error { return closeAll(r.executor) }

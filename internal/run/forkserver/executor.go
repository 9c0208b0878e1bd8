package forkserver

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// executor runs one build. It gives each run to the snapshot worker if it can, and else to a fork.
type executor struct {
	server   *server
	worker   *worker // nil if every run is to be a fork
	fallback fallback
	timeout  time.Duration // unless a request has its own
	results  []exec.Result
	response exec.Response
}

func (e *executor) Run(r exec.Request) (exec.Response, error) {
	s := e.server
	s.timeout = cmp.Or(r.Timeout, e.timeout)
	s.log.prepare(r)
	s.agent.forget(r.Want)
	if r.Want&exec.Failable != 0 {
		r.Inputs = s.agent.listing(r.Inputs)
	}
	realRuns := s.real.count
	// The worker judges counters by itself, but anything else has to be read here, after each run.
	tells := r.Want != 0 || s.edges == 0
	e.results, e.response = e.results[:0], exec.Response{}
	for spent := time.Duration(0); len(e.results) < len(r.Inputs) && spent < exec.BatchTime; {
		inputs := r.Inputs[len(e.results):]
		if err := s.checkSize(inputs[0]); err != nil {
			return exec.Response{}, err
		}
		ended, err := e.step(&r, inputs, tells)
		if err != nil {
			return exec.Response{}, err
		}
		if !ended {
			break
		}
		last := &e.results[len(e.results)-1]
		s.log.take(r.Want, last, &e.response)
		last.FaultAt = s.agent.takeFault()
		if spent += last.Duration; tells || last.New || last.Status != exec.Exited || e.works(&r) {
			break
		}
	}
	s.agent.tell(r.Want, &e.response)
	if r.Want&exec.Misses != 0 {
		e.response.Misses = s.agent.takeMisses(s.simulated && s.real.count == realRuns)
	}
	e.response.Results = e.results
	return e.response, nil
}

// works reports whether the worker is to be tried.
func (e *executor) works(r *exec.Request) bool {
	return e.worker != nil && !r.Fresh && !e.fallback.all()
}

// step adds the results of one or more inputs. It reports whether the last has left its log to be read.
func (e *executor) step(r *exec.Request, inputs []input.Input, alone bool) (logged bool, err error) {
	if !e.works(r) {
		if !r.Fresh && e.fallback.all() {
			e.fallback.forked()
		}
		return true, e.add(e.server.fork(inputs[0], r.Want&exec.Cycles != 0))
	}
	n, stop, err := e.worker.run(r, inputs, alone)
	if errors.Is(err, errNoWorker) {
		e.fallback.forGood = err.Error()
		return e.step(r, inputs, alone)
	} else if err != nil {
		return false, err
	}
	s, done := e.server, len(e.results)
	e.results = slices.Grow(e.results, n+1)[:done+n]
	for i := range n {
		e.worker.outcome(i, &e.results[done+i])
	}
	e.fallback.served(n)
	var result exec.Result
	switch stop {
	case abi.StopDone:
		return false, nil
	case abi.StopNotable:
		e.fallback.served(1)
		e.worker.outcome(n, &result)
	case abi.StopOverdue:
		result = exec.Result{Status: exec.TimedOut, Duration: s.timeout}
	case abi.StopStuck, abi.StopLeashed:
		e.fallback.served(1)
		e.worker.outcome(n, &result)
		result = exec.Result{Status: exec.TimedOut, Duration: result.Duration, Messages: result.Messages, Leashed: stop == abi.StopLeashed}
	case abi.StopReal:
		result, err = s.real.run(s, inputs[n], s.agent.detail(n))
	default:
		// These two do not mean that later runs will need a fork.
		if stop != abi.StopRetry && stop != abi.StopNeedsParent {
			e.fallback.refused(stop, s.agent.detail(n))
		}
		s.log.clear()
		result, err = s.fork(inputs[n], r.Want&exec.Cycles != 0)
	}
	return true, e.add(result, err)
}

func (e *executor) add(result exec.Result, err error) error {
	e.results = append(e.results, result)
	return err
}

func (e *executor) Info() exec.Info {
	real := &e.server.real
	return exec.Info{
		Forks: e.worker == nil || e.fallback.all(), Edges: e.server.edges, Fallbacks: real.count + e.fallback.runs, Note: cmp.Or(real.note, e.fallback.note()),
		Threads: e.server.agent.shared.Notes.HasThreads != 0, LeavesParent: e.server.agent.shared.Notes.HasFrozen != 0,
	}
}

func (e *executor) Close() error { return e.server.close() }

// Package snapshot runs input after input in one process, which is put back as
// it was after each. A run that cannot be put back goes to a fork of the same
// process, as does every Trace, by which a caller confirms what Run reports.
package snapshot

import (
	"cmp"
	"errors"

	"spotfuzz/exec"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/target/abi"
)

type executor struct {
	*forkserver.Executor // runs forks
	fallback             fallback
}

// Start starts the program that was rewritten into cfg.TargetDir.
func Start(cfg exec.Config) (exec.Executor, error) {
	s, err := forkserver.Start(cfg, abi.Fast, 0)
	if err != nil {
		return nil, err
	}
	return &executor{Executor: forkserver.NewExecutor(s, "snapshot")}, nil
}

func (e *executor) Info() exec.Info {
	info := e.Executor.Info()
	if info.Fallbacks, info.Note = info.Fallbacks+e.fallback.runs, cmp.Or(info.Note, e.fallback.note()); e.fallback.all() {
		info.Name = "fork"
	}
	return info
}

// Survey is Trace at the speed of Run, and to be trusted no more than Run is.
func (e *executor) Survey(input []byte) (result exec.Result, err error) {
	if !e.fallback.all() {
		if _, err := e.Load([][]byte{input}); err == nil && e.WorkOne() == abi.StopNotable {
			e.Outcome(0, &result)
			e.Map.Collect(e.Shared(), &result, true)
			return result, nil
		}
		e.Map.Clear(e.Shared())
	}
	return e.Trace(input)
}

// Run returns at the first run that has Hits.
func (e *executor) Run(inputs [][]byte, results []exec.Result) (int, error) {
	if e.fallback.all() {
		n, err := e.Executor.Run(inputs, results)
		e.fallback.forked(n)
		return n, err
	}
	loaded, err := e.Load(inputs)
	if errors.Is(err, forkserver.ErrNoWorker) {
		e.fallback.forGood = err.Error()
		return e.Run(inputs, results)
	} else if err != nil {
		return 0, err
	}
	n, stop := e.Work(loaded)
	for i := range n {
		e.Outcome(i, &results[i])
	}
	e.fallback.served(n)
	switch stop {
	case abi.StopDone:
		return n, nil
	case abi.StopNotable:
		e.fallback.served(1)
		e.Outcome(n, &results[n])
	case abi.StopOverdue:
		results[n] = exec.Result{Status: exec.TimedOut, Duration: e.Timeout()}
	case abi.StopStuck:
		e.fallback.served(1)
		e.Outcome(n, &results[n])
		results[n] = exec.Result{Status: exec.TimedOut, Duration: results[n].Duration}
	case abi.StopReal:
		if results[n], err = e.RunReal(inputs[n], e.Detail(n)); err != nil {
			return n, err
		}
	default:
		// These two do not mean that later runs will need a fork.
		if stop != abi.StopRetry && stop != abi.StopNeedsParent {
			e.fallback.refused(stop, e.Detail(n))
		}
		e.Map.Clear(e.Shared())
		if results[n], err = e.Server.Run(inputs[n]); err != nil {
			return n, err
		}
	}
	e.Map.Collect(e.Shared(), &results[n], false)
	results[n].FaultAt = e.TakeFault()
	return n + 1, nil
}

// Package snapshot runs input after input in one process, which is put back as
// it was after each. A run that cannot be put back goes to a fork of the same
// process, as does every Trace, by which a caller confirms what Run reports.
//
// # Restoring
//
// Memory starts write-protected. The first write to a page saves it, and it is copied back after
// every run until it has been clean for 128 runs, or fewer if many pages are in use. What a run
// maps stays resident, and is zeroed for the next. The simulated kernel's state is memory too, and
// is put back with the rest.
//
// System calls are diverted at their syscall instruction, and syscall user dispatch catches any
// other. Inputs come in batches through shared memory. The process scans its own map, and reports
// only new or failed runs. A page of the map that has been idle for 384 runs is write-protected,
// and not scanned.
//
// A timer finds a thread that has run for 4 ms without a call, and steps through its loop. A loop
// that changes no register, or holds a pause, is patched to yield at each turn, and any other small
// loop that keeps a thread waiting yields every 1,024 turns. The run then starts again, so that the
// order of threads follows from the input alone.
//
// # Shortcuts
//
//   - printf and fprintf to /dev/null, with their v and _chk forms, only compute the length and
//     read each %s. glibc keeps a stream's first output, so that the heap is as it would be, and
//     any stream whose buffer the program gave.
//   - sprintf and snprintf make the text without a stream, unless it is over 1 KiB, an argument
//     lies in the buffer, or a check would fail.
//   - gettext, dgettext, dcgettext and dcngettext return at once a constant message that had no
//     translation before, except for a run's first look into each domain.
//   - A memset to zero of 8 to 256 KiB writes only what is not yet zero, and a byte of each page.
//     glibc takes over once 6 KiB has had to be written.
//   - exit calls finalizers from a list that is made once, so that the libraries' pages stay clean.
//     The loader does it after a dlopen, or with over 512 files.
//
// glibc also gets floating point, %n, %p, wide text, numbered arguments, fields wider than 4,096,
// and any call that meets a bad pointer, so that the crash is its own. Forks take no shortcuts.
// What is saved on each edge comes from timing up to 200 seeds both ways.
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
func Start(cfg exec.Config) (exec.OldExecutor, error) {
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

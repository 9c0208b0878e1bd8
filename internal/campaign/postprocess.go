package campaign

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
)

// A custom mutator's post-processing stands between the campaign and the program.
// So every stage works on inputs as they were, and the program sees none of those.

func postProcesses(libraries []*custom.Library) bool {
	return slices.ContainsFunc(libraries, (*custom.Library).PostProcesses)
}

// behind returns the target with a worker's post-processing before every run.
func (t Target) behind(chain custom.Chain) *Target {
	for _, start := range []*func() (exec.Executor, error){&t.Start, &t.StartReference, &t.StartOriginal} {
		*start = wrapStart(*start, func(e exec.Executor) exec.Executor { return &postExecutor{Executor: e, chain: chain} })
	}
	t.StartProfiler = wrapStart(t.StartProfiler, func(p exec.Profiler) exec.Profiler { return postProfiler{p, chain} })
	t.StartConfirmer = wrapStart(t.StartConfirmer, func(c Confirmer) Confirmer { return postConfirmer{c, chain} })
	t.StartLogger = wrapStart(t.StartLogger, func(l CompareLogger) CompareLogger { return postLogger{l, chain} })
	return &t
}

func wrapStart[T any](start func() (T, error), wrap func(T) T) func() (T, error) {
	if start == nil {
		return nil
	}
	return func() (T, error) {
		started, err := start()
		if err != nil {
			return started, err
		}
		return wrap(started), nil
	}
}

type postExecutor struct {
	exec.Executor
	chain custom.Chain
	// Run stops at each find, and is then called with the rest of its inputs.
	// These are that rest, and what has been made of its first ones.
	rest, processed [][]byte
	arena           []byte
}

// able returns an optional ability of an executor, or of the one behind its post-processing. Inputs must not go by it.
func able[T any](e exec.Executor) (T, bool) {
	if wrapped, ok := e.(*postExecutor); ok {
		e = wrapped.Executor
	}
	ability, ok := e.(T)
	return ability, ok
}

func (e *postExecutor) Run(inputs [][]byte, results []exec.Result) (n int, err error) {
	if len(e.processed) == 0 || &inputs[0] != &e.rest[0] {
		e.keep(e.chain.PostProcess(inputs))
	}
	ready := e.processed[:min(len(e.processed), len(inputs))]
	// An input that the mutator refuses is not run.
	switch refused := slices.IndexFunc(ready, func(input []byte) bool { return len(input) == 0 }); {
	case refused == 0:
		n, results[0] = 1, exec.Result{}
	case refused > 0:
		n, err = e.Executor.Run(ready[:refused], results)
	default:
		n, err = e.Executor.Run(ready, results)
	}
	e.rest, e.processed = inputs[n:], ready[n:]
	if n == 0 {
		e.processed = nil
	}
	return n, err
}

// keep copies processed inputs, since the chain has other callers between two runs.
func (e *postExecutor) keep(processed [][]byte) {
	e.arena, e.processed = e.arena[:0], nil
	for _, input := range processed {
		e.arena = append(e.arena, input...)
		e.processed = append(e.processed, e.arena[len(e.arena)-len(input):])
	}
}

func (e *postExecutor) Trace(input []byte) (exec.Result, error) {
	return e.Executor.Trace(e.chain.PostProcessOne(input))
}

type postProfiler struct {
	exec.Profiler
	chain custom.Chain
}

func (p postProfiler) Profile(input []byte) ([]exec.EdgeTime, exec.Result, error) {
	return p.Profiler.Profile(p.chain.PostProcessOne(input))
}

type postConfirmer struct {
	Confirmer
	chain custom.Chain
}

func (c postConfirmer) Confirm(input []byte) (Verdict, error) {
	return c.Confirmer.Confirm(c.chain.PostProcessOne(input))
}

func (c postConfirmer) Compare(input []byte, exitCode int) (Verdict, bool, error) {
	return c.Confirmer.Compare(c.chain.PostProcessOne(input), exitCode)
}

type postLogger struct {
	CompareLogger
	chain custom.Chain
}

func (l postLogger) Log(input []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	return l.CompareLogger.Log(l.chain.PostProcessOne(input))
}

// savedForm chooses the bytes of a saved input. A crash or a hang is what the program
// got, so that it can be replayed. So is a queue entry, if post-processing it once more
// changes nothing, as when a checksum is mended.
func savedForm(chain custom.Chain, keepOriginal bool) func(workspace.Folder, []byte) []byte {
	return func(folder workspace.Folder, input []byte) []byte {
		if folder == workspace.Queue && keepOriginal {
			return input
		}
		processed := chain.PostProcessOne(input)
		if folder == workspace.Queue && !bytes.Equal(chain.PostProcessOne(processed), processed) {
			return input
		}
		return processed
	}
}

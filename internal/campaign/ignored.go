package campaign

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
)

func (f *faults) ignores(bug string) bool { return slices.Contains(f.ignored, bug) }

// isKnownAndIgnored reports whether a crash is of an ignored bug that has its one saved input. Its path is known from now on.
func (f *faults) isKnownAndIgnored(r *corpus.Record) bool {
	f.mu.Lock()
	_, saved := f.bugs[r.Text]
	f.mu.Unlock()
	if !saved || !f.ignores(r.Text) {
		return false
	}
	f.remember(r)
	return true
}

func (c *confirmer) noteSpared(reads []uint32) {
	for _, read := range reads {
		if !slices.Contains(c.spared, read) {
			c.spared = append(c.spared, read)
		}
	}
}

// spare lets the checked build go on past the ignored reads that are known by now, so that they hide nothing.
func (r *runner) spare() {
	if len(r.confirmer.spared) == 0 {
		return
	}
	if checked := asChecking(r.executor); checked != nil {
		checked.Spare(r.confirmer.spared)
	}
}

// tracePastIgnored traces a seed. One that has an ignored bad read is saved for that, and is still fuzzed.
func (in *intake) tracePastIgnored(data []byte, from origin) (exec.Result, error) {
	traced, err := in.runner.trace(data)
	if err != nil || traced.Status != exec.Crashed || len(in.faults.ignored) == 0 || asChecking(in.runner.executor) == nil {
		return traced, err
	}
	verdict := in.confirmer.ask(data)
	if len(verdict.Spared) == 0 {
		return traced, nil
	}
	if err := in.faults.saveBug(data, from, verdict); err != nil {
		return traced, err
	}
	in.runner.spare()
	return in.runner.trace(data)
}

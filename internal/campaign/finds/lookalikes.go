package finds

import (
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
)

// lookAlikes picks, of the crashes whose path is known, those that the original is to see all the same,
// since coverage cannot tell two faults in one basic block apart. It takes the first at each instruction.
// Two calls of memcpy share that too, so once an ignored bug may hide another, it also takes samples.
type lookAlikes struct {
	instructions map[uint64]bool
	sampling     bool
	restUntil    time.Time
}

// restFactor keeps the samples to a twentieth of the time.
const restFactor = 20

// mostInstructions bounds the cost of a jump that lands anywhere in the code.
const mostInstructions = 1024

func (l *lookAlikes) isNewInstruction(r *exec.Result) bool {
	return r.FaultAt != 0 && !l.instructions[r.FaultAt] && len(l.instructions) < mostInstructions
}

// MayHide reports whether a crash on a known path is to be shown to the original.
func (f *Faults) MayHide(r *exec.Result) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := &f.lookAlikes
	return r.Status == exec.Crashed && (l.isNewInstruction(r) || l.sampling && time.Now().After(l.restUntil))
}

// NoteShown follows the original's run of a crash, and lets it rest from samples.
func (f *Faults) NoteShown(r *exec.Result, began time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := &f.lookAlikes
	if l.isNewInstruction(r) {
		l.instructions[r.FaultAt] = true
	}
	l.restUntil = time.Now().Add(restFactor * time.Since(began))
}

func (f *Faults) Ignores(bug string) bool { return slices.Contains(f.Ignored, bug) }

// isKnownAndIgnored reports whether a crash is of an ignored bug that has its one saved input. Its path is known from now on.
func (f *Faults) isKnownAndIgnored(r *corpus.Record) bool {
	f.mu.Lock()
	_, saved := f.bugs[r.Text]
	f.mu.Unlock()
	if !saved || !f.Ignores(r.Text) {
		return false
	}
	f.Remember(r)
	return true
}

package campaign

import (
	"time"

	"spotfuzz/exec"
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

// mayHide reports whether a crash on a known path is to be shown to the original.
func (f *faults) mayHide(r *exec.Result) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := &f.lookAlikes
	return r.Status == exec.Crashed && (l.isNewInstruction(r) || l.sampling && time.Now().After(l.restUntil))
}

// noteShown follows the original's run of a crash, and lets it rest from samples.
func (f *faults) noteShown(r *exec.Result, began time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := &f.lookAlikes
	if l.isNewInstruction(r) {
		l.instructions[r.FaultAt] = true
	}
	l.restUntil = time.Now().Add(restFactor * time.Since(began))
}

// confirmLookAlike saves a crash on a known path if it is a new bug.
func (j *judge) confirmLookAlike(f finding) error {
	if !j.faults.mayHide(&f.Result) {
		return nil
	}
	stage := j.clock.enter(j.clock.accounts.confirming)
	defer j.clock.enter(stage)
	defer j.faults.noteShown(&f.Result, time.Now())
	if verdict := j.confirmer.ask(f.input); verdict.Crashed {
		return j.faults.saveBug(f.input, f.from, verdict)
	}
	return nil
}

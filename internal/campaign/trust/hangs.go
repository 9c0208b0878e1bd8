package trust

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// JudgeTimeouts gives them longer, to tell hangs from slow inputs and from runs that the machine held up.
func (j *Judge) JudgeTimeouts() error {
	for j.Clock.GoesOn() {
		suspect, ok := j.faults.NextSuspect()
		if !ok {
			break
		}
		traced, err := j.Runner.Trace(suspect.Input)
		if err != nil {
			return err
		}
		switch f := suspect.With(traced); {
		case traced.Status == exec.TimedOut:
			err = j.keepHang(suspect) // with the hits of a short time-out, as later ones will have
		case traced.Status == exec.Exited && traced.Duration > j.timeout():
			j.faults.AddSlow(suspect.Hits)
			err = j.keepIfNew(f)
		default:
			err = j.Keep(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepIfNew times a slow trace with a new edge once more, since its fork may be what was slow.
func (j *Judge) keepIfNew(f finds.Finding) error {
	if !j.Queue.HasNewEdge(f.Hits) {
		return nil
	}
	again, _, err := j.Runner.One(exec.Request{Inputs: []input.Input{f.Input}, Timeout: PatienceFor(f.Duration), Shortcuts: true})
	if err != nil {
		return err
	}
	if again.Status == exec.Exited {
		f.Duration = min(f.Duration, again.Duration)
	}
	if f.Duration <= j.timeout() {
		return j.Keep(f)
	}
	return j.KeepSlow(f)
}

// KeepSlow queues an input that has exited after the time-out, if it has a new edge. A time-out
// that the user has set is a limit on what is wanted.
func (j *Judge) KeepSlow(f finds.Finding) error {
	if j.userTimeout > 0 || !j.Queue.CanBeSeed(f.Input) || !j.Queue.HasNewEdge(f.Hits) {
		return nil
	}
	f.From.Label = finds.SlowLabel
	_, err := j.Queue.Admit(finds.Candidate{Finding: f, Merit: finds.AddsCoverage, Finder: j.Clock.Doing})
	return err
}

// PatienceFor is the time-out for the mutants of an input that takes so long. They may go further on its path.
func PatienceFor(took time.Duration) time.Duration { return 3*took + 100*time.Millisecond }

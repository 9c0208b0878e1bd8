package campaign

import (
	"time"

	"spotfuzz/exec"
)

// minHangTimeout is how long an input must run to be a hang and not merely slow, as in AFL.
const minHangTimeout = time.Second

func (c *Config) hangTimeout() time.Duration { return max(minHangTimeout, c.Timeout) }

// hangStage gives time-outs longer, to tell hangs from slow inputs and from runs that the machine held up.
type hangStage struct {
	clock  *clock
	faults *faults
	runner *runner
	judge  *judge
}

func newHangStage(w *worker) stage { return &hangStage{w.clock, w.faults, w.runner, w.judge} }

func (h *hangStage) run(*turn) error {
	for h.clock.inBudget() && !h.clock.cancelled() {
		suspect, ok := h.faults.nextSuspect()
		if !ok {
			break
		}
		traced, err := h.runner.trace(suspect.input)
		if err != nil {
			return err
		}
		switch {
		case traced.Status == exec.TimedOut:
			err = h.faults.saveHang(suspect) // with the hits of a short time-out, as later ones will have
		case traced.Status == exec.Exited && traced.Duration > h.runner.timeout():
			h.faults.addSlow(suspect.Hits)
		default:
			err = h.judge.keep(finding{suspect.input, suspect.from, traced})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

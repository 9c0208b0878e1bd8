package trust

import (
	"syscall"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// ConfirmBreakout saves an input that has touched a marker in the simulation: as a bug if the original shows it too, and else as unconfirmed.
func (j *Judge) ConfirmBreakout(in input.Input, from finds.Origin) error {
	in = j.portable(in)
	verdict := j.confirmer.confirm(in)
	if verdict.Crashed {
		return j.faults.SaveBug(in, from, verdict)
	}
	traced, err := j.Runner.Trace(in)
	if err != nil {
		return err
	}
	from.Label, traced.Signal = "only:simulated", syscall.SIGABRT
	j.disputes.sayOnce("marker", "an input reaches a marker of command injection or path traversal in the simulation, but not in the original. It is in unconfirmed/")
	return j.faults.SaveCrash(finds.Finding{Input: in, From: from, Result: traced}, verdict)
}

package campaign

import (
	"fmt"

	"spotfuzz/exec"
)

// compareWithOriginal checks the simulated kernel: it runs an input that exited
// there on the original program and the real kernel. It reports whether the two
// exit differently. A crash of the original is saved.
func (j *judge) compareWithOriginal(f finding) (differs bool, err error) {
	if !j.runner.simulates() || f.Status != exec.Exited {
		return false, nil
	}
	verdict, differs := j.confirmer.compare(f.input, f.ExitCode)
	if verdict.Crashed {
		j.disputes.sayOnce("missed crash", "an input crashes the original program, but not the rewritten one; it is saved with the crashes")
		return true, j.faults.saveBug(f.input, f.from, verdict)
	}
	differs = differs && !j.runner.target.Messages // a server is stopped, and has no exit code of its own
	difference := ""
	if differs {
		difference = fmt.Sprintf("%s exits with %d on the real kernel, but with %d on the simulated one", f.from.name(), verdict.ExitCode, f.ExitCode)
		if call := j.runner.absentCall(); call != "" {
			difference += ", which lacks the system call " + call
		}
	}
	j.disputes.addOriginal(difference, j.runner.target.StartOriginal != nil)
	return differs, nil
}

// originalStage compares each seed with the original in time, on its turn.
type originalStage struct {
	judge *judge
}

func newOriginalStage(w *worker) stage {
	if !w.config.Target.Simulated {
		return nil
	}
	return &originalStage{w.judge}
}

func (o *originalStage) run(t *turn) error {
	if !t.owner || t.seed.compared || !o.judge.runner.simulates() {
		return nil
	}
	t.seed.compared = true
	var results [1]exec.Result
	_, err := o.judge.runner.run([][]byte{t.data}, results[:])
	if err == nil {
		t.seed.diverges, err = o.judge.compareWithOriginal(finding{t.data, origin{op: "original", parent: t.seed}, results[0]})
	}
	if err != nil {
		return err
	}
	return o.judge.runner.refresh() // before a trace of one executor is held against the other's
}

// divergedStage tries mutants on the original, of a seed on which the simulation
// cannot be trusted to show a crash.
type divergedStage struct {
	judge   *judge
	mutator editor
	fixups  *fixups
}

func newDivergedStage(w *worker) stage {
	if !w.config.Target.Simulated {
		return nil
	}
	return &divergedStage{w.judge, w.editor, w.fixups}
}

func (d *divergedStage) run(t *turn) error {
	j := d.judge
	for t.owner && t.seed.diverges && j.runner.simulates() && j.clock.inBudget() && !j.clock.cancelled() {
		input, _ := d.mutator.Havoc(nil, t.data, nil)
		input, err := d.fixups.apply(input)
		if err != nil {
			return err
		}
		verdict := j.confirmer.ask(input)
		if !verdict.Crashed {
			continue
		}
		if err := j.faults.saveBug(input, origin{op: "original", parent: t.seed}, verdict); err != nil {
			return err
		}
	}
	return nil
}

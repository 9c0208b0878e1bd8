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
	}
	j.disputes.addOriginal(difference, j.runner.target.StartOriginal != nil)
	return differs, nil
}

// compareSeed is compareWithOriginal for a queue entry.
func (j *judge) compareSeed(s *seed, data []byte) error {
	var results [1]exec.Result
	if _, err := j.runner.run([][]byte{data}, results[:]); err != nil {
		return err
	}
	differs, err := j.compareWithOriginal(finding{data, origin{op: "original", parent: s}, results[0]})
	if s.diverges.Store(differs); err != nil {
		return err
	}
	return j.runner.refresh() // before a trace of one executor is held against the other's
}

// originalStage takes every queue entry to the original in time, and first those that make a new kind of system call.
type originalStage struct {
	judge       *judge
	comparisons *comparisons
	// startScreen is nil if there is no screen, or it has failed.
	startScreen func() (Screen, error)
	screen      Screen
	*spare
}

func newOriginalStage(w *worker) stage {
	if !w.config.Target.Simulated {
		return nil
	}
	return &originalStage{judge: w.judge, comparisons: &w.judge.disputes.comparisons, startScreen: w.config.Target.StartScreen, spare: &w.batch.spare}
}

func (o *originalStage) run(*turn) (err error) {
	for j := o.judge; err == nil && j.runner.simulates() && j.clock.inBudget() && !j.clock.cancelled(); {
		if entry, ok := o.comparisons.take(true); ok {
			err = o.compare(entry)
		} else if s := o.comparisons.nextUnsorted(j.queue.list()); s != nil {
			err = o.sort(s)
		} else if entry, ok := o.comparisons.take(false); ok {
			err = o.compare(entry)
		} else {
			break
		}
	}
	return err
}

// sort runs an entry on the simulated kernel, to see which calls it makes.
func (o *originalStage) sort(s *seed) (err error) {
	if o.parent, err = o.judge.queue.read(o.parent, s); err != nil {
		return err
	}
	var results [1]exec.Result
	o.judge.runner.takeCalls()
	if _, err = o.judge.runner.run([][]byte{o.parent}, results[:]); err == nil {
		o.comparisons.add(unverified{seed: s, exitCode: results[0].ExitCode}, o.judge.runner.takeCalls())
	}
	return err
}

func (o *originalStage) compare(entry unverified) (err error) {
	if o.parent, err = o.judge.queue.read(o.parent, entry.seed); err != nil {
		return err
	}
	if o.doubts(entry) {
		return o.judge.compareSeed(entry.seed, o.parent)
	}
	o.judge.disputes.addOriginal("", false)
	return nil
}

// doubts reports whether an entry needs more than a run on the screen.
func (o *originalStage) doubts(entry unverified) bool {
	var err error
	if o.screen == nil && o.startScreen != nil {
		o.screen, err = o.startScreen()
	}
	if err != nil || o.startScreen == nil {
		o.startScreen = nil
		return true
	}
	doubts, err := o.screen.Doubts(o.judge.runner.post.one(o.parent), entry.exitCode)
	if err != nil {
		o.startScreen = nil
	}
	return doubts || err != nil
}

func (o *originalStage) Close() error { return closeAll(o.screen) }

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
	for t.owner && t.seed.diverges.Load() && j.runner.simulates() && j.clock.inBudget() && !j.clock.cancelled() {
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

package trust

import (
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// compareWithOriginal checks the simulated kernel: it runs an input that exited
// there on the original program and the real kernel. It reports whether the two
// exit differently. A crash of the original is saved.
func (j *Judge) compareWithOriginal(f finds.Finding) (differs bool, err error) {
	if !j.simulates() || f.Status != exec.Exited || f.Input.Has(input.Order) { // the tracer keeps an order only as far as real time lets it
		return false, nil
	}
	verdict, differs := j.confirmer.compare(f.Input, f.ExitCode)
	if verdict.Crashed {
		j.disputes.sayOnce("missed crash", "an input crashes the original program, but not the rewritten one; it is saved with the crashes")
		return true, j.faults.SaveBug(f.Input, f.From, verdict)
	}
	difference := ""
	if differs {
		difference = fmt.Sprintf("%s exits with %d on the real kernel, but with %d on the simulated one", f.From.Name(), verdict.ExitCode, f.ExitCode)
	}
	j.disputes.addOriginal(difference, j.Program.NewUnsimulated != nil)
	return differs, nil
}

// CompareSeed is compareWithOriginal for a queue entry.
func (j *Judge) CompareSeed(s *finds.Seed, in input.Input) error {
	ran, _, err := j.Runner.Run(in, 0)
	if err != nil {
		return err
	}
	differs, err := j.compareWithOriginal(finds.Finding{Input: in, From: finds.Origin{Op: "original", Parent: s}, Result: ran})
	s.Diverges.Store(differs)
	return err
}

// CompareQueue takes every queue entry to the original in time, and first those that make a new kind of system call.
func (j *Judge) CompareQueue(b *corpus.Buffer) (err error) {
	for err == nil && j.simulates() && j.Clock.GoesOn() {
		if entry, ok := j.comparisons.take(true); ok {
			err = j.compareEntry(b, entry)
		} else if s := j.comparisons.nextUnsorted(j.Queue.List()); s != nil {
			err = j.sortEntry(b, s)
		} else if entry, ok := j.comparisons.take(false); ok {
			err = j.compareEntry(b, entry)
		} else {
			break
		}
	}
	return err
}

// sortEntry runs an entry on the simulated kernel, to see which calls it makes.
func (j *Judge) sortEntry(b *corpus.Buffer, s *finds.Seed) error {
	in, err := j.Queue.Read(b, s)
	if err != nil {
		return err
	}
	ran, response, err := j.Runner.Run(in, exec.Calls)
	j.comparisons.add(unverified{s, ran.ExitCode}, response.Calls)
	return err
}

func (j *Judge) compareEntry(b *corpus.Buffer, entry unverified) error {
	in, err := j.Queue.Read(b, entry.seed)
	if err != nil {
		return err
	}
	if j.confirmer.doubts(in, entry.exitCode) {
		return j.CompareSeed(entry.seed, in)
	}
	j.disputes.addOriginal("", false)
	return nil
}

// TryOnOriginal runs mutants there, if the simulation cannot be trusted to show a crash for their seed.
func (j *Judge) TryOnOriginal(s *finds.Seed, mutant func() input.Input) (err error) {
	for err == nil && s.Diverges.Load() && j.simulates() && j.Clock.GoesOn() {
		in := mutant()
		if verdict := j.confirmer.ask(in); verdict.Crashed {
			err = j.faults.SaveBug(in, finds.Origin{Op: "original", Parent: s}, verdict)
		}
	}
	return err
}

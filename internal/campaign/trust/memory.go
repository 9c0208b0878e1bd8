package trust

import (
	"sync/atomic"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

func (j *Judge) newExaminer() *examiner {
	return &examiner{clock: j.Clock, queue: j.Queue, faults: j.faults, confirmer: j.confirmer, backlog: &j.backlog}
}

// next returns the first seed that taken has not counted. Failing that, it returns a
// mutant if there is a way to make one, or else a suspect with no parent.
func (e *examiner) next(taken *atomic.Int64, from finds.Origin, mutant func() input.Input) (suspect, error) {
	seeds := e.queue.List()
	for i := taken.Load(); int(i) < len(seeds); i = taken.Load() {
		if taken.CompareAndSwap(i, i+1) {
			in, err := e.queue.Read(new(corpus.Buffer), seeds[i])
			return suspect{in, finds.Origin{Op: from.Op, Parent: seeds[i]}, queued}, err
		}
	}
	if mutant == nil {
		return suspect{}, nil
	}
	return suspect{mutant(), from, sampled}, nil
}

// CheckHeap serves --heap-check. On the checked build it has the confirmer examine the inputs that read
// memory which was never written, or touched a canary. Without that build it replays inputs under
// the confirmer's guard pages, which see the bad reads that the preloaded allocator cannot: each
// seed once, and then mutants of s, since a read can go wrong on a known path.
func (j *Judge) CheckHeap(s *finds.Seed, mutant func() input.Input) (err error) {
	from := finds.Origin{Op: "heap", Parent: s}
	for h := j.heap; err == nil && j.Program.ChecksHeap && h.ready(); {
		switch readers := j.Runner.unwritten; {
		case h.slowIsDue():
			err = h.finishSlow()
		case len(readers) > 0: // the newest first, since its place is the likeliest to be new
			j.Runner.unwritten = readers[:len(readers)-1]
			err = h.ask(suspect{j.portable(readers[len(readers)-1]), from, likely})
		case j.runsChecked():
			return h.finishSlow()
		default:
			var next suspect
			if next, err = h.next(&j.guardedSeeds, from, mutant); err == nil {
				err = h.ask(next)
			}
		}
	}
	return err
}

// checkedBuild is what one worker knows of its runs on that build.
type checkedBuild struct {
	*examiner
	failed bool
	untold []exec.Hit // the last run's, which the next is to take for known
	// asked counts how often the confirmer has been asked about each error.
	asked map[uint64]int
}

// RunChecked runs each seed once on the checked build, and spends what time is left on
// mutants of s. If the campaign itself runs on that build, the confirmer gets the seeds
// instead, since its guard pages see into libraries that are not rewritten.
func (j *Judge) RunChecked(s *finds.Seed, mutant func() input.Input) error {
	for c := &j.checked; j.Program.Abilities.Checks && !c.failed && c.ready(); {
		if c.slowIsDue() {
			if err := c.finishSlow(); err != nil {
				return err
			}
			continue
		}
		own, began := !j.runsChecked(), time.Now()
		// Mutants leave most of the bank to the seeds that are yet to come.
		if !own || len(c.slow) > 0 || !j.Clock.HasSaved(0.75) {
			mutant = nil
		}
		next, err := c.next(&j.checkedSeeds, finds.Origin{Op: "checked", Parent: s}, mutant)
		if err != nil {
			return err
		}
		if next.from.Parent == nil {
			return c.finishSlow()
		}
		if own {
			suspected := j.suspects(next)
			if c.owe(began); !suspected {
				continue
			}
			next.reason, next.input = likely, j.portable(next.input)
		}
		if err := c.ask(next); err != nil {
			return err
		}
	}
	return nil
}

// suspects reports whether the checked build gives a reason to examine an input, or was too slow to tell for a seed.
// The campaign goes on without a build that does not run.
func (j *Judge) suspects(s suspect) bool {
	// The checks take up to twice the time, and a run that touches new pages more.
	c := &j.checked
	result, response, err := j.Runner.One(exec.Request{Inputs: []input.Input{s.input}, Build: abi.Checked, Timeout: 4 * j.timeout(), Known: c.untold})
	if c.untold = result.Hits; err != nil {
		c.failed = true
		j.Notef("the checked build does not run, so memory errors that do not crash go unseen: %v", err)
		return false
	}
	if result.Status != exec.Crashed {
		return result.ReadUnwritten || result.Status == exec.TimedOut && s.reason == queued
	}
	// One place can be several bugs, if it is in a helper. So it gets a few tries, ever further apart.
	c.asked[response.MemoryError]++
	n := c.asked[response.MemoryError]
	return n&(n-1) == 0 || response.MemoryError == 0 && result.New
}

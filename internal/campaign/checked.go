package campaign

import (
	"slices"
	"time"

	"spotfuzz/exec"
)

// checking is an executor that may be running the checked build.
type checking interface {
	exec.OldExecutor
	Checks() bool
	// ReadFresh reports whether a run since the last call has read memory that was
	// never written, at a place that had not lately. Rewatch lets those places count again.
	ReadFresh() bool
	Rewatch()
	// TakeReport tells the error that ended the last run from others, or returns 0.
	TakeReport() uint64
	// Spare makes later runs live through these bad reads.
	Spare(reads []uint32)
}

// asChecking returns nil unless the executor runs the checked build.
func asChecking(e exec.OldExecutor) checking {
	if c, ok := e.(checking); ok && c.Checks() {
		return c
	}
	return nil
}

// freshReaders returns those of a batch that read unwritten memory, or touched a canary, at a new place.
// That ends no run, so if any did, they are run again one at a time.
func freshReaders(executor exec.OldExecutor, post *postProcessor, inputs [][]byte, results []exec.Result) (readers [][]byte, err error) {
	e := asChecking(executor)
	if e == nil || !e.ReadFresh() {
		return nil, nil
	}
	if len(inputs) == 1 && results[0].Status != exec.TimedOut {
		return [][]byte{slices.Clone(inputs[0])}, nil
	}
	for i := range inputs {
		results[i].Hits = slices.Clone(results[i].Hits) // the next run reuses their memory
	}
	e.Rewatch()
	for i := 0; i < len(inputs) && err == nil; i++ {
		if results[i].Status == exec.TimedOut {
			continue
		}
		_, err = executor.Run([][]byte{post.one(inputs[i])}, make([]exec.Result, 1))
		if e.ReadFresh() {
			readers = append(readers, slices.Clone(inputs[i]))
		}
	}
	return readers, err
}

// checkedBudget keeps the stage within 3% of a campaign, though its last run may overdraw.
// It waits, since its first run pays for a whole start-up of the program.
var checkedBudget = budget{floor: 0.02, bank: 50 * time.Millisecond, waits: true}

// checkedStage runs each seed once on the checked build, and spends what time is
// left on mutants. If the campaign itself runs on that build, the confirmer gets the
// seeds instead, since its guard pages see into libraries that are not rewritten.
type checkedStage struct {
	*heapStage
	start    func() (exec.OldExecutor, error)
	notef    notifier
	executor checking
	failed   bool
	// asked counts how often the confirmer has been asked about each error.
	asked map[uint64]int
}

func newCheckedStage(w *worker) stage {
	if w.config.Target.StartChecked == nil {
		return nil
	}
	return &checkedStage{heapStage: heapStageOf(w), start: w.config.Target.StartChecked, notef: w.config.notef, asked: map[uint64]int{}}
}

func (c *checkedStage) run(t *turn) error {
	for !c.failed && c.ready() {
		if c.slowIsDue() {
			if err := c.finishSlow(); err != nil {
				return err
			}
			continue
		}
		own, began := asChecking(c.runner.executor) == nil, time.Now()
		// Mutants leave most of the bank to the seeds that are yet to come.
		spare := own && len(c.slow) == 0 && c.clock.balance() > checkedBudget.bank*3/4
		s, err := c.next(t, &c.faults.checkedSeeds, "checked", spare)
		if err != nil {
			return err
		}
		if s.from.parent == nil {
			return c.finishSlow()
		}
		if own {
			suspected := c.suspects(s)
			if c.owe(began); !suspected {
				continue
			}
			s.reason = likely
		}
		if err := c.ask(s); err != nil {
			return err
		}
	}
	return nil
}

// suspects reports whether the checked build gives a reason to examine an input, or was too slow to tell for a seed.
// The campaign goes on without a build that does not run.
func (c *checkedStage) suspects(s suspect) bool {
	result, err := c.runChecked(s.input)
	if err != nil {
		c.failed = true
		c.notef("the checked build does not run, so memory errors that do not crash go unseen: %v", err)
		return false
	}
	readFresh, place := c.executor.ReadFresh(), c.executor.TakeReport()
	if result.Status != exec.Crashed {
		return readFresh || result.Status == exec.TimedOut && s.reason == queued
	}
	// One place can be several bugs, if it is in a helper. So it gets a few tries, ever further apart.
	c.asked[place]++
	n := c.asked[place]
	return n&(n-1) == 0 || place == 0 && result.New
}

func (c *checkedStage) runChecked(input []byte) (exec.Result, error) {
	if c.executor == nil {
		executor, err := c.start()
		if err != nil {
			return exec.Result{}, err
		}
		c.executor = executor.(checking) //nolint:forcetypeassert // StartChecked's contract
		// The checks take up to twice the time, and a run that touches new pages more.
		c.executor.SetTimeout(4 * c.runner.timeout())
	}
	c.executor.Spare(c.confirmer.spared)
	var results [1]exec.Result
	_, err := c.runner.post.run(c.executor, [][]byte{input}, results[:])
	c.clock.countRuns(1)
	c.executor.Ignore(results[0].Hits)
	return results[0], err
}

func (c *checkedStage) Close() error {
	c.handOver()
	return closeAll(c.executor)
}

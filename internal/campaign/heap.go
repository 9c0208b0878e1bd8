package campaign

import "sync/atomic"

// heapStage serves --heap-check. On the checked build it has the confirmer examine
// the inputs that read memory which was never written. Without that build it replays
// inputs under the confirmer's guard pages, which see the bad reads that the preloaded
// allocator cannot: each seed once, and then mutants, since a read can go wrong on a known path.
type heapStage struct {
	clock     *clock
	queue     *queue
	faults    *faults
	runner    *runner
	confirmer *confirmer
	mutator   editor
	fixups    *fixups
	// slow are the suspects whose first examination ran out of time.
	slow []finding
}

func heapStageOf(w *worker) *heapStage {
	return &heapStage{w.clock, w.queue, w.faults, w.runner, w.confirmer, w.editor, w.fixups, nil}
}

func newHeapStage(w *worker) stage {
	if !w.config.Target.ChecksHeap {
		return nil
	}
	return heapStageOf(w)
}

func (h *heapStage) run(t *turn) (err error) {
	for err == nil && h.clock.inBudget() && !h.clock.cancelled() {
		input, from := h.runner.takeFreshReader(), origin{op: "heap", parent: t.seed}
		suspected := input != nil
		if !suspected {
			if asChecking(h.runner.executor) != nil {
				return h.finishSlow()
			}
			input, from.parent, err = h.next(t, &h.faults.guardedSeeds, true)
		}
		if err == nil {
			err = h.ask(input, from, suspected)
		}
	}
	return err
}

// ask saves an input if the confirmer soon sees a new bug in it. One that is suspected of a bug gets more time later.
func (h *heapStage) ask(input []byte, from origin, suspected bool) error {
	const mostWaiting = 256
	verdict, finished := h.confirmer.probe(input)
	switch {
	case finished || !suspected:
	case len(h.slow) < mostWaiting:
		h.slow = append(h.slow, finding{input: input, from: from})
	default:
		verdict = h.confirmer.ask(input)
	}
	return h.save(input, from, verdict)
}

// finishSlow gives the oldest slow suspect all the time that a crash would get, if the stage has time to spare.
func (h *heapStage) finishSlow() error {
	if len(h.slow) == 0 || !h.clock.hasTimeToSpare() {
		return nil
	}
	f := h.slow[0]
	h.slow = h.slow[1:]
	return h.save(f.input, f.from, h.confirmer.ask(f.input))
}

func (h *heapStage) save(input []byte, from origin, verdict Verdict) error {
	if !verdict.Crashed {
		return nil
	}
	return h.faults.saveBug(input, from, verdict)
}

// next returns the first seed that taken has not counted. Failing that, it returns
// a mutant of the turn's if that is allowed, or else no parent.
func (h *heapStage) next(t *turn, taken *atomic.Int64, mutants bool) (input []byte, parent *seed, err error) {
	seeds := h.queue.list()
	for i := taken.Load(); int(i) < len(seeds); i = taken.Load() {
		if taken.CompareAndSwap(i, i+1) {
			input, err = h.queue.read(nil, seeds[i])
			return input, seeds[i], err
		}
	}
	if !mutants {
		return nil, nil, nil
	}
	input, _ = h.mutator.Havoc(nil, t.data, nil)
	input, err = h.fixups.apply(input)
	return input, t.seed, err
}

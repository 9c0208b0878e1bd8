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
}

func heapStageOf(w *worker) *heapStage {
	return &heapStage{w.clock, w.queue, w.faults, w.runner, w.confirmer, w.editor, w.fixups}
}

func newHeapStage(w *worker) stage {
	if !w.config.Target.ChecksHeap {
		return nil
	}
	return heapStageOf(w)
}

func (h *heapStage) run(t *turn) (err error) {
	for err == nil && h.clock.inBudget() && !h.clock.cancelled() {
		input, parent := h.runner.takeFreshReader(), t.seed
		if input == nil {
			if asChecking(h.runner.executor) != nil {
				break
			}
			input, parent, err = h.next(t, &h.faults.guardedSeeds, true)
		}
		if err == nil {
			err = h.ask(input, origin{op: "heap", parent: parent})
		}
	}
	return err
}

// ask saves an input if the confirmer sees a new bug in it.
func (h *heapStage) ask(input []byte, from origin) error {
	verdict := h.confirmer.probe(input)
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

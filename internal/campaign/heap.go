package campaign

// heapStage replays inputs under the confirmer's guard pages, which see the bad
// reads that the executor's fast allocator cannot: each seed once, and then
// mutants, since a read can go wrong on a path that is already known.
type heapStage struct {
	clock     *clock
	queue     *queue
	faults    *faults
	confirmer *confirmer
	mutator   editor
	fixups    *fixups
}

func newHeapStage(w *worker) stage {
	if !w.config.Target.ChecksHeap {
		return nil
	}
	return &heapStage{w.clock, w.queue, w.faults, w.confirmer, w.editor, w.fixups}
}

func (h *heapStage) run(t *turn) error {
	for h.clock.inBudget() && !h.clock.cancelled() {
		input, parent, err := h.next(t)
		if err != nil {
			return err
		}
		verdict := h.confirmer.ask(input)
		if !verdict.Crashed {
			continue
		}
		if err := h.faults.saveBug(input, origin{op: "heap", parent: parent}, verdict); err != nil {
			return err
		}
	}
	return nil
}

// next returns a seed that has not been checked or, failing that, a mutant of the turn's.
func (h *heapStage) next(t *turn) (input []byte, parent *seed, err error) {
	unchecked := h.faults.claimHeapCheck(h.queue.list())
	if unchecked != nil {
		input, err = h.queue.read(nil, unchecked)
		return input, unchecked, err
	}
	input, _ = h.mutator.Havoc(nil, t.data, nil)
	input, err = h.fixups.apply(input)
	return input, t.seed, err
}

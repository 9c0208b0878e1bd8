package campaign

import "sync/atomic"

// heapStage serves --heap-check. On the checked build it has the confirmer examine the
// inputs that read memory which was never written, or touched a canary. Without that build it replays
// inputs under the confirmer's guard pages, which see the bad reads that the preloaded
// allocator cannot: each seed once, and then mutants, since a read can go wrong on a known path.
type heapStage struct {
	*examiner
	queue   *queue
	runner  *runner
	mutator editor
	fixups  *fixups
}

func heapStageOf(w *worker) *heapStage {
	return &heapStage{examinerOf(w), w.queue, w.runner, w.editor, w.fixups}
}

func newHeapStage(w *worker) stage {
	if !w.config.Target.ChecksHeap {
		return nil
	}
	return heapStageOf(w)
}

func (h *heapStage) run(t *turn) (err error) {
	for err == nil && h.ready() {
		switch readers := h.runner.freshReaders; {
		case h.slowIsDue():
			err = h.finishSlow()
		case len(readers) > 0: // the newest first, since its place is the likeliest to be new
			h.runner.freshReaders = readers[:len(readers)-1]
			err = h.ask(suspect{readers[len(readers)-1], origin{op: "heap", parent: t.seed}, likely})
		case asChecking(h.runner.executor) != nil:
			return h.finishSlow()
		default:
			var s suspect
			if s, err = h.next(t, &h.faults.guardedSeeds, "heap", true); err == nil {
				err = h.ask(s)
			}
		}
	}
	return err
}

func (h *heapStage) Close() error {
	for _, input := range h.runner.freshReaders {
		h.slow = append(h.slow, suspect{input, origin{orig: "suspect"}, likely})
	}
	h.runner.freshReaders = nil
	h.handOver()
	return nil
}

// next returns the first seed that taken has not counted. Failing that, it returns
// a mutant of the turn's if that is allowed, or else one with no parent.
func (h *heapStage) next(t *turn, taken *atomic.Int64, op string, mutants bool) (suspect, error) {
	seeds := h.queue.list()
	for i := taken.Load(); int(i) < len(seeds); i = taken.Load() {
		if taken.CompareAndSwap(i, i+1) {
			input, err := h.queue.read(nil, seeds[i])
			return suspect{input, origin{op: op, parent: seeds[i]}, queued}, err
		}
	}
	if !mutants {
		return suspect{}, nil
	}
	input, _ := h.mutator.Havoc(nil, t.data, nil)
	input, err := h.fixups.apply(input)
	return suspect{input, origin{op: op, parent: t.seed}, sampled}, err
}

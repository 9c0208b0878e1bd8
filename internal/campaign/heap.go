package campaign

import (
	"spotfuzz/internal/store/corpus"
)

// checkHeap replays inputs under the confirmer's guard pages, which see the bad
// reads that the executor's fast allocator cannot: each seed once, and then
// mutants, since a read can go wrong on a path that is already known.
func (w *worker) checkHeap(t *turn) error {
	for w.config.Target.ChecksHeap && w.inBudget() && w.ctx.Err() == nil {
		var next *seed
		w.locked(func() {
			if w.heapChecked < len(w.seeds) {
				next = w.seeds[w.heapChecked]
				w.heapChecked++
			}
		})
		input, from := []byte(nil), origin{op: "heap", parent: t.seed}
		if next == nil {
			input, _ = w.mutator.Havoc(nil, t.data, nil)
			input = input[:min(len(input), w.config.MaxLen)]
		} else {
			var err error
			if input, _, err = corpus.ReadInput(nil, next.path, w.config.MaxLen); err != nil {
				return err
			}
			from.parent = next
		}
		if err := w.checkHeapOf(input, from); err != nil {
			return err
		}
	}
	return nil
}

// checkHeapOf saves one input for each bug: the executor sees no crash on this
// path, so coverage cannot tell whether another is news.
func (w *worker) checkHeapOf(input []byte, from origin) error {
	verdict := w.askConfirmer(input)
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.bugs[verdict.Bug]; known || !verdict.Crashed {
		return nil
	}
	record := &corpus.Record{Kind: corpus.Crash, Signal: int(verdict.Signal), Text: verdict.Bug}
	return w.recordCrash(record, verdict.Signal, from, input)
}

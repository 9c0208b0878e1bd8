package campaign

import "math/rand/v2"

// havoc is the built-in Mutator: a stack of random changes to the input.
type havoc struct{ editor editor }

func (h havoc) Begin(seed, parent []byte) (bool, error) {
	h.editor.Focus(seed, parent)
	return true, nil
}

func (h havoc) Mutate(dst, seed, other []byte) ([]byte, int, error) {
	mutant, stacked := h.editor.Havoc(dst, seed, other)
	return mutant, stacked, nil
}

func newHavocStage(w *worker) stage { return newMutateStage(w, havocStage, havoc{w.editor}) }

// A turn has at most one splice for every spliceShare havoc runs. Havoc also
// copies pieces of another seed, so whole splices need little.
const spliceShare = 6

// spliceStage is havoc on the head of the seed joined to the tail of another.
type spliceStage struct {
	clock   *clock
	queue   *queue
	batch   *batch
	mutator editor
	rng     *rand.Rand
	*spare
}

func newSpliceStage(w *worker) stage {
	return &spliceStage{clock: w.clock, queue: w.queue, batch: w.batch, mutator: w.editor, rng: w.rng, spare: &w.batch.spare}
}

func (s *spliceStage) run(t *turn) error {
	const runsEach = 32 // as in AFL
	for left := t.Runs / spliceShare; left > 0 && s.clock.inBudget(); left -= runsEach {
		other, data, err := s.queue.readRandom(s.other, s.rng)
		if err != nil {
			return err
		}
		joined, differ := s.mutator.Splice(s.parent, t.data, data)
		s.other, s.parent = data, joined
		if !differ {
			continue
		}
		from := origin{op: "splice", parent: t.seed, other: other}
		more, err := s.batch.spendOn(t, havoc{s.mutator}, from, joined, data, min(left, runsEach))
		if !more {
			return err
		}
	}
	return nil
}

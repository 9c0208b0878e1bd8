package campaign

import (
	"time"

	"spotfuzz/internal/store/corpus"
)

// stage is one kind of work on a turn.
type stage struct {
	name   string
	budget budget
	// run does the work. A long one returns when w.inBudget no longer holds.
	run func(w *worker, t *turn) error
}

// stages is a turn, in order.
var stages = []stage{
	{"sync", budget{floor: 0.25, bank: 5 * time.Second}, (*worker).takeImports},
	{"profile", budget{floor: 0.02, bank: 150 * time.Millisecond}, (*worker).profileBacklog},
	{"trim", budget{floor: 0.02, bank: 100 * time.Millisecond}, (*worker).trim},
	{"solve", budget{floor: 0.03, ceiling: 0.4, bank: 500 * time.Millisecond}, (*worker).solve},
	{"climb", budget{}, (*worker).climb},
	{"walk", budget{floor: 0.01, ceiling: 0.04, bank: 20 * time.Millisecond}, (*worker).walk},
	{havocStage, budget{}, (*worker).havoc},
	{"splice", budget{floor: 0.02, ceiling: 0.15, bank: 100 * time.Millisecond}, (*worker).splice},
	{"heap", budget{floor: 0.2, bank: 200 * time.Millisecond}, (*worker).checkHeap},
	{"hangs", budget{floor: 0.03, bank: time.Second}, (*worker).checkSuspects},
	{"check", budget{floor: 0.005, bank: 10 * time.Millisecond}, (*worker).spotCheck},
}

// havocStage is the stage against whose yield the others are measured.
const havocStage = "havoc"

// A turn has at most one splice for every spliceShare havoc runs. Havoc also
// copies pieces of another seed, so whole splices need little.
const spliceShare = 6

// walk takes AFL's deterministic steps on a favored seed, from where they last stopped.
func (w *worker) walk(t *turn) error {
	// Trimming would move the bytes under the walk.
	if !t.owner || !t.Favored || !t.seed.Trimmed {
		return nil
	}
	for more := true; more && w.inBudget(); {
		w.batch.reset(batchInputs, t.seed.runTime, w.config.MaxLen)
		from := origin{parent: t.seed}
		for !w.batch.full() {
			before := t.seed.walk
			mutant, op, ok := w.mutator.Step(&t.seed.walk, w.batch.room(), t.data)
			if more = ok; !ok {
				break
			}
			if from.op != "" && op != from.op {
				t.seed.walk = before // a batch's finds share one name
				break
			}
			from.op = op
			w.batch.add(mutant, 0)
		}
		if _, err := w.tryBatch(t, from); err != nil {
			return err
		}
	}
	return nil
}

// focusRuns is how many of a seed's mutants are aimed at what made it new.
const focusRuns = 10_000

// havoc stacks random mutations on the seed.
func (w *worker) havoc(t *turn) (err error) {
	if w.other = w.other[:0]; t.seed.parent != nil && t.earlierRuns < focusRuns {
		if w.other, _, err = corpus.ReadInput(w.other, t.seed.parent.path, w.config.MaxLen); err != nil {
			return err
		}
	}
	w.mutator.Focus(t.data, w.other)
	for left := t.Runs; left > 0; left -= len(w.batch.inputs) {
		if _, err := w.pickOther(); err != nil {
			return err
		}
		if goOn, err := w.havocBatch(t, origin{op: "havoc", parent: t.seed}, t.data, left); !goOn {
			t.Runs = 0
			return err
		}
	}
	return nil
}

// splice is havoc on the head of the seed joined to the tail of another.
func (w *worker) splice(t *turn) error {
	const runsEach = 32 // as in AFL
	for left := t.Runs / spliceShare; left > 0 && w.inBudget(); left -= runsEach {
		other, err := w.pickOther()
		if err != nil {
			return err
		}
		blend, ok := w.mutator.Splice(w.blend, t.data, w.other)
		if !ok {
			continue
		}
		w.blend = blend
		if goOn, err := w.havocBatch(t, origin{op: "splice", parent: t.seed, other: other}, blend, min(left, runsEach)); !goOn {
			return err
		}
	}
	return nil
}

func (w *worker) havocBatch(t *turn, from origin, base []byte, most int) (goOn bool, err error) {
	w.batch.reset(most, t.seed.runTime, w.config.MaxLen)
	for !w.batch.full() {
		w.batch.add(w.mutator.Havoc(w.batch.room(), base, w.other))
	}
	from.stacked = w.batch.stacked
	return w.tryBatch(t, from)
}

// pickOther reads a random seed into w.other.
func (w *worker) pickOther() (other *seed, err error) {
	w.locked(func() { other = w.seeds[w.rng.IntN(len(w.seeds))] })
	w.other, _, err = corpus.ReadInput(w.other, other.path, w.config.MaxLen)
	return other, err
}

// tryBatch tries the batch on the turn's account, and reports whether the schedule wants the turn to go on.
func (w *worker) tryBatch(t *turn, from origin) (goOn bool, err error) {
	results, err := w.try(from, w.batch.inputs)
	if err != nil {
		return false, err
	}
	var spent time.Duration
	for i := range results {
		spent += results[i].Duration
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	t.seed.Runs += uint64(len(results))
	t.seed.Spent += spent
	return w.queue.Observe(t.Seed, results), nil
}

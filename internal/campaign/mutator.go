package campaign

import "math/rand/v2"

// Mutator makes mutants of a seed. Built-in, learned and external ones all take
// this form. Each worker has its own, and closes one that is an io.Closer.
type Mutator interface {
	// Begin comes before the mutants of each turn, and reports whether there will be
	// any. While the seed is young, parent is the input that it was made from; it is
	// otherwise empty. Both keep their bytes until the last Mutate of the turn.
	Begin(seed, parent []byte) (bool, error)
	// Mutate writes a mutant of seed over dst, and says how many changes it stacked.
	// It may borrow from other, a second seed. A nil mutant ends the turn's mutants.
	Mutate(dst, seed, other []byte) (mutant []byte, stacked int, err error)
}

// Fixer mends a mutant before it runs, as by correcting a checksum. What it returns
// is what is run and saved. Each worker has its own, and closes one that is an io.Closer.
type Fixer interface {
	// Fix may change and grow mutant in place. It must not keep the memory that it returns.
	Fix(mutant []byte) ([]byte, error)
}

// fixups is the step between every mutation and its run.
type fixups struct {
	fields Fixer   // mends the learned fields; nil if that is off
	fixers []Fixer // come after it, in order
	maxLen int
}

// apply passes a mutant through each fixer, and cuts it to the longest input allowed.
func (f *fixups) apply(mutant []byte) (_ []byte, err error) {
	if f.fields != nil {
		mutant, err = f.fields.Fix(mutant)
	}
	if err != nil {
		return nil, err
	}
	return f.finish(mutant)
}

// finish is apply for a mutant whose maker has mended its fields.
func (f *fixups) finish(mutant []byte) (_ []byte, err error) {
	for _, fixer := range f.fixers {
		mutant, err = fixer.Fix(mutant)
		if err != nil {
			return nil, err
		}
	}
	return mutant[:min(len(mutant), f.maxLen)], nil
}

// youngRuns is how many of a seed's mutants are aimed at what made it new.
const youngRuns = 10_000

// mutateStage runs a Mutator's mutants, until the turn's energy or the stage's time is used up.
type mutateStage struct {
	op      string // names its finds
	mutator Mutator
	clock   *clock
	queue   *queue
	batch   *batch
	rng     *rand.Rand
	*spare
}

// newMutateStage makes a stage of any Mutator.
func newMutateStage(w *worker, op string, m Mutator) stage {
	return &mutateStage{op: op, mutator: m, clock: w.clock, queue: w.queue, batch: w.batch, rng: w.rng, spare: &w.batch.spare}
}

func (m *mutateStage) run(t *turn) (err error) {
	m.parent = m.parent[:0]
	if t.seed.parent != nil && t.earlierRuns < youngRuns {
		m.parent, err = m.queue.read(m.parent, t.seed.parent)
		if err != nil {
			return err
		}
	}
	more, err := m.mutator.Begin(t.data, m.parent)
	for left := t.Runs; more && err == nil && left > 0 && m.clock.inBudget(); left -= len(m.batch.inputs) {
		_, m.other, err = m.queue.readRandom(m.other, m.rng)
		if err == nil {
			more, err = m.batch.spendOn(t, m.mutator, origin{op: m.op, parent: t.seed}, t.data, m.other, left)
		}
	}
	return err
}

func (m *mutateStage) Close() error { return closeAll(m.mutator) }

// spendOn runs one batch of at most most mutants of base, and reports whether there
// may be another. When the schedule ends the turn, it leaves later stages no runs.
func (b *batch) spendOn(t *turn, m Mutator, from origin, base, other []byte, most int) (more bool, err error) {
	b.reset(most, t.seed.runTime)
	_, cools := m.(havoc) // others may count on every mutant being run
	cools = cools && b.hot != nil
	for !b.full() {
		mutant, stacked, err := m.Mutate(b.room(), base, other)
		if err != nil {
			return false, err
		}
		if mutant == nil {
			break
		}
		if cools && !b.hot.Admit(base, mutant, b.rng.Float32()) {
			continue
		}
		if err := b.addMutant(mutant, stacked); err != nil {
			return false, err
		}
	}
	from.stacked = b.stacked
	goOn, err := b.spend(from)
	if cools && err == nil {
		b.hot.Observe(b.results, t.seed.runTime)
	}
	if !goOn {
		t.Runs = 0
	}
	return goOn && b.full(), err
}

package stages

import (
	"math/rand/v2"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/input"
)

// Mutator makes mutants of the bytes of one part. Each worker has its own.
type Mutator interface {
	// Begin comes before the mutants of a part, and reports whether there will be any.
	// The seed keeps its bytes until the last of them.
	Begin(seed []byte) bool
	// Mutate writes a mutant of seed over dst, and says how many changes it stacked.
	Mutate(dst, seed []byte) (mutant []byte, stacked int)
}

// breeder runs random mutants, until the turn's energy or the stage's time is used up.
type breeder struct {
	clock  *ledger.Clock
	batch  *batch
	reader *reader
	editor *mutate.Editor
	rng    *rand.Rand
	mends  bool
}

// anyMending leaves some sizes wrong, since that is where parsers have bugs.
func anyMending(rng *rand.Rand) shape.Mending {
	return [...]shape.Mending{shape.SumsOnly, shape.Follow, shape.Follow, shape.Follow, shape.Refit, shape.Refit, shape.Refit, shape.Refit}[rng.IntN(8)]
}

// focus suits the editor to a seed, and has it mend the fields that are known of that. The parent may be empty.
func (b *breeder) focus(s *subject, parent input.Input) {
	var mend mutate.Mender
	if views := s.views; b.mends && s.fields() > 0 {
		mend = func(part int, changed []byte) []byte {
			if part >= len(views) { // a splice has brought it
				return changed
			}
			return views[part].Mend(changed, anyMending(b.rng))
		}
	}
	b.editor.Focus(s.in, parent, s.kept, mend)
	b.editor.Unread = s.unread
}

// focusTurn is focus for a turn's seed, on what made that new.
func (b *breeder) focusTurn(t *turn) error {
	parent, err := b.reader.parentOf(t)
	b.focus(&t.subject, parent)
	return err
}

// sampler returns a source of single mutants, which lie outside the batch.
func (b *breeder) sampler(s *subject) func() input.Input {
	return func() input.Input {
		b.focus(s, input.Input{})
		mutant, _ := b.editor.Havoc(new(input.Arena), s.in, input.Input{})
		return b.cut(mutant)
	}
}

// sampling makes a stage of a check that may want mutants of the turn's seed.
func (b *breeder) sampling(check func(*finds.Seed, func() input.Input) error) stage {
	return func(t *turn) error { return check(t.seed, b.sampler(&t.subject)) }
}

func (b *breeder) cut(in input.Input) input.Input {
	return b.batch.queue.Form.Cut(in, b.batch.queue.MaxLen)
}

// havoc stacks random changes.
func (b *breeder) havoc(t *turn) error {
	err := b.focusTurn(t)
	for left, more := t.Runs, true; more && err == nil && left > 0 && b.clock.InBudget(); left -= b.batch.cost() {
		const runsEach = 128 // of a second seed
		for b.batch.reset(left, t.seed.RunTime); !b.batch.full(); {
			_, other, err := b.reader.random(b.rng)
			if err != nil {
				return err
			}
			b.stack(t.in, other, runsEach)
		}
		more, err = b.batch.spendOn(t, finds.Origin{Op: ledger.HavocName})
	}
	return err
}

// stack adds to the batch at most most of havoc's mutants of base.
func (b *breeder) stack(base, other input.Input, most int) {
	for ; most > 0 && !b.batch.full(); most-- {
		b.batch.add(b.editor.Havoc(&b.batch.arena, base, other))
	}
}

// splice is havoc on the head of the seed joined to the tail of another.
func (b *breeder) splice(t *turn) error {
	// A turn has at most one splice for every share havoc runs. Havoc also
	// copies pieces of another seed, so whole splices need little.
	const share = 6
	runsEach := max(32, t.Runs/share/2) // AFL's, or more where a turn is long because runs are quick
	if err := b.focusTurn(t); err != nil {
		return err
	}
	for left := t.Runs / share; left > 0 && b.clock.InBudget(); left -= runsEach {
		second, other, err := b.reader.random(b.rng)
		if err != nil {
			return err
		}
		joined, differ := b.editor.Splice(new(input.Arena), t.in, other)
		if !differ {
			continue
		}
		b.batch.reset(min(left, runsEach), t.seed.RunTime)
		b.stack(joined, other, runsEach)
		if more, err := b.batch.spendOn(t, finds.Origin{Op: finds.SpliceName, Other: second}); !more {
			return err
		}
	}
	return nil
}

// byPart makes a stage of a Mutator, which gets one part for each batch. Observe, if set, learns from the mutants' results.
func (b *breeder) byPart(op string, m Mutator, observe observer) stage {
	return b.byEachPart(op, func(input.Part) (Mutator, observer) { return m, observe })
}

type observer func(mutants [][]byte, results []exec.Result)

// byEachPart is byPart with a choice of Mutator.
func (b *breeder) byEachPart(op string, choose func(input.Part) (Mutator, observer)) stage {
	var mutants [][]byte
	return func(t *turn) error {
		err := b.focusTurn(t)
		// The batch is small at first, since it shows whether the seed is accepted.
		for left, most, begun, more := t.Runs, 16, -1, true; more && err == nil && left > 0 && b.clock.InBudget(); left, most = left-b.batch.cost(), max(64, t.Runs/5) {
			part := b.editor.Pick(t.in)
			data, a := t.in.Parts[part].Data, &b.batch.arena
			m, observe := choose(t.in.Parts[part])
			if part != begun && !m.Begin(data) {
				break
			}
			b.batch.reset(min(left, most), t.seed.RunTime)
			for begun, mutants = part, mutants[:0]; !b.batch.full(); {
				mutant, stacked := m.Mutate(a.Room(), data)
				mutant = b.editor.Finish(a, t.in, part, mutant)
				mutants = append(mutants, mutant)
				b.batch.add(b.editor.Place(a, t.in, part, mutant), stacked)
			}
			if more, err = b.batch.spendOn(t, finds.Origin{Op: op}); observe != nil {
				observe(mutants, b.batch.results)
			}
		}
		return err
	}
}

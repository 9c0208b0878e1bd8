package stages

import (
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// walk takes AFL's deterministic steps on a favored seed, from where they last stopped.
func (b *breeder) walk(t *turn) error {
	// Trimming would move the bytes under the walk.
	if !t.owns() || !t.Favored || !t.Trimmed {
		return nil
	}
	for b.focus(&t.subject, input.Input{}); b.clock.InBudget(); {
		op := b.fillSteps(t)
		if op == "" {
			return nil
		}
		if _, err := b.batch.spend(finds.Origin{Op: op, Parent: t.seed}); err != nil {
			return err
		}
	}
	return nil
}

// fillSteps puts the next steps in the batch. They are all of one kind, whose name it
// returns, since a batch's finds share one name. At the end of the walk that is empty.
func (b *breeder) fillSteps(t *turn) (op string) {
	for b.batch.reset(batchInputs, t.seed.RunTime); !b.batch.full(); {
		before := t.seed.Walk
		mutant, kind, ok := b.editor.Step(&t.seed.Walk, &b.batch.arena, t.in)
		if !ok {
			break
		}
		if op != "" && kind != op {
			t.seed.Walk = before
			break
		}
		op = kind
		b.batch.add(mutant, 0)
	}
	return op
}

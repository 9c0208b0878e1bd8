package campaign

import (
	"spotfuzz/internal/campaign/grammar"
	"spotfuzz/internal/campaign/syntax"
)

func newGrammarStage(w *worker) stage {
	if w.config.Grammar == nil {
		return nil
	}
	return newMutateStage(w, "grammar", grammar.NewMutator(w.config.Grammar, w.rng.Uint64(), w.config.MaxLen))
}

// textStage mutates text by the structure that it learns from its own mutants' results.
type textStage struct {
	mutator *syntax.Mutator
	clock   *clock
	batch   *batch
}

func newTextStage(w *worker) stage {
	if w.config.Target.Messages {
		return nil
	}
	return &textStage{syntax.New(w.rng.Uint64(), w.mutator.Token), w.clock, w.batch}
}

func (s *textStage) run(t *turn) error {
	more, err := s.mutator.Begin(t.data, nil)
	// The batch is small at first, since it shows whether the seed is accepted.
	for left, most := t.Runs, 16; more && err == nil && left > 0 && s.clock.inBudget(); left, most = left-len(s.batch.inputs), 64 {
		more, err = s.batch.spendOn(t, s.mutator, origin{op: "text", parent: t.seed}, t.data, nil, min(left, most))
		s.mutator.Observe(s.batch.inputs, s.batch.results)
	}
	return err
}

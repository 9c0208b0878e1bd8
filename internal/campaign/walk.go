package campaign

// walkStage takes AFL's deterministic steps on a favored seed, from where they last stopped.
type walkStage struct {
	clock   *clock
	batch   *batch
	mutator editor
}

func newWalkStage(w *worker) stage { return &walkStage{w.clock, w.batch, w.editor} }

func (s *walkStage) run(t *turn) error {
	// Trimming would move the bytes under the walk.
	if !t.owner || !t.Favored || !t.trimmed {
		return nil
	}
	for s.clock.inBudget() {
		op, err := s.fill(t)
		if err != nil || op == "" {
			return err
		}
		if _, err := s.batch.spend(origin{op: op, parent: t.seed}); err != nil {
			return err
		}
	}
	return nil
}

// fill puts the next steps in the batch. They are all of one kind, whose name it
// returns, since a batch's finds share one name. At the end of the walk that is empty.
func (s *walkStage) fill(t *turn) (op string, err error) {
	s.batch.reset(batchInputs, t.seed.runTime)
	for !s.batch.full() && err == nil {
		before := t.seed.walk
		mutant, kind, ok := s.mutator.Step(&t.seed.walk, s.batch.room(), t.data)
		if !ok {
			break
		}
		if op != "" && kind != op {
			t.seed.walk = before
			break
		}
		op, err = kind, s.batch.addMutant(mutant, 0)
	}
	return op, err
}

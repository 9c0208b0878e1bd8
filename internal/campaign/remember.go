package campaign

import (
	"time"

	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/store/corpus"
)

// lessons is what one worker has learned of the program and, in the first worker's, of each seed.
type lessons struct {
	Solver solve.Memory
	Tokens [][]byte
	Seeds  map[int]knowledge // by id
}

// rememberStage saves the lessons from time to time and at the end, and recalls
// them in its first turn. Without them a resumed campaign would work it all out again.
type rememberStage struct {
	file    corpus.Lessons
	queue   *queue
	solver  *solve.Solver
	mutator *mutate.Mutator
	saved   time.Time // zero until the first turn
}

func newRememberStage(w *worker) stage {
	file := corpus.Lessons{Instance: w.config.Instance, Target: w.config.Target.Identity, Worker: w.runner.index}
	return &rememberStage{file: file, queue: w.queue, solver: w.solver, mutator: w.mutator}
}

func (s *rememberStage) run(t *turn) error {
	if s.saved.IsZero() {
		s.recall()
		t.recall()
		s.saved = time.Now()
	}
	if time.Since(s.saved) < effortEvery*time.Second {
		return nil
	}
	return s.save()
}

func (s *rememberStage) recall() {
	var own, first lessons
	firstFile := s.file
	firstFile.Worker = 0
	if !firstFile.Load(&first) {
		return
	}
	if s.file.Worker == 0 || !s.file.Load(&own) {
		own = first
	}
	s.solver.Recall(own.Solver)
	for _, token := range own.Tokens {
		s.mutator.Learn(token)
	}
	for _, seed := range s.queue.list() {
		if known, ok := first.Seeds[seed.id]; ok {
			seed.known.CompareAndSwap(nil, &known)
		}
	}
}

func (s *rememberStage) save() error {
	l := lessons{Solver: s.solver.Memory(), Tokens: s.mutator.Learned(), Seeds: map[int]knowledge{}}
	for _, seed := range s.queue.list() {
		if known := seed.known.Load(); known != nil && s.file.Worker == 0 {
			l.Seeds[seed.id] = *known
		}
	}
	s.saved = time.Now()
	return s.file.Save(l)
}

func (s *rememberStage) Close() error {
	if s.saved.IsZero() {
		return nil
	}
	return s.save()
}

// recall gives a turn what is known of its seed.
func (t *turn) recall() {
	if known := t.seed.known.Load(); known != nil {
		t.known = *known
	}
	t.view = t.viewOf(t.seed, t.data)
}

package stages

import (
	"time"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/store/corpus"
)

// lessons is what one worker has learned of the program and, in the first worker's, of each seed.
type lessons struct {
	Solver solve.Memory
	Tokens [][]byte
	Seeds  map[int]finds.Knowledge // by id
	// Settings is nil unless options or variables are varied.
	Settings *settingsLessons
}

// rememberEvery is how often the lessons are saved.
const rememberEvery = 30 * time.Second

// rememberStage saves the lessons from time to time and at the end, and recalls
// them in its first turn. Without them a resumed campaign would work it all out again.
type rememberStage struct {
	file     corpus.Lessons
	reader   *reader
	solver   *solve.Solver
	mutator  *mutate.Mutator
	settings *settingsLessons
	saved    time.Time // zero until the first turn
}

func (s *rememberStage) run(t *turn) error {
	if s.saved.IsZero() {
		s.recall()
		t.recall(s.reader)
		s.saved = time.Now()
	}
	if time.Since(s.saved) < rememberEvery {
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
	if s.settings != nil && own.Settings != nil {
		s.settings.recall(own.Settings)
	}
	for _, token := range own.Tokens {
		s.mutator.Learn(token)
	}
	for _, seed := range s.reader.queue.List() {
		if known, ok := first.Seeds[seed.ID]; ok {
			seed.Known.CompareAndSwap(nil, &known)
		}
	}
}

func (s *rememberStage) save() error {
	l := lessons{Solver: s.solver.Memory(), Tokens: s.mutator.Learned(), Seeds: map[int]finds.Knowledge{}, Settings: s.settings}
	for _, seed := range s.reader.queue.List() {
		if known := seed.Known.Load(); known != nil && s.file.Worker == 0 {
			l.Seeds[seed.ID] = *known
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

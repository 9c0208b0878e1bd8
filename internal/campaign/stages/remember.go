package stages

import (
	"hash/crc32"
	"os"
	"time"

	"spotfuzz/internal/campaign/codec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/store/corpus"
)

// lessons is what one worker has learned of the program and, in the first worker's, of each seed.
type lessons struct {
	Solver solve.Memory
	Tokens [][]byte
	Seeds  map[int]lesson // by id
}

// lesson is a seed's knowledge as it is stored.
type lesson struct {
	Shapes  map[uint32]*shape.Shape
	Done    finds.Steps
	Studied bool
	// Earlier releases had one shape for the whole file, whose CRC-32 is Checksum.
	Shape    *shape.Shape
	Checksum uint32
}

// shapes converts what an earlier release stored. For a list, that had a span of the file for each message.
func (l lesson) shapes(path string) map[uint32]*shape.Shape {
	if l.Shape == nil {
		return l.Shapes
	}
	if len(l.Shape.Encoded) == 0 || l.Shape.Encoded[0].Codec.Kind != codec.Message {
		return map[uint32]*shape.Shape{l.Checksum: l.Shape}
	}
	shapes := map[uint32]*shape.Shape{}
	stored, _ := os.ReadFile(path) // without it, the seed's turn will say why
	valid := crc32.ChecksumIEEE(stored) == l.Checksum
	for _, e := range l.Shape.Encoded {
		if valid && e.Inner != nil && 0 <= e.Span.From && e.Span.From <= e.Span.To && e.Span.To <= len(stored) {
			shapes[crc32.ChecksumIEEE(stored[e.Span.From:e.Span.To])] = e.Inner
		}
	}
	return shapes
}

// rememberEvery is how often the lessons are saved.
const rememberEvery = 30 * time.Second

// rememberStage saves the lessons from time to time and at the end, and recalls
// them in its first turn. Without them a resumed campaign would work it all out again.
type rememberStage struct {
	file    corpus.Lessons
	reader  *reader
	solver  *solve.Solver
	mutator *mutate.Mutator
	saved   time.Time // zero until the first turn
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
	for _, token := range own.Tokens {
		s.mutator.Learn(token)
	}
	for _, seed := range s.reader.queue.List() {
		if l, ok := first.Seeds[seed.ID]; ok {
			seed.Known.CompareAndSwap(nil, &finds.Knowledge{Shapes: l.shapes(seed.Path), Done: l.Done, Studied: l.Studied})
		}
	}
}

func (s *rememberStage) save() error {
	l := lessons{Solver: s.solver.Memory(), Tokens: s.mutator.Learned(), Seeds: map[int]lesson{}}
	for _, seed := range s.reader.queue.List() {
		if known := seed.Known.Load(); known != nil && s.file.Worker == 0 {
			l.Seeds[seed.ID] = lesson{Shapes: known.Shapes, Done: known.Done, Studied: known.Studied}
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

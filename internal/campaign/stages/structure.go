package stages

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
)

// shaper makes mended mutants of one site of a seed.
type shaper struct {
	reader  *reader
	bytes   *mutate.Mutator
	records *shape.Mutator
	rng     *rand.Rand

	site
	hasRecords bool
	other      *shape.View // the like view of a second seed
}

// contentHavoc suits havoc to each content in turn, since one record holds text and the next numbers.
type contentHavoc struct{ *mutate.Mutator }

func (c contentHavoc) Havoc(dst, src, other []byte) []byte {
	c.Focus(src, nil)
	mutant, _ := c.Mutator.Havoc(dst, src, other)
	return mutant
}

func (s *shaper) havoc(dst []byte) []byte {
	mutant, _ := s.bytes.Havoc(dst, s.view.Data, s.other.Data)
	return s.view.Mend(mutant, anyMending(s.rng))
}

// pick begins on one of the seed's sites that suit, and reports whether any does.
func (s *shaper) pick(t *turn, suits func(site) bool) (bool, error) {
	sites := slices.DeleteFunc(t.sites(), func(at site) bool { return !suits(at) })
	if len(sites) == 0 {
		return false, nil
	}
	second, other, err := s.reader.random(s.rng)
	if err != nil {
		return false, err
	}
	s.site = sites[s.rng.IntN(len(sites))]
	s.other, s.hasRecords = s.reader.open(second, other).like(s.site), s.records.Begin(s.view)
	if s.hasRecords && s.other.Shape.Has(shape.Size) {
		s.records.Borrow(s.other)
	}
	var before []byte
	parent, err := s.reader.parentOf(t)
	if len(parent.Parts) > 0 {
		before = s.reader.open(t.seed.Parent, parent).like(s.site).Data
	}
	s.bytes.Focus(s.view.Data, before)
	return true, err
}

const unpackStageName = "unpack"

// shapeStage runs the shaper's mutants.
type shapeStage struct {
	op     string
	suits  func(site) bool
	mutate func(dst []byte) []byte
	shaper *shaper
	clock  *ledger.Clock
	batch  *batch
}

func (s *shapeStage) run(t *turn) error {
	// Havoc takes a new second seed about as often as runsEach. The first few runs show whether the program reads the part at all.
	const runsEach, firstRuns = 128, 12
	for left := t.Runs; left > 0 && len(t.known.Shapes) > 0 && s.clock.InBudget(); {
		found, err := s.shaper.pick(t, s.suits)
		if !found || err != nil {
			return err
		}
		varied, err := s.try(t, min(left, firstRuns))
		left -= firstRuns
		if varied && err == nil && left > 0 {
			_, err = s.try(t, min(left, runsEach))
		}
		if err != nil {
			return err
		}
		left -= runsEach
	}
	return nil
}

// try runs mutants while there is time, and reports whether they took more than one path.
func (s *shapeStage) try(t *turn, runs int) (varied bool, err error) {
	var first uint64
	for left := runs; left > 0 && s.clock.InBudget(); left -= len(s.batch.inputs) {
		s.batch.reset(left, t.seed.RunTime)
		for !s.batch.full() {
			a := &s.batch.arena
			s.batch.add(a.With(t.in, s.shaper.part, a.Keep(s.shaper.view.Pack(s.mutate(a.Room())))), 0)
		}
		results, err := s.batch.try(finds.Origin{Op: s.op, Parent: t.seed})
		if err != nil {
			return false, err
		}
		for _, r := range results {
			first = cmp.Or(first, r.Path)
			varied = varied || r.Path != first || r.Path == 0
		}
	}
	return varied, nil
}

// checksumStage runs mutants with checksums that only the program can compute. Each costs a log as well as a run.
type checksumStage struct {
	shaper *shaper
	solver *solve.Solver
	lab    *lab
	clock  *ledger.Clock
	mutant []byte
}

func (s *checksumStage) run(t *turn) error {
	if !s.solver.KnowsSums() {
		return nil
	}
	if found, err := s.shaper.pick(t, func(at site) bool { return len(at.view.Data) > 0 }); !found || err != nil {
		return err
	}
	target, needed, err := s.solver.Repairing(s.lab.on(&t.subject, s.shaper.site), s.shaper.view.Data)
	withRecords := s.shaper.hasRecords && s.shaper.rng.IntN(2) == 0
	for n := 0; needed && err == nil && n < t.Runs && s.clock.InBudget(); n++ {
		if withRecords {
			s.mutant = s.shaper.records.Mutate(s.mutant)
		} else {
			s.mutant = s.shaper.havoc(s.mutant)
		}
		_, err = target.Try("checksum", [][]byte{s.mutant})
	}
	return unlessCutShort(err)
}

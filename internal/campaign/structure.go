package campaign

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
)

// mender is the first fix-up: it mends the fields that have been learned of the turn's seed.
type mender struct {
	turn *turn
	rng  *rand.Rand
}

func (m *mender) Fix(mutant []byte) ([]byte, error) {
	if m.turn == nil || len(m.turn.view.Shape.Fields) == 0 {
		return mutant, nil
	}
	return m.turn.view.Mend(mutant, anyMending(m.rng)), nil
}

// anyMending leaves some sizes wrong, since that is where parsers have bugs.
func anyMending(rng *rand.Rand) shape.Mending {
	return [...]shape.Mending{shape.SumsOnly, shape.Follow, shape.Follow, shape.Follow, shape.Refit, shape.Refit, shape.Refit, shape.Refit}[rng.IntN(8)]
}

// shaper makes mended mutants of one view of a seed.
type shaper struct {
	queue   *queue
	bytes   *mutate.Mutator
	records *shape.Mutator
	rng     *rand.Rand

	view       *shape.View
	hasRecords bool
	other      *shape.View // the like view of a second seed
	memory     *spare
}

func newShaper(w *worker) *shaper {
	return &shaper{queue: w.queue, bytes: w.mutator, records: shape.NewMutator(contentHavoc{w.mutator}, w.rng), rng: w.rng, memory: &w.batch.spare}
}

// contentHavoc suits havoc to each content in turn, since one record holds text and the next numbers.
type contentHavoc struct{ *mutate.Mutator }

func (c contentHavoc) Havoc(dst, src, other []byte) []byte {
	c.Focus(src, nil)
	mutant, _ := c.Mutator.Havoc(dst, src, other)
	return mutant
}

// begin sets the view, which is the nth from the end of the seed's. Like views of relatives mostly have the same n.
func (s *shaper) begin(t *turn, view *shape.View, n int) error {
	like := func(seed *seed, data []byte) *shape.View {
		whole := t.viewOf(seed, data)
		if view == t.view {
			return whole
		}
		all := whole.All()
		return all[max(len(all)-1-n, 0)]
	}
	other, data, err := s.queue.readRandom(s.memory.other, s.rng)
	if err != nil {
		return err
	}
	s.view, s.memory.other, s.other = view, data, like(other, data)
	s.hasRecords = s.records.Begin(view)
	if s.hasRecords && s.other.Shape.Has(shape.Size) {
		s.records.Borrow(s.other)
	}
	var parent []byte
	if t.seed.parent != nil && t.earlierRuns < youngRuns {
		s.memory.parent, err = s.queue.read(s.memory.parent, t.seed.parent)
		parent = like(t.seed.parent, s.memory.parent).Data
	}
	s.bytes.Focus(view.Data, parent)
	return err
}

func (s *shaper) havoc(dst []byte) []byte {
	mutant, _ := s.bytes.Havoc(dst, s.view.Data, s.other.Data)
	return s.view.Mend(mutant, anyMending(s.rng))
}

// pick begins on one of the seed's views that suit, and reports whether any does.
func (s *shaper) pick(t *turn, suits func(*shape.View) bool) (bool, error) {
	all := t.view.All()
	slices.Reverse(all)
	for _, n := range s.rng.Perm(len(all)) {
		if suits(all[n]) {
			return true, s.begin(t, all[n], n)
		}
	}
	return false, nil
}

const unpackStageName = "unpack"

// shapeStage runs the shaper's mutants.
type shapeStage struct {
	op     string
	suits  func(t *turn, view *shape.View) bool
	mutate func(dst []byte) []byte
	shaper *shaper
	clock  *clock
	batch  *batch
}

// newRecordStage resizes, repeats, deletes and exchanges the parts that have sizes.
func newRecordStage(w *worker) stage {
	s, inner := newShaper(w), !switchedOff(unpackStageName)
	suits := func(t *turn, view *shape.View) bool { return view.Shape.Has(shape.Size) && (inner || view == t.view) }
	return &shapeStage{"records", suits, s.records.Mutate, s, w.clock, w.batch}
}

// newUnpackStage is havoc on the plain bytes of an encoded span.
func newUnpackStage(w *worker) stage {
	s := newShaper(w)
	return &shapeStage{unpackStageName, func(t *turn, view *shape.View) bool { return view != t.view }, s.havoc, s, w.clock, w.batch}
}

func (s *shapeStage) run(t *turn) error {
	// Havoc takes a new second seed about as often as runsEach. The first few runs show whether the program reads the part at all.
	const runsEach, firstRuns = 128, 12
	for left := t.Runs; left > 0 && !t.view.Shape.Empty() && s.clock.inBudget(); {
		found, err := s.shaper.pick(t, func(view *shape.View) bool { return s.suits(t, view) })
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
	for left := runs; left > 0 && s.clock.inBudget(); left -= len(s.batch.inputs) {
		s.batch.reset(left, t.seed.runTime)
		for !s.batch.full() {
			mutant, err := s.batch.fixups.finish(s.shaper.view.Pack(s.mutate(s.batch.room())))
			if err != nil {
				return false, err
			}
			s.batch.add(mutant, 0)
		}
		results, err := s.batch.try(origin{op: s.op, parent: t.seed})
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
	clock  *clock
	lists  bool // inputs are lists of messages
	mutant []byte
}

func newChecksumStage(w *worker) stage {
	if !w.logger.works() {
		return nil
	}
	s := &checksumStage{shaper: newShaper(w), solver: w.solver, lab: newLab(w, solveOverdraft), clock: w.clock, lists: w.config.Target.Messages}
	s.lab.mended = true
	return s
}

func (s *checksumStage) run(t *turn) error {
	if !s.solver.KnowsSums() {
		return nil
	}
	if _, err := s.shaper.pick(t, func(*shape.View) bool { return true }); err != nil {
		return err
	}
	target, seed := solve.Target(s.lab.on(t.seed, s.shaper.view)), s.shaper.view.Data
	if s.lists && s.shaper.view == t.view {
		target, seed = flatten(target, seed)
		s.shaper.view = t.tools.Open(seed, nil)
	}
	target, needed, err := s.solver.Repairing(target, seed)
	withRecords := s.shaper.hasRecords && s.shaper.rng.IntN(2) == 0
	for n := 0; needed && err == nil && n < t.Runs && s.clock.inBudget(); n++ {
		if withRecords {
			s.mutant = s.shaper.records.Mutate(s.mutant)
		} else {
			s.mutant = s.shaper.havoc(s.mutant)
		}
		_, err = target.Try("checksum", [][]byte{s.mutant})
	}
	return unlessCutShort(err)
}

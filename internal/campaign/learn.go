package campaign

import (
	"hash/crc32"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
)

// steps is a set of the things that are done once to a seed. The values are stored.
type steps uint8

const (
	solved steps = 1 << iota
	inverted
	learned
)

// knowledge is what has been worked out about one seed. A stored one is never changed.
type knowledge struct {
	Shape *shape.Shape
	// Checksum is the CRC-32 of the bytes that have that shape. Trimming changes them.
	Checksum uint32
	Done     steps
	// Studied is set if the shape was learned from this seed or an ancestor.
	Studied bool
}

// setShape gives a turn the shape of its bytes, and keeps that for the seed's later turns and its mutants.
func (t *turn) setShape(s *shape.Shape) {
	t.view = t.tools.Open(t.data, s)
	t.known.Shape, t.known.Checksum = nil, 0
	if !s.Empty() {
		t.known.Shape, t.known.Checksum = s, crc32.ChecksumIEEE(t.data)
	}
	t.markDone(0)
}

func (t *turn) markDone(step steps) {
	t.known.Done |= step
	if t.owner {
		known := t.known
		if stored := t.seed.known.Load(); stored != nil {
			known.Done |= stored.Done & inverted // which is done outside the seed's turns
		}
		t.seed.known.Store(&known)
	}
}

// viewOf opens a seed's bytes with the shape that is known for them, if any.
func (t *turn) viewOf(s *seed, data []byte) *shape.View {
	known := s.known.Load()
	if known == nil || known.Shape == nil || known.Checksum != crc32.ChecksumIEEE(data) {
		return t.tools.Open(data, nil)
	}
	return t.tools.Open(data, known.Shape)
}

// inheritStage gives a seed an ancestor's shape, as far as that still holds. It makes no runs.
type inheritStage struct {
	queue *queue
	*spare
}

func newInheritStage(w *worker) stage { return &inheritStage{w.queue, &w.batch.spare} }

func (s *inheritStage) run(t *turn) error {
	before := t.seed.known.Load()
	err := s.inherit(t, t.seed, t.data)
	if t.seed.known.Load() != before {
		t.recall()
	}
	return err
}

// inherit gives a seed, whose bytes are data, the shape of its nearest ancestor that has one from
// a study. That may come long after the seed's first turn, since nothing is studied during the opening.
func (s *inheritStage) inherit(t *turn, heir *seed, data []byte) (err error) {
	own := heir.known.Load()
	if own != nil && own.Studied {
		return nil
	}
	for from := heir.parent; from != nil; from = from.parent {
		studied := from.known.Load()
		if studied == nil || !studied.Studied {
			continue
		}
		known := knowledge{Studied: true}
		if studied.Shape != nil {
			if s.parent, err = s.queue.read(s.parent, from); err != nil {
				return err
			}
			if inherited := t.viewOf(from, s.parent).Inherit(data); !inherited.Empty() {
				known.Shape, known.Checksum = inherited, crc32.ChecksumIEEE(data)
			}
		}
		// What was solved without the fields is worth solving again with them.
		if own != nil && known.Shape == nil {
			known.Done = own.Done
		}
		heir.known.CompareAndSwap(own, &known)
		return nil
	}
	if heir.parent != nil {
		heir.known.CompareAndSwap(nil, new(knowledge))
	}
	return nil
}

// learnOverdraft is longer than the solver's, since all of a seed's descendants gain from the work.
// One that has inherited a shape gains less.
const learnOverdraft, relearnOverdraft = 3 * time.Second, 50 * time.Millisecond

// maxStudiedViews is how many of a seed's spans or messages get experiments.
const maxStudiedViews = 12

// maxRestudied is the longest input, or span, that is studied although it has inherited a shape.
const maxRestudied = 4 << 10

// learnStage studies the shape of each seed that has inherited none, and of others when it has time to spare.
type learnStage struct {
	clock  *clock
	runner *runner
	lab    *lab
	solver *solve.Solver
	rng    *rand.Rand
	lists  bool // inputs are lists of messages
	runs   int  // on the present seed
	again  bool // which has inherited a shape
}

func newLearnStage(w *worker) stage {
	s := &learnStage{w.clock, w.runner, newLab(w, learnOverdraft), w.solver, w.rng, w.config.Target.Messages, 0, false}
	s.lab.mended = true
	return s
}

func (s *learnStage) run(t *turn) error {
	if !t.owner || t.known.Done&learned != 0 || t.known.Studied && !s.clock.hasTimeToSpare() {
		return nil
	}
	if t.known.Studied && slices.ContainsFunc(t.view.All(), func(v *shape.View) bool { return len(v.Data) > maxRestudied }) {
		t.markDone(learned)
		return nil
	}
	s.runs, s.again = 0, t.known.Studied
	whole := t.tools.Open(t.data, t.view.Shape.Clone())
	t.known.Done, t.known.Studied = t.known.Done|learned, true
	defer func() { // also what was learned before time ran out
		whole.Shape.DropPlainMessages()
		t.setShape(whole.Shape)
	}()
	if s.lists {
		whole.RecogniseList()
	} else {
		whole.Recognise()
	}
	if switchedOff("experiments") {
		return nil
	}
	// Experiments within a span need the fields around it, so the outermost view comes first.
	views := whole.All()
	slices.Reverse(views)
	if s.lists {
		views = views[1:]
	}
	for _, view := range views[:min(len(views), maxStudiedViews)] {
		if err := s.study(t.seed, view); err != nil {
			t.known.Done &^= learned // to go on when there is time to spare
			return unlessCutShort(err)
		}
	}
	return nil
}

func (s *learnStage) study(seed *seed, view *shape.View) error {
	target := solve.Target(s.lab.on(seed, view))
	if err := view.LearnSums(s.scorer(target), s.rng); err != nil {
		return err
	}
	if s.lab.logger.works() {
		repairing, _, err := s.solver.Repairing(target, view.Data)
		if err != nil {
			return err
		}
		target = repairing
	}
	return view.LearnSizes(s.scorer(target), s.rng)
}

// scorer measures how much of the first input's coverage the later ones keep. Only a
// survey lists the edges, and most experiments fail alike, so scores are kept by path.
func (s *learnStage) scorer(target solve.Target) shape.Scorer {
	var first []exec.Hit
	scores := map[uint64]int{}
	return func(data []byte) (int, error) {
		// On a busy machine, the clock alone would cut short even the study of a small input.
		const assuredRuns, patience = 800, 4
		s.runs++
		switch {
		case s.again:
			s.lab.overdraft = relearnOverdraft
		case s.runs < assuredRuns:
			s.lab.overdraft = patience * learnOverdraft
		default:
			s.lab.overdraft = learnOverdraft
		}
		results, err := target.Try("learn", [][]byte{data})
		if err != nil || results[0].Status != exec.Exited {
			return 0, err
		}
		path := results[0].Path
		if score, known := scores[path]; known && path != 0 {
			return score, nil
		}
		traced, err := s.runner.survey(s.lab.tried[0])
		if first == nil {
			first = traced.Hits
		}
		scores[path] = overlap(first, traced.Hits)
		return scores[path], err
	}
}

// overlap scores the edges that two runs share. Loops count for a little, since a
// parser that stops early may lose only repeats of edges that it has taken.
func overlap(a, b []exec.Hit) (score int) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].Edge < b[0].Edge:
			a = a[1:]
		case a[0].Edge > b[0].Edge:
			b = b[1:]
		default:
			score += shape.EdgeScore + bits.TrailingZeros8(hitcount.Bucket(min(a[0].Count, b[0].Count)))
			a, b = a[1:], b[1:]
		}
	}
	return score
}

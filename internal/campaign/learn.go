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

// inheritStage gives a new seed its parent's shape, as far as that still holds. It makes no runs.
type inheritStage struct {
	queue  *queue
	parent []byte
}

func newInheritStage(w *worker) stage { return &inheritStage{queue: w.queue} }

func (s *inheritStage) run(t *turn) error {
	if t.seed.known.Load() != nil {
		return nil
	}
	err := s.inherit(t, t.seed, t.data)
	t.recall()
	return err
}

// inherit gives a seed, whose bytes are data, what is known of its parent, unless it has knowledge of its own.
func (s *inheritStage) inherit(t *turn, heir *seed, data []byte) (err error) {
	if heir.known.Load() != nil || heir.parent == nil || heir.parent.known.Load() == nil {
		return nil
	}
	parent := heir.parent.known.Load()
	known := knowledge{Studied: parent.Studied}
	if parent.Shape != nil {
		s.parent, err = s.queue.read(s.parent, heir.parent)
		if err != nil {
			return err
		}
		if inherited := t.viewOf(heir.parent, s.parent).Inherit(data); !inherited.Empty() {
			known.Shape, known.Checksum = inherited, crc32.ChecksumIEEE(data)
		}
	}
	heir.known.CompareAndSwap(nil, &known)
	return nil
}

// learnOverdraft is longer than the solver's, since all of a seed's descendants gain from the work.
const learnOverdraft = 3 * time.Second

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
}

func newLearnStage(w *worker) stage {
	s := &learnStage{w.clock, w.runner, newLab(w, learnOverdraft), w.solver, w.rng, w.config.Target.Messages, 0}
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
	s.runs = 0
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
// trace lists the edges, and most experiments fail alike, so scores are kept by path.
func (s *learnStage) scorer(target solve.Target) shape.Scorer {
	var first []exec.Hit
	scores := map[uint64]int{}
	return func(data []byte) (int, error) {
		// On a busy machine, the clock alone would cut short even the study of a small input.
		const assuredRuns, patience = 800, 4
		s.runs++
		s.lab.overdraft = learnOverdraft
		if s.runs < assuredRuns {
			s.lab.overdraft *= patience
		}
		results, err := target.Try("learn", [][]byte{data})
		if err != nil || results[0].Status != exec.Exited {
			return 0, err
		}
		path := results[0].Path
		if score, known := scores[path]; known && path != 0 {
			return score, nil
		}
		traced, err := s.runner.trace(s.lab.whole[0])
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

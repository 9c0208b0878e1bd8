package stages

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/campaign/trust"
)

// learnOverdraft is longer than the solver's, since all of a seed's descendants gain from the work.
// One that has inherited a shape gains less.
const learnOverdraft, relearnOverdraft = 3 * time.Second, 50 * time.Millisecond

// maxStudiedViews is how many of a seed's parts and spans get experiments.
const maxStudiedViews = 12

// maxRestudied is the longest part, or span, that is studied although it has inherited a shape.
const maxRestudied = 4 << 10

// learnStage studies the shape of each seed that has inherited none, and of others when it has time to spare.
type learnStage struct {
	clock  *ledger.Clock
	runner *trust.Runner
	reader *reader
	lab    *lab
	solver *solve.Solver
	rng    *rand.Rand
	runs   int  // on the present seed
	again  bool // which has inherited a shape
}

func (s *learnStage) run(t *turn) error {
	if !t.owns() || t.known.Done&finds.Learned != 0 || t.known.Studied && !s.clock.HasTimeToSpare() {
		return nil
	}
	if t.known.Studied && slices.ContainsFunc(t.sites(), func(at site) bool { return len(at.view.Data) > maxRestudied }) {
		t.markDone(finds.Learned)
		return nil
	}
	s.runs, s.again = 0, t.known.Studied
	t.known.Done, t.known.Studied = t.known.Done|finds.Learned, true
	defer t.keepShapes() // also what was learned before time ran out
	s.reader.recognise(&t.subject, (*shape.View).Recognise)
	// Experiments within a span need the fields around it, so the outermost view comes first.
	sites := slices.DeleteFunc(t.sites(), func(at site) bool { return len(at.view.Data) == 0 })
	for _, at := range sites[:min(len(sites), maxStudiedViews)] {
		if err := s.study(t, at); err != nil {
			t.known.Done &^= finds.Learned // to go on when there is time to spare
			return unlessCutShort(err)
		}
	}
	return nil
}

func (s *learnStage) study(t *turn, at site) error {
	target, view := solve.Target(s.lab.on(&t.subject, at)), at.view
	if err := view.LearnSums(s.scorer(target), s.rng); err != nil {
		return err
	}
	if s.lab.logger.works {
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
		traced, err := s.runner.Survey(s.lab.batch.inputs[0])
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

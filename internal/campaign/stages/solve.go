package stages

import (
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/solve"
)

const (
	solveOverdraft = time.Second
	// maxInnerViews is how many of a seed's encoded spans are solved in one turn.
	maxInnerViews = 3
)

// solving runs one of the solver's methods on the sites of a seed.
type solving struct {
	solver *solve.Solver
	clock  *ledger.Clock
	lab    *lab
	rng    *rand.Rand
	reader *reader
	inner  bool // encoded spans are solved too
}

// apply takes a few encoded spans first, since a comparison that has just failed is not due again, and then all parts at once.
func (s *solving) apply(method func(solve.Target, []byte) error, on *subject) error {
	inner := slices.DeleteFunc(on.sites(), func(at site) bool { return at.n == 0 || !s.inner })
	s.rng.Shuffle(len(inner), func(i, j int) { inner[i], inner[j] = inner[j], inner[i] })
	for _, at := range append(inner[:min(len(inner), maxInnerViews)], s.reader.whole(on)) {
		if len(at.view.Data) == 0 {
			continue
		}
		if err := method(s.lab.on(on, at), at.view.Data); err != nil {
			return unlessCutShort(err)
		}
	}
	return nil
}

// solveTurn works on a seed's comparisons in its first turn. Part of that work is
// by chance, so it goes back to a seed whenever it has time to spare.
func (s *solving) solveTurn(t *turn) error {
	if !t.owns() || !s.lab.logger.works || t.known.Done&finds.Solved != 0 && !s.clock.HasTimeToSpare() {
		return nil
	}
	t.markDone(finds.Solved)
	return s.apply(s.solver.Solve, &t.subject)
}

// invertStage has too little time for every seed, and the schedule may never return to one
// that it has missed. So it goes through the queue itself, the newest first, for the comparisons
// that only it can pass, and tries the others on the turn's seed when it has time to spare.
type invertStage struct {
	*solving
	waiting []*finds.Seed
	seen    int // of the queue
}

func (s *invertStage) run(t *turn) error {
	if !s.lab.logger.works {
		return nil
	}
	if err := s.invertOnce(t.seed); err != nil {
		return err
	}
	seeds := s.reader.queue.List()
	s.waiting, s.seen = append(s.waiting, seeds[s.seen:]...), len(seeds)
	for last := len(s.waiting) - 1; last >= 0 && s.clock.InBudget() && s.lab.logger.works; last-- {
		if err := s.invertOnce(s.waiting[last]); err != nil {
			return err
		}
		s.waiting = s.waiting[:last]
	}
	if !s.lab.logger.works || !s.clock.HasTimeToSpare() {
		return nil
	}
	return s.apply(s.solver.Invert, &t.subject)
}

// invertOnce works on a seed with a new edge, unless some worker has. A first seed waits for its own turn, in which it is studied.
func (s *invertStage) invertOnce(heir *finds.Seed) error {
	if known := heir.Known.Load(); !heir.Pioneer || known != nil && known.Done&finds.Inverted != 0 {
		return nil
	}
	in, err := s.reader.queue.Read(&s.reader.other, heir)
	if err == nil {
		err = s.reader.inherit(heir, in)
	}
	known := heir.Known.Load()
	if err != nil || known == nil {
		return err
	}
	marked := *known
	marked.Done |= finds.Inverted
	if !heir.Known.CompareAndSwap(known, &marked) {
		return nil
	}
	opened := s.reader.open(heir, in)
	if opened.kept, err = s.reader.inherited(heir, in); err != nil {
		return err
	}
	return s.apply(s.solver.InvertHardest, opened)
}

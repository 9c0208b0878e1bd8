package campaign

import (
	"math/rand/v2"
	"time"

	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/solve"
)

const (
	solveOverdraft = time.Second
	// maxInnerViews is how many of a seed's encoded spans are solved in one turn.
	maxInnerViews = 3
)

// solving runs one of the solver's methods on the views of a seed.
type solving struct {
	solver *solve.Solver
	clock  *clock
	lab    *lab
	rng    *rand.Rand
	lists  bool // inputs are lists of messages
	inner  bool // encoded spans are solved too
}

func newSolving(w *worker) solving {
	return solving{w.solver, w.clock, newLab(w, solveOverdraft), w.rng, w.config.Target.Messages, !switchedOff(unpackStageName)}
}

func (s *solving) apply(method func(solve.Target, []byte) error, seed *seed, whole *shape.View) error {
	for _, view := range s.views(whole) {
		target, data := solve.Target(s.lab.on(seed, view)), view.Data
		if s.lists && view == whole {
			target, data = flatten(target, data)
		}
		if len(data) == 0 {
			continue
		}
		if err := method(target, data); err != nil {
			return unlessCutShort(err)
		}
	}
	return nil
}

// views has the encoded spans first: a comparison that has just failed is not due again.
func (s *solving) views(whole *shape.View) []*shape.View {
	if !s.inner {
		return []*shape.View{whole}
	}
	all := whole.All()
	inner := all[:len(all)-1]
	s.rng.Shuffle(len(inner), func(i, j int) { inner[i], inner[j] = inner[j], inner[i] })
	return all[max(len(inner)-maxInnerViews, 0):]
}

// solveStage works on a seed's comparisons in its first turn. Part of that work is
// by chance, so it goes back to a seed whenever it has time to spare.
type solveStage struct{ solving }

func newSolveStage(w *worker) stage {
	if !w.logger.works() {
		return nil
	}
	return &solveStage{newSolving(w)}
}

func (s *solveStage) run(t *turn) error {
	if !t.owner || !s.lab.logger.works() || t.known.Done&solved != 0 && !s.clock.hasTimeToSpare() {
		return nil
	}
	t.markDone(solved)
	return s.apply(s.solver.Solve, t.seed, t.view)
}

// invertStage has too little time for every seed, and the schedule may never return to one
// that it has missed. So it goes through the queue itself, the newest first, for the comparisons
// that only it can pass, and tries the others on the turn's seed when it has time to spare.
type invertStage struct {
	solving
	heirs   inheritStage
	waiting []*seed
	seen    int // of the queue
}

func newInvertStage(w *worker) stage {
	if !w.logger.works() {
		return nil
	}
	s := &invertStage{solving: newSolving(w), heirs: inheritStage{w.queue, &w.batch.spare}}
	s.lab.steady = true
	return s
}

func (s *invertStage) run(t *turn) error {
	if err := s.invertOnce(t, t.seed); err != nil {
		return err
	}
	seeds := s.heirs.queue.list()
	s.waiting, s.seen = append(s.waiting, seeds[s.seen:]...), len(seeds)
	for last := len(s.waiting) - 1; last >= 0 && s.clock.inBudget() && s.lab.logger.works(); last-- {
		if err := s.invertOnce(t, s.waiting[last]); err != nil {
			return err
		}
		s.waiting = s.waiting[:last]
	}
	if !s.lab.logger.works() || !s.clock.hasTimeToSpare() {
		return nil
	}
	return s.apply(s.solver.Invert, t.seed, t.view)
}

// invertOnce works on a seed with a new edge, unless some worker has. A first seed waits for its own turn, in which it is studied.
func (s *invertStage) invertOnce(t *turn, seed *seed) (err error) {
	if known := seed.known.Load(); !seed.pioneer || known != nil && known.Done&inverted != 0 {
		return nil
	}
	s.heirs.other, err = s.heirs.queue.read(s.heirs.other, seed)
	if err == nil {
		err = s.heirs.inherit(t, seed, s.heirs.other)
	}
	known := seed.known.Load()
	if err != nil || known == nil {
		return err
	}
	marked := *known
	marked.Done |= inverted
	if !seed.known.CompareAndSwap(known, &marked) {
		return nil
	}
	return s.apply(s.solver.InvertHardest, seed, t.viewOf(seed, s.heirs.other))
}

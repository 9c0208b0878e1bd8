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

// solveStage works on a seed's comparisons in its first turn. Part of that work is
// by chance, so it goes back to a seed whenever it has time to spare.
type solveStage struct {
	method func(solve.Target, []byte) error
	step   steps
	clock  *clock
	lab    *lab
	rng    *rand.Rand
	lists  bool // inputs are lists of messages
	inner  bool // encoded spans are solved too
}

func newSolveStage(w *worker) stage  { return solving(w, w.solver.Solve, solved) }
func newInvertStage(w *worker) stage { return solving(w, w.solver.Invert, inverted) }

func solving(w *worker, method func(solve.Target, []byte) error, step steps) stage {
	if !w.logger.works() {
		return nil
	}
	return &solveStage{method, step, w.clock, newLab(w, solveOverdraft), w.rng, w.config.Target.Messages, !switchedOff(unpackStageName)}
}

func (s *solveStage) run(t *turn) error {
	if !t.owner || !s.lab.logger.works() || t.known.Done&s.step != 0 && !s.clock.hasTimeToSpare() {
		return nil
	}
	t.markDone(s.step)
	for _, view := range s.views(t) {
		target, seed := solve.Target(s.lab.on(t.seed, view)), view.Data
		if s.lists && view == t.view {
			target, seed = flatten(target, seed)
		}
		if len(seed) == 0 {
			continue
		}
		if err := s.method(target, seed); err != nil {
			return unlessCutShort(err)
		}
	}
	return nil
}

// views has the encoded spans first: a comparison that has just failed is not due again.
func (s *solveStage) views(t *turn) []*shape.View {
	if !s.inner {
		return []*shape.View{t.view}
	}
	all := t.view.All()
	inner := all[:len(all)-1]
	s.rng.Shuffle(len(inner), func(i, j int) { inner[i], inner[j] = inner[j], inner[i] })
	return all[max(len(inner)-maxInnerViews, 0):]
}

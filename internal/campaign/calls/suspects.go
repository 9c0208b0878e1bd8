package calls

import (
	"slices"

	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// suspects are lists that are not grown since their last call crashes. That may be for a bug, which no mutation would then find.
type suspects struct {
	// crashed has the edges of each function's crashes so far. It is nil where nobody takes suspects.
	crashed map[*function]edges
	counts  map[*function]int
	waiting []input.Input
}

func newSuspects() suspects {
	return suspects{crashed: map[*function]edges{}, counts: map[*function]int{}}
}

// suspect notes a call that has crashed on a new path, if it survives other data.
func (e *explorer) suspect(a *addition, data []byte) {
	const mostEach, variants = 6, 12 // an examination takes as long as some thousand runs
	s, f := &e.suspects, e.of(a.plan[a.index])
	if s.crashed == nil || f == nil || a.isFake || s.counts[f] >= mostEach || e.hangs[f] {
		return
	}
	p, build := a.plan[:a.index+1], e.strictest()
	end := e.endingOf(p, data, build)
	inCall := end.edges.minus(e.endingOf(p[:a.index], data, build).edges)
	if !end.crashes() || inCall.beyond(s.crashed[f]) == 0 || p.list().Check() != nil {
		return
	}
	others := slices.Concat(e.samples[:min(len(e.samples), variants)], e.damagedCopies(p, a.index, data))
	s.crashed[f] = s.crashed[f].union(inCall)
	if slices.ContainsFunc(others, func(other []byte) bool { return e.resultOf(p, a.index, other, build) > calllist.NotRun }) {
		s.counts[f]++
		s.waiting = append(s.waiting, e.input(p.tidy(), slices.Clone(data)))
	}
}

// TakeSuspects returns the inputs that have crashed since it was last called, for the vetting to judge.
func (g *Grower) TakeSuspects() (all []input.Input) {
	all, g.suspects.waiting = g.suspects.waiting, nil
	return all
}

package cost

import (
	"cmp"
	"slices"

	"spotfuzz/exec"
)

// cause is the edges whose work grows steeply, the hottest first.
type cause struct {
	edges []uint32
	// exponent is that of their counts. It is 0 if the work is in a library, and only their time grows.
	exponent float64
	// repeats is few enough for the timed build.
	repeats int
}

// attribute finds the cause of a steep curve, from profiles with n repeats and with a quarter of the cost. It
// reports whether there is one that is worth growing. Caches and page faults slow all edges alike, and so have none.
func (g *growth) attribute(c curve, n int) (bool, error) {
	n = max(n, 2)
	fewer := min(c.reach(c.at(n)/4), n-1)
	before, err := g.count(g.pump, fewer, true)
	if err != nil || before.Status != exec.Exited {
		return false, err
	}
	after, err := g.count(g.pump, n, true)
	if err != nil {
		return false, err
	}
	var all, growing uint64
	mostCycles := hottest(after.Edges, byCycles).Cycles
	var grown []exec.EdgeTime
	found, busiest := &cause{repeats: fewer}, hottest(after.Edges, byCount).Count
	for was, e := range common(before.Edges, after.Edges) {
		counted := slope(point{fewer, float64(was.Count)}, point{n, float64(e.Count)})
		timed := slope(point{fewer, float64(was.Cycles)}, point{n, float64(e.Cycles)})
		if all += e.Cycles; counted >= steep && e.Count > uint64(n) || timed >= steep && e.Cycles >= mostCycles/4 {
			grown, growing = append(grown, e), growing+e.Cycles
		}
		if counted >= steep && e.Count == busiest && after.Status == exec.Exited {
			found.exponent = counted
		}
	}
	if growing <= all/3 {
		return false, nil
	}
	slices.SortFunc(grown, func(a, b exec.EdgeTime) int { return cmp.Compare(b.Cycles, a.Cycles) })
	for _, e := range grown {
		found.edges = append(found.edges, e.Edge)
	}
	_, granted := g.Peaks.claim(growthOf(cycles, found.edges[0], c.exponent()), g.Rand)
	g.cause, g.counted = found, found.exponent != 0
	return granted, nil
}

// simplify changes the pump in ways that keep an edge's count. Copies go into one part, since the original takes
// a millisecond to be given each message. With shortens, each repeat also loses bytes, so that more of them fit.
func (g *growth) simplify(edge uint32, shortens bool) error {
	const mostRuns = 64
	n := min(g.cause.repeats, 4*fewestRepeats)
	whole, err := g.countOf(g.pump, n, edge)
	keepsWork := func(other *Pump) bool {
		left, failed := g.countOf(other, n, edge)
		err = cmp.Or(err, failed)
		return whole > 0 && left >= whole-whole/8
	}
	adopt := func(simpler *Pump) {
		if keepsWork(simpler) {
			g.pump, g.most = simpler, simpler.most(g.Form, g.MaxLen)
		}
	}
	g.widenCounters(keepsWork)
	if joined := g.pump.clone(); err == nil && joined.asParts {
		joined.asParts = false
		adopt(joined)
	}
	for i, runs := 0, 0; shortens && i < len(g.pump.repeats); i++ {
		for at := len(g.pump.repeats[i].text) - 1; err == nil && at >= 0 && runs < mostRuns; at, runs = at-1, runs+1 {
			if shorter := g.pump.clone(); shorter.repeats[i].drop(at) {
				adopt(shorter)
			}
		}
	}
	return err
}

// countOf is how often n repeats take an edge.
func (s *Search) countOf(p *Pump, n int, edge uint32) (uint64, error) {
	run, err := s.count(p, n, false)
	if i := slices.IndexFunc(run.Edges, func(e exec.EdgeTime) bool { return e.Edge == edge }); i >= 0 && run.Status == exec.Exited {
		return run.Edges[i].Count, err
	}
	return 0, err
}

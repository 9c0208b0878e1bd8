package hotspot

import "spotfuzz/internal/base/geomean"

// slowEdge is how many times the typical edge's time makes a time hot-spot.
const slowEdge = 100

// Heat weighs hot-spots by the cycles that they take, where the paper counts edges.
// Its typical values are geometric means. The zero value is ready for use.
type Heat struct {
	edges    []typicalEdge // by id
	edgeTime geomean.Mean  // over the edges
	paths    int
}

type typicalEdge struct{ count, time geomean.Mean }

// Learn takes a seed's exact counts and cycles into what is typical.
func (h *Heat) Learn(path []Edge) {
	h.paths++
	for _, e := range path {
		if missing := int(e.ID) + 1 - len(h.edges); missing > 0 {
			h.edges = append(h.edges, make([]typicalEdge, missing)...)
		}
		typical, time := &h.edges[e.ID], float64(e.Cycles)/float64(max(e.Count, 1))
		if typical.count.Count() == 0 {
			h.edgeTime.Add(time)
		}
		typical.count.Add(float64(e.Count))
		typical.time.Add(time)
	}
}

// Of returns the share of a seed's cycles that goes to traversals beyond an edge's typical
// count, and to slow edges that most seeds avoid. An edge with no Cycles is taken to cost what it typically does.
func (h *Heat) Of(path []Edge) float64 {
	var hot, all float32
	unknown := typicalEdge{time: h.edgeTime}
	slow := slowEdge * unknown.time.Value()
	for _, e := range path {
		typical := &unknown
		if int(e.ID) < len(h.edges) && h.edges[e.ID].count.Count() > 0 {
			typical = &h.edges[e.ID]
		}
		count, cycles := float32(e.Count), float32(e.Cycles)
		if cycles == 0 {
			cycles = count * typical.time.Value()
		}
		all += cycles
		if cycles > slow*count && 2*typical.count.Count() <= h.paths {
			hot += cycles
		} else if count > typical.count.Value() {
			hot += cycles * (1 - typical.count.Value()/count)
		}
	}
	return float64(hot / max(all, 1))
}

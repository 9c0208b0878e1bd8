package hotspot

import "math"

// slowEdge is how many times the typical edge's time makes a time hot-spot.
const slowEdge = 100

// Heat weighs hot-spots by the cycles that they take, where the paper counts edges.
// Its typical values are geometric means, which one outlier cannot move. The zero value is ready for use.
type Heat struct {
	edges    []typicalEdge // by id
	edgeTime geometricMean // over the edges
	paths    int32
}

type typicalEdge struct{ count, time geometricMean }

// geometricMean is small, since every new seed reads thousands of them.
type geometricMean struct {
	log, value float32
	n          int32
}

func (m *geometricMean) add(x float64) {
	m.n++
	m.log += (float32(math.Log(max(x, 1))) - m.log) / float32(m.n)
	m.value = float32(math.Exp(float64(m.log)))
}

// Learn takes a seed's exact counts and cycles into what is typical.
func (h *Heat) Learn(path []Edge) {
	h.paths++
	for _, e := range path {
		if missing := int(e.ID) + 1 - len(h.edges); missing > 0 {
			h.edges = append(h.edges, make([]typicalEdge, missing)...)
		}
		typical, time := &h.edges[e.ID], float64(e.Cycles)/float64(max(e.Count, 1))
		if typical.count.n == 0 {
			h.edgeTime.add(time)
		}
		typical.count.add(float64(e.Count))
		typical.time.add(time)
	}
}

// Of returns the share of a seed's cycles that goes to traversals beyond an edge's typical
// count, and to slow edges that most seeds avoid. An edge with no Cycles is taken to cost what it typically does.
func (h *Heat) Of(path []Edge) float64 {
	var hot, all float32
	unknown := typicalEdge{count: geometricMean{value: 1}, time: geometricMean{value: max(h.edgeTime.value, 1)}}
	slow := slowEdge * unknown.time.value
	for _, e := range path {
		typical := &unknown
		if int(e.ID) < len(h.edges) && h.edges[e.ID].count.n > 0 {
			typical = &h.edges[e.ID]
		}
		count, cycles := float32(e.Count), float32(e.Cycles)
		if cycles == 0 {
			cycles = count * typical.time.value
		}
		all += cycles
		if cycles > slow*count && 2*typical.count.n <= h.paths {
			hot += cycles
		} else if count > typical.count.value {
			hot += cycles * (1 - typical.count.value/count)
		}
	}
	return float64(hot / max(all, 1))
}

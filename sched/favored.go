package sched

import "spotfuzz/internal/base/edgeset"

// slots holds each edge's top-rated seed.
type slots struct {
	byEdge   []slot
	changed  bool   // since the last cull
	culledAt uint64 // how many runs there had been by then
	covered  edgeset.Bitmap
	// heat, if set, must not rise when a slot changes hands.
	heat func(id int) float64
}

type slot struct {
	cost, heat float32
	holder     int32 // 1 + the seed's number
}

// compete gives a seed each slot whose holder is neither cheaper nor cooler (Alg. 2).
func (q *Queue) compete(id int) {
	s, t := &q.seeds[id], &q.slots
	bid := slot{cost: float32(max(s.size, 1)) * float32(s.time), holder: int32(id + 1)}
	if t.heat != nil {
		bid.heat = float32(t.heat(id))
	}
	for edge := range s.edges.All() {
		if missing := int(edge) + 1 - len(t.byEdge); missing > 0 {
			t.byEdge = append(t.byEdge, make([]slot, missing)...)
		}
		if held := &t.byEdge[edge]; held.holder == 0 || held.holder == bid.holder || bid.cost <= held.cost && !(bid.heat > held.heat) {
			*held, t.changed = bid, true
		}
	}
}

// A cull takes about 1 µs for each favored seed and a run 20 µs or more, so past
// a small queue it waits for cullRuns runs a seed, and costs under 1%.
const smallCull, cullRuns = 100, 6

// cull favors the holder of each edge that no favored seed takes yet.
func (q *Queue) cull() {
	t := &q.slots
	if !t.changed || q.stats.Favored > smallCull && q.runs-t.culledAt < cullRuns*uint64(q.stats.Favored) {
		return
	}
	t.changed, t.culledAt = false, q.runs
	clear(t.covered)
	for i := range q.seeds {
		q.seeds[i].favored = false
	}
	q.stats.Favored, q.stats.PendingFavored = 0, 0
	for edge, held := range t.byEdge {
		if held.holder == 0 || t.covered.Has(uint32(edge)) {
			continue
		}
		s := &q.seeds[held.holder-1]
		t.covered.Merge(s.edges)
		s.favored = true
		q.stats.Favored++
		if s.turns == 0 {
			q.stats.PendingFavored++
		}
	}
}

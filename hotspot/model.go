// Package hotspot is the model of Pang, Jian, Zhuang, Ye and Li, "SpotFuzz:
// Fuzzing Based on Program Hot-Spots", Electronics 2021, 10, 3142. It measures
// how much of each seed's path is hot, so that energy can go to the cool seeds.
// Equation and algorithm numbers are the paper's.
package hotspot

import (
	"cmp"
	"math"
	"slices"

	"spotfuzz/internal/base/edgeset"
)

// refreshShare is the share of edges whose means may drift before a refresh (Alg. 1).
const refreshShare = 0.25

// refreshGrowth holds a refresh back until the queue has grown by one part in so
// many. A refresh visits every seed, and noise in the times can call for one with
// each new seed; without this, filling a queue would take quadratic time.
const refreshGrowth = 16

// Edge is one seed's exact use of one edge.
type Edge struct {
	ID     uint32
	Count  uint64
	Cycles uint64 // over all traversals
}

// Ratios say how much of a seed's path is hot.
type Ratios struct {
	Edges   int     // how many it takes
	HitHot  int     // how many of them it takes more often than the mean
	TimeHot int     // how many of them are slower than the threshold
	PE      float64 // HitHot / Edges (Eq. 2)
	PT      float64 // TimeHot / Edges (Eq. 4)
}

// EdgeStats describes one edge over all seeds.
type EdgeStats struct {
	ID            uint32
	Seeds         int     // how many take it
	MeanHits      float64 // of their 8-bit counters (Eq. 1)
	Count, Cycles uint64  // exact totals
	Time          float64 // cycles per traversal (§3.1)
	TimeHot       bool
}

// Model holds the hot-spots of a queue. Seeds are numbered from 0 as they are added.
type Model struct {
	seeds  []seed
	pe, pt spread

	slots []int32 // by edge id: 1 + its index in edges and times
	edges []edge
	times []edgeTime

	threshold float64
	timeHot   edgeset.Bitmap
	onceHot   edgeset.Bitmap // edges on which even one hit is above the mean
	moved     int            // edges whose mean has drifted since the last refresh
	due       bool           // a refresh is called for
	refreshed int            // how many seeds there were at the last one
	refreshes int

	once, other edgeset.Set // scratch
}

// seed keeps h[i][j]. Most edges are taken once, and need no counter.
type seed struct {
	once, other edgeset.Set
	hits        []uint8 // for each edge in other
	frozen      bool
	Ratios
}

type edgeTime struct {
	id   uint32
	hot  bool
	time float64
}

// New returns a model with no seeds.
func New() *Model { return new(Model) }

// Add enters a seed, given the edges that it takes in id order, and returns its
// number. The seed gets its ratios at once; those of the others follow when
// enough has changed (Alg. 1).
func (m *Model) Add(path []Edge) int {
	var s seed
	for _, use := range path {
		if use.Count == 0 {
			continue
		}
		h := uint8(use.Count) // the paper's counters wrap
		m.count(use, h)
		s.Edges++
		if h == 1 {
			m.once.Add(use.ID)
		} else {
			m.other.Add(use.ID)
			s.hits = append(s.hits, h)
		}
	}
	s.once, s.other, s.hits = m.once.Take(), m.other.Take(), slices.Clone(s.hits)
	m.seeds = append(m.seeds, s)
	id := len(m.seeds) - 1
	m.due = m.findTimeHotSpots() || m.due || float64(m.moved) > refreshShare*float64(len(m.edges))
	if m.due && len(m.seeds)-m.refreshed >= m.refreshed/refreshGrowth {
		m.Refresh()
	} else {
		m.rate(&m.seeds[id])
	}
	return id
}

func (m *Model) count(use Edge, h uint8) {
	if missing := int(use.ID) + 1 - len(m.slots); missing > 0 {
		m.slots = append(m.slots, make([]int32, missing)...)
	}
	if m.slots[use.ID] == 0 {
		m.edges = append(m.edges, edge{lastMean: math.Inf(-1)}) // a new edge counts as moved
		m.times = append(m.times, edgeTime{id: use.ID})
		m.slots[use.ID] = int32(len(m.edges))
	}
	slot := m.slots[use.ID] - 1
	e := &m.edges[slot]
	if e.moved() {
		m.moved--
	}
	e.add(h, use)
	if e.moved() {
		m.moved++
	}
	m.onceHot.Put(use.ID, e.hot(1))
	m.times[slot].time = float64(e.cycles) / float64(e.count)
}

// findTimeHotSpots sets the threshold (Eq. 3), and reports whether the edges above it changed.
func (m *Model) findTimeHotSpots() (changed bool) {
	if len(m.times) == 0 {
		return false
	}
	low, high := m.times[0].time, m.times[0].time
	for _, e := range m.times {
		if e.time < low {
			low = e.time
		} else if e.time > high {
			high = e.time
		}
	}
	m.threshold = high - (high-low)/3
	for i := range m.times {
		if e := &m.times[i]; e.hot != (e.time > m.threshold) {
			e.hot, changed = !e.hot, true
			m.timeHot.Put(e.id, e.hot)
		}
	}
	return changed
}

// Refresh computes every seed's ratios from the present means.
func (m *Model) Refresh() {
	for i := range m.edges {
		m.edges[i].mark()
	}
	m.moved, m.pe, m.pt = 0, spread{}, spread{}
	for i := range m.seeds {
		m.rate(&m.seeds[i])
	}
	m.due, m.refreshed = false, len(m.seeds)
	m.refreshes++
}

// Freeze frees a seed's edges. It stays in the means, and in the averages with the ratios that it has now.
func (m *Model) Freeze(id int) { m.seeds[id] = seed{frozen: true, Ratios: m.seeds[id].Ratios} }

// rate enters a seed's present ratios into the averages.
func (m *Model) rate(s *seed) {
	if !s.frozen {
		m.computeRatios(s)
	}
	m.pe.add(s.PE)
	m.pt.add(s.PT)
}

// computeRatios is Eq. 2 and 4.
func (m *Model) computeRatios(s *seed) {
	hot, i := m.onceHot.Common(s.once), 0
	for id := range s.other.All() {
		if m.edges[m.slots[id]-1].hot(s.hits[i]) {
			hot++
		}
		i++
	}
	s.HitHot, s.TimeHot = hot, m.timeHot.Common(s.once)+m.timeHot.Common(s.other)
	edges := float64(max(s.Edges, 1))
	s.PE, s.PT = float64(s.HitHot)/edges, float64(s.TimeHot)/edges
}

// Refreshes counts the refreshes so far. A change outdates what was built on the ratios.
func (m *Model) Refreshes() int { return m.refreshes }

// Ratios returns a seed's ratios as they were last computed.
func (m *Model) Ratios(seed int) Ratios { return m.seeds[seed].Ratios }

// Threshold is the time per traversal above which an edge is a hot-spot (Eq. 3).
// It is 0 if no edge was timed.
func (m *Model) Threshold() float64 { return m.threshold }

// Edges describes every known edge, in id order.
func (m *Model) Edges() []EdgeStats {
	stats := make([]EdgeStats, len(m.edges))
	for i, t := range m.times {
		e := &m.edges[i]
		stats[i] = EdgeStats{t.id, int(e.seeds), e.mean, e.count, e.cycles, t.time, t.hot}
	}
	slices.SortFunc(stats, func(a, b EdgeStats) int { return cmp.Compare(a.ID, b.ID) })
	return stats
}

// Package coverage judges whether a run reached anything new.
package coverage

import (
	"bytes"
	"iter"
	"math/bits"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
)

// Novelty is how much a run adds.
type Novelty uint8

// The degrees of novelty.
const (
	Known Novelty = iota
	NewCount
	NewEdge
)

// Map holds the buckets that have been reached.
type Map struct {
	seen     []uint8
	unstable []bool
	// news lists one hit for each bit of seen, oldest first, so that an executor
	// can be told only what it has not heard.
	news            []exec.Hit
	edges, wavering int
}

// NewMap returns an empty map for ids below size.
func NewMap(size int) *Map {
	return &Map{seen: make([]uint8, size), unstable: make([]bool, size)}
}

// Edges is how many edges have been reached.
func (m *Map) Edges() int { return m.edges }

// Stability is the share of reached edges whose counts follow from the input alone.
func (m *Map) Stability() float64 { return 1 - float64(m.wavering)/float64(max(m.edges, 1)) }

// Since returns hits that cover the buckets reached after the first n.
func (m *Map) Since(n int) []exec.Hit { return m.news[n:] }

// Judge says what hits would add.
func (m *Map) Judge(hits []exec.Hit) Novelty {
	novelty := Known
	for _, hit := range hits {
		seen := m.seen[hit.Edge]
		if seen == 0 {
			return NewEdge
		}
		if hitcount.Bucket(hit.Count)&^seen != 0 {
			novelty = NewCount
		}
	}
	return novelty
}

// Novel lists the edges on which hits would add something.
func (m *Map) Novel(hits []exec.Hit) []uint32 {
	var edges []uint32
	for _, hit := range hits {
		if hitcount.Bucket(hit.Count)&^m.seen[hit.Edge] != 0 {
			edges = append(edges, hit.Edge)
		}
	}
	return edges
}

// CountNewEdges is how many of hits' edges have not been reached.
func (m *Map) CountNewEdges(hits []exec.Hit) (count int) {
	for _, hit := range hits {
		if m.seen[hit.Edge] == 0 {
			count++
		}
	}
	return count
}

// Add records hits.
func (m *Map) Add(hits []exec.Hit) {
	for _, hit := range hits {
		m.set(hit.Edge, hitcount.Bucket(hit.Count))
	}
}

// AddUnstable records edges that vary between runs of one input. No count of
// theirs is new again, or the queue would fill with copies.
func (m *Map) AddUnstable(edges []uint32) {
	for _, edge := range edges {
		if !m.unstable[edge] {
			m.unstable[edge] = true
			m.wavering++
			m.set(edge, 0xff)
		}
	}
}

func (m *Map) set(edge uint32, mask uint8) {
	fresh := mask &^ m.seen[edge]
	if fresh == 0 {
		return
	}
	if m.seen[edge] == 0 {
		m.edges++
	}
	m.seen[edge] |= fresh
	for ; fresh != 0; fresh &= fresh - 1 {
		m.news = append(m.news, exec.Hit{Edge: edge, Count: hitcount.Lowest[bits.TrailingZeros8(fresh)]})
	}
}

// Differences lists the edges, not known to be unstable, whose buckets differ between two runs.
func (m *Map) Differences(a, b []exec.Hit) []uint32 {
	var edges []uint32
	for edge := range differing(a, b) {
		if !m.unstable[edge] {
			edges = append(edges, edge)
		}
	}
	return edges
}

// Steady reports whether hits holds no edge that is known to be unstable.
func (m *Map) Steady(hits []exec.Hit) bool {
	for _, hit := range hits {
		if m.unstable[hit.Edge] {
			return false
		}
	}
	return true
}

func differing(a, b []exec.Hit) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for len(a) > 0 || len(b) > 0 {
			var edge uint32
			differs := true
			switch {
			case len(b) == 0 || len(a) > 0 && a[0].Edge < b[0].Edge:
				edge, a = a[0].Edge, a[1:]
			case len(a) == 0 || b[0].Edge < a[0].Edge:
				edge, b = b[0].Edge, b[1:]
			default:
				edge, differs = a[0].Edge, hitcount.Bucket(a[0].Count) != hitcount.Bucket(b[0].Count)
				a, b = a[1:], b[1:]
			}
			if differs && !yield(edge) {
				return
			}
		}
	}
}

// ReachedIn is how many of so many ids, from first on, have been reached.
func (m *Map) ReachedIn(first, count uint32) int {
	seen := m.seen[min(int(first), len(m.seen)):min(int(first+count), len(m.seen))]
	return len(seen) - bytes.Count(seen, []byte{0})
}

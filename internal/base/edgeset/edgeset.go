// Package edgeset stores the edges of one run compactly. Ids follow the code's
// addresses, so a run's edges cluster and cost under a byte each as a sparse bitmap.
package edgeset

import (
	"iter"
	"math/bits"
	"slices"
)

// Set is a sparse set of edge ids. The zero value is empty.
type Set struct {
	index []uint32 // which 64 ids each word stands for
	words []uint64
}

// Add adds an edge. Edges are added in rising order.
func (s *Set) Add(edge uint32) {
	last := len(s.index) - 1
	if last < 0 || s.index[last] != edge/64 {
		s.index, s.words = append(s.index, edge/64), append(s.words, 0)
		last++
	}
	s.words[last] |= 1 << (edge % 64)
}

// Take returns a copy with no spare room, and empties s for reuse.
func (s *Set) Take() Set {
	taken := Set{slices.Clone(s.index), slices.Clone(s.words)}
	s.index, s.words = s.index[:0], s.words[:0]
	return taken
}

// All yields the edges in rising order.
func (s Set) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range s.words {
			for base := s.index[i] * 64; word != 0; word &= word - 1 {
				if !yield(base + uint32(bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Bitmap is a dense set of edge ids that grows as needed.
type Bitmap []uint64

func (b *Bitmap) reach(word uint32) {
	if missing := int(word) + 1 - len(*b); missing > 0 {
		*b = append(*b, make([]uint64, missing)...)
	}
}

// Has reports whether edge is in b.
func (b Bitmap) Has(edge uint32) bool {
	return int(edge/64) < len(b) && b[edge/64]>>(edge%64)&1 != 0
}

// Put adds or removes edge.
func (b *Bitmap) Put(edge uint32, in bool) {
	b.reach(edge / 64)
	if in {
		(*b)[edge/64] |= 1 << (edge % 64)
	} else {
		(*b)[edge/64] &^= 1 << (edge % 64)
	}
}

// Merge adds all of s.
func (b *Bitmap) Merge(s Set) {
	if len(s.index) > 0 {
		b.reach(s.index[len(s.index)-1])
	}
	for i, word := range s.words {
		(*b)[s.index[i]] |= word
	}
}

// Common counts the edges that are in both b and s.
func (b Bitmap) Common(s Set) int {
	n := 0
	for i, word := range s.words {
		if int(s.index[i]) >= len(b) {
			break
		}
		n += bits.OnesCount64(word & b[s.index[i]])
	}
	return n
}

// Package mutate makes new inputs from old ones. It allocates only to grow the
// caller's buffer, and all its choices follow from one seed.
package mutate

import (
	"math/bits"
	"slices"

	"spotfuzz/internal/target/input"
)

// Mutator changes inputs. One goroutine uses it at a time.
type Mutator struct {
	state   uint64
	limit   int      // of a mutant's length
	given   [][]byte // the user's dictionary
	learned [][]byte
	guessed [][]byte
	known   map[string]bool
	// related has words in an order that puts like ones together, and places the index of each.
	related [][]byte
	places  map[string]int

	buf   []byte // the mutant being made
	other []byte // a second input to borrow from
	spare []byte

	// What Focus has found out about the seed:
	focus  []int
	suited []change
}

// New returns a mutator that also draws on a dictionary, which may be empty.
func New(seed uint64, tokens [][]byte) *Mutator {
	return &Mutator{state: seed, limit: input.MaxSize, given: tokens, known: map[string]bool{}, suited: mixedTable}
}

// Limit keeps changes from making a mutant longer than this.
func (m *Mutator) Limit(length int) { m.limit = length }

// Havoc writes src, with a stack of random changes, over dst. Some changes
// borrow from other, which may be nil.
func (m *Mutator) Havoc(dst, src, other []byte) (out []byte, stacked int) {
	// A deep stack leaves nothing of a short input, and seldom enough of a long one.
	stacked = 1 << m.below(min(2+bits.Len(uint(len(src)))/2, 4))
	if m.oneIn(32) {
		stacked *= 4
	}
	return m.stack(dst, src, other, stacked), stacked
}

// Nudge is Havoc with one change, for climbing a slope without losing what has been gained.
func (m *Mutator) Nudge(dst, src, other []byte) []byte { return m.stack(dst, src, other, 1) }

func (m *Mutator) stack(dst, src, other []byte, changes int) []byte {
	m.buf, m.other = append(dst[:0], src...), other
	table := m.suited
	if len(src) == 0 || m.oneIn(4) {
		table = mixedTable
	}
	for changes > 0 {
		if change := table[m.below(len(table))]; change(m) {
			changes--
		}
	}
	return m.buf
}

// Splice writes the start of a and the rest of b over dst, cut between the first
// and the last byte in which they differ. It fails if they are too much alike.
func (m *Mutator) Splice(dst, a, b []byte) (out []byte, ok bool) {
	first, last := 0, min(len(a), len(b))-1
	for first < last && a[first] == b[first] {
		first++
	}
	for first < last && a[last] == b[last] {
		last--
	}
	if first >= last {
		return dst, false
	}
	cut := first + 1 + m.below(last-first)
	return append(append(dst[:0], a[:cut]...), b[cut:]...), true
}

// next is SplitMix64. Unlike math/rand's sources it is inlined, which havoc feels.
func (m *Mutator) next() uint64 {
	m.state += 0x9e3779b97f4a7c15
	z := m.state
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// below returns a number in [0, n).
func (m *Mutator) below(n int) int {
	high, _ := bits.Mul64(m.next(), uint64(n))
	return int(high)
}

func (m *Mutator) oneIn(n int) bool { return m.below(n) == 0 }

// longestBlocks has each bound on a block's length as often as it should be drawn. Long blocks
// are rare, since every later run of a seed pays for them, but overflows need some.
var longestBlocks = slices.Concat(
	slices.Repeat([]uint16{8}, 900), slices.Repeat([]uint16{32}, 850), slices.Repeat([]uint16{128}, 265),
	slices.Repeat([]uint16{1500}, 32), []uint16{32 << 10},
)

// blockLen returns a length in [1, limit].
func (m *Mutator) blockLen(limit int) int {
	return 1 + m.below(min(limit, int(longestBlocks[m.below(len(longestBlocks))])))
}

// block returns a random part of data, which is not empty.
func (m *Mutator) block(data []byte) []byte {
	n := m.blockLen(len(data))
	return data[m.below(len(data)-n+1):][:n]
}

// gap returns a place to insert at. The end is where a short input gets past a
// length check, so it has a share of its own.
func (m *Mutator) gap() int {
	if m.oneIn(8) {
		return len(m.buf)
	}
	return m.place(len(m.buf) + 1)
}

// resize makes the bytes from..to of the mutant n long and returns them, or nil
// if the mutant would be too long.
func (m *Mutator) resize(from, to, n int) []byte {
	old := len(m.buf)
	size := old - (to - from) + n
	if size > m.limit {
		return nil
	}
	m.buf = slices.Grow(m.buf, max(size-old, 0))[:size]
	copy(m.buf[from+n:], m.buf[to:old])
	return m.buf[from : from+n]
}

// replace puts with, which may be a part of the mutant, in place of the bytes from..to.
func (m *Mutator) replace(from, to int, with []byte) bool {
	m.spare = append(m.spare[:0], with...)
	room := m.resize(from, to, len(with))
	copy(room, m.spare)
	return room != nil
}

// overwrite copies with to a random place, and lengthens a mutant that is too short for it.
func (m *Mutator) overwrite(with []byte) bool {
	if len(with) > len(m.buf) {
		return m.replace(m.below(len(m.buf)+1), len(m.buf), with)
	}
	copy(m.buf[m.place(len(m.buf)-len(with)+1):], with)
	return true
}

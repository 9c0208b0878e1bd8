package solve

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/abi"
)

const (
	// maxLooseBytes is how many of the bytes that colouring could not change are tried bit by bit.
	maxLooseBytes = 48
	// maxSourceLogs bounds the search for the bytes that move the operands.
	maxSourceLogs = 320
	// maxNumberSources is the most bytes that a number is taken to come from: 20 digits, or two wide fields.
	maxNumberSources = 20
)

// loosen changes one bit, in twin, of bytes that it shares with the seed, where the path allows.
// Such bytes hold flags beside other fields, or the marks of a varint.
func (j *job) loosen(twin []byte) error {
	fixed := len(twin) - differences(twin, j.seed)
	before, left := j.rng.IntN(max(fixed-maxLooseBytes, 0)+1), maxLooseBytes
	for at := 0; at < len(twin) && left > 0; at++ {
		if twin[at] != j.seed[at] {
			continue
		}
		if before--; before >= 0 {
			continue
		}
		left--
		for bits := range slices.Chunk([]byte{1, 2, 4, 8, 16, 32, 64, 128}, batchOf(twin)) {
			for i, bit := range bits {
				j.batch[i] = append(j.batch[i][:0], j.seed...)
				j.batch[i][at] ^= bit
			}
			results, err := j.target.Try("color", j.batch[:len(bits)])
			if err != nil {
				return err
			}
			for i, r := range results {
				if r.Path == j.seedPath && twin[at] == j.seed[at] {
					twin[at] ^= bits[i]
				}
			}
		}
	}
	return nil
}

func differences(a, b []byte) (count int) {
	for at := range a {
		if a[at] != b[at] {
			count++
		}
	}
	return count
}

// moves reports whether a reading differs from the base in an operand whose sources are still sought.
func (w *watch) moves(r reading) bool {
	if !r.seen {
		return !w.crowded[0] && !w.crowded[1]
	}
	return r.operands[0] != w.base.operands[0] && !w.crowded[0] || r.operands[1] != w.base.operands[1] && !w.crowded[1]
}

func (w *watch) addSource(at int, r reading) {
	limit := maxNumberSources
	if w.isMemory() {
		limit = 2 * abi.CompareBytes
	}
	for side := range r.operands {
		if r.seen && r.operands[side] != w.base.operands[side] {
			w.sources[side] = append(w.sources[side], at)
			w.crowded[side] = len(w.sources[side]) > limit
		}
	}
}

// sourceSearch is an input, other values for its bytes, and the count of logs at which to stop.
type sourceSearch struct {
	base, twin []byte
	lastLog    int
}

// nth returns the offset of the byte that has n others of those in which the twin differs between from and it.
func (s sourceSearch) nth(from, n int) int {
	for ; s.twin[from] == s.base[from] || n > 0; from++ {
		if s.twin[from] != s.base[from] {
			n--
		}
	}
	return from
}

// findSources takes the bytes in a range from the twin, by halves and halves of those, to see which move each watch.
func (v *inverter) findSources(s sourceSearch, from, to int, watches []*watch) {
	if len(watches) == 0 || v.logs >= s.lastLog {
		return
	}
	count := differences(s.twin[from:to], s.base[from:to])
	if count == 0 {
		return
	}
	trial := bytes.Clone(s.base)
	copy(trial[from:to], s.twin[from:to])
	var moved []*watch
	for i, r := range v.read(trial, watches) {
		if w := watches[i]; w.moves(r) && count == 1 {
			w.addSource(s.nth(from, 0), r)
		} else if w.moves(r) {
			moved = append(moved, w)
		}
	}
	middle := s.nth(from, count/2)
	v.findSources(s, from, middle, moved)
	v.findSources(s, middle, to, moved)
}

// standsAsIs reports whether an operand that moved is in the input unchanged, where Solve finds it for less.
func (w *watch) standsAsIs(both *view, moved reading) bool {
	for side, have := range w.base.operands {
		twin := moved.operands[side]
		if have == twin {
			continue
		}
		if w.isMemory() {
			return len(both.find(nil, have[:min(w.size, 4)], twin[:min(w.size, 4)])) > 0
		}
		var a, b [8]byte
		plain := layout{size: 8}
		found := slices.ContainsFunc(layouts, func(l layout) bool {
			x, y := plain.decode(have[:]), plain.decode(twin[:])
			return l.size <= w.size && fits(x, w.size, l.size) && fits(y, w.size, l.size) && len(both.find(nil, l.encode(&a, x), l.encode(&b, y))) > 0
		})
		if found {
			return true
		}
	}
	return false
}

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
	var fixed []int
	for at := range twin {
		if twin[at] == j.seed[at] {
			fixed = append(fixed, at)
		}
	}
	first := j.rng.IntN(max(len(fixed)-maxLooseBytes, 0) + 1)
	for _, at := range fixed[first:min(first+maxLooseBytes, len(fixed))] {
		for bit := range 8 {
			j.batch[bit] = append(j.batch[bit][:0], j.seed...)
			j.batch[bit][at] ^= 1 << bit
		}
		results, err := j.target.Try("color", j.batch[:8])
		if err != nil {
			return err
		}
		for bit, r := range results {
			if r.Path == j.seedPath && twin[at] == j.seed[at] {
				twin[at] ^= 1 << bit
			}
		}
	}
	return nil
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

// findSources takes the given bytes from the twin, by halves and halves of those, to see which move each watch.
func (v *inverter) findSources(s sourceSearch, places []int, watches []*watch) {
	if len(watches) == 0 || len(places) == 0 || v.logs >= s.lastLog {
		return
	}
	trial := bytes.Clone(s.base)
	for _, at := range places {
		trial[at] = s.twin[at]
	}
	var moved []*watch
	for i, r := range v.read(trial, watches) {
		if w := watches[i]; w.moves(r) && len(places) == 1 {
			w.addSource(places[0], r)
		} else if w.moves(r) {
			moved = append(moved, w)
		}
	}
	v.findSources(s, places[:len(places)/2], moved)
	v.findSources(s, places[len(places)/2:], moved)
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

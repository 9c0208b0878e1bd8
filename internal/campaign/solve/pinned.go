package solve

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/abi"
)

const (
	// maxPinned is how many comparisons of one seed are tried, and maxPinnedPlaces how many places for each.
	maxPinned       = 4
	maxPinnedPlaces = 3
	// maxEquations is how many broken equations are solved again after one change.
	maxEquations = 3
)

// unpin handles fields that the seed ties to others, as by "a + b == total", so that
// changing one alone fails that check. It gives the field the value that a later
// comparison wants, and then solves each broken equation with the other fields.
func (v *inverter) unpin(watches []*watch) {
	passed, _ := v.log(v.seed)
	passed = slices.Clone(passed)
	plain, sources := newView(v.seed, v.seed), map[key][][]int{}
	for _, w := range watches[:min(len(watches), maxPinned)] {
		for _, c := range w.directChanges(plain) {
			input := c.apply(nil, v.seed)
			for range maxEquations {
				broken := v.lastBroken(passed, input)
				if broken == nil {
					break
				}
				input = v.solveAgain(broken, input, c, sources)
				if input == nil {
					break
				}
			}
		}
	}
}

// directChanges write one operand, or the next value, where the seed holds the other.
func (w *watch) directChanges(plain *view) (changes []change) {
	var room [8]byte
	a, b := w.base.numbers()
	for _, pair := range [...][2]uint64{{a, b}, {b, a}} {
		have, want := pair[0], pair[1]
		for _, l := range layouts {
			if l.size > w.size || !fits(have, w.size, l.size) || !fits(want, w.size, l.size) {
				continue
			}
			stored := l.encode(&room, have)
			found := plain.find(nil, stored, stored)
			for i := 0; i < len(found) && len(found) <= maxPinnedPlaces && len(changes) < 2*maxPinnedPlaces; i++ {
				for _, value := range [...]uint64{want, want + 1} {
					changes = append(changes, change{found[i], found[i] + l.size, string(l.encode(&room, value))})
				}
			}
		}
		if w.kind == abi.CompareConst {
			break
		}
	}
	return changes
}

// lastBroken returns the last equality that the seed passed and an input fails, before their logs part.
func (v *inverter) lastBroken(passed []abi.Compare, input []byte) (broken *watch) {
	compares, _ := v.log(input)
	repeats := map[key]int{}
	for i := range min(len(compares), len(passed)) {
		c := &compares[i]
		if c.Site != passed[i].Site {
			break
		}
		repeats[keyOf(c)]++
		if passed[i].A == passed[i].B && c.A != c.B && c.Kind() != abi.CompareMask {
			broken = &watch{key: keyOf(c), repeat: repeats[keyOf(c)], kind: c.Kind(), size: c.Width()}
		}
	}
	return broken
}

// solveAgain makes an equation hold without undoing a change. It remembers each equation's sources.
func (v *inverter) solveAgain(w *watch, input []byte, keep change, sources map[key][][]int) []byte {
	if _, known := sources[w.key]; !known {
		twin := bytes.Clone(input)
		for at := range input[:v.size] {
			twin[at] ^= 1
		}
		w.base = v.read(input, []*watch{w})[0]
		v.findSources(sourceSearch{input, twin, v.logs + maxSourceLogs}, 0, v.size, []*watch{w})
		sources[w.key] = w.usableSources()
	}
	for _, list := range sources[w.key] {
		others := slices.DeleteFunc(slices.Clone(list), func(at int) bool { return at >= keep.from && at < keep.to })
		p := problem{watch: w, base: input, sources: others, measure: func(input []byte) reading { return v.measure(w, input) }}
		if solved := p.solve(true); len(solved) == len(input) {
			return solved
		}
	}
	return nil
}

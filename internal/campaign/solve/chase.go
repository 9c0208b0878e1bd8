package solve

import (
	"bytes"

	"spotfuzz/internal/target/abi"
)

// chase goes on from a solved problem to the comparison that fails next, where
// coverage would not show the progress or would not allow the next step.
func (v *inverter) chase(p problem, solved []byte) {
	for range maxChase {
		next := v.nextFailing(p.watch, solved)
		if next == nil {
			return
		}
		if next.key != p.key {
			v.solveTogether(p, next, solved)
			return
		}
		// It is a loop over a word, whose next element lies close to the last.
		p = problem{watch: next, base: solved, sources: p.sources, measure: func(input []byte) reading { return v.measure(next, input) }}
		p.sources = p.neighbours()
		solved = p.solve(true)
		if solved == nil {
			return
		}
	}
}

// nextFailing returns the next unequal comparison at a watch's site or, failing that,
// one that comes soon. It prefers a constant, since a subtraction is logged too.
func (v *inverter) nextFailing(w *watch, input []byte) *watch {
	const soon = 4
	compares, _ := v.log(input)
	repeats := map[key]int{}
	var other *watch
	for i, passed := 0, -1; i < len(compares); i++ {
		c := &compares[i]
		k := keyOf(c)
		repeats[k]++
		failing := &watch{key: k, repeat: repeats[k], kind: c.Kind(), size: c.Width()}
		switch {
		case k == w.key && repeats[k] == w.repeat:
			passed = i
		case passed < 0 || c.A == c.B:
		case k == w.key:
			return failing
		case i > passed+soon || c.Kind() == abi.CompareMask:
		case other == nil || other.kind != abi.CompareConst && c.Kind() == abi.CompareConst:
			other = failing
		}
	}
	return other
}

// neighbours lists the bytes just after the sources, or else just before them, that move the operands.
func (p *problem) neighbours() (sources []int) {
	const reach = 8
	base := p.measure(p.base)
	probe := func(from, to int) {
		for at := max(from, 0); at < min(to, len(p.base)); at++ {
			trial := bytes.Clone(p.base)
			trial[at] ^= 1
			r := p.measure(trial)
			if r.seen && r != base {
				sources = append(sources, at)
			} else if len(sources) > 0 {
				return
			}
		}
	}
	first, last := p.sources[0], p.sources[len(p.sources)-1]
	probe(last+1, last+1+reach)
	if len(sources) == 0 {
		probe(first-reach, first)
	}
	return sources
}

// solveTogether handles a second equation in the fields of the first, which any change to
// one field alone would break. It moves one field, and solves the first again with another.
func (v *inverter) solveTogether(first problem, second *watch, solved []byte) {
	fields := first.fields()
	if first.isMemory() || len(solved) != len(first.base) || len(fields) != 2 {
		return
	}
	for i, free := range fields {
		keepFirst := func(input []byte) reading {
			again := first
			again.base, again.sources = input, fields[1-i]
			kept := again.solve(false)
			if kept == nil {
				return reading{}
			}
			return v.measure(second, kept)
		}
		p := problem{watch: second, base: solved, sources: free, measure: keepFirst}
		if p.solve(false) != nil {
			return
		}
	}
}

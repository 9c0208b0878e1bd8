package calls

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/calllist"
)

// looksAtData reports whether a plan's edges depend on what the data holds. For one that rejects
// all that it is given, that shows once garbage has a constant which its bytes were compared with.
func (e *explorer) looksAtData(p plan, data []byte) bool {
	const mostTried = 8
	junk := garbage(data, 0)
	base := e.try(p, junk)
	differs := func(other []byte) bool {
		o := e.try(p, other)
		return o.survives() && !slices.Equal(o.edges, base.edges)
	}
	if !base.survives() {
		return false
	} else if len(data) == len(junk) && differs(data) || differs(garbage(data, 1)) {
		return true
	}
	variants := e.withConstants(p, junk)
	return slices.ContainsFunc(variants[:min(len(variants), mostTried)], differs)
}

// takesName reports whether a plan gives the data as text to a function that wants a file's name. Any path would then be a traversal.
func (e *explorer) takesName(p plan) bool {
	if !p.has(calllist.String) && !p.has(calllist.StdString) {
		return false
	}
	missing := e.try(p, []byte("/dew/null")).edges
	return !slices.Equal(e.try(p, []byte("/dev/null")).edges, missing) && slices.Equal(e.try(p, []byte("/dex/null")).edges, missing)
}

// withConstants returns variants of some data, each with the other operand of a comparison in the place of its own bytes.
func (e *explorer) withConstants(p plan, data []byte) (variants [][]byte) {
	const matched = 4 // bytes of a call's argument
	replace := func(a, b []byte, known int) {
		for range 2 {
			if at := bytes.Index(data, a[:known]); at >= 0 && !bytes.Equal(a[:known], b[:known]) {
				variant := slices.Clone(data)
				copy(variant[at:], b)
				variants = append(variants, variant)
			}
			a, b = b, a
		}
	}
	compares, calls := e.compared(p, data)
	for _, c := range calls {
		replace(c.A[:], c.B[:], matched)
	}
	slices.SortStableFunc(compares, func(a, b abi.Compare) int { return int(b.Width()) - int(a.Width()) })
	for _, c := range compares {
		width := min(int(c.Width()), 8)
		if c.A|c.B < 1<<8 { // a byte that has been widened
			width = 1
		}
		replace(binary.LittleEndian.AppendUint64(nil, c.A)[:width], binary.LittleEndian.AppendUint64(nil, c.B)[:width], width)
		if width > 1 {
			replace(binary.BigEndian.AppendUint64(nil, c.A)[8-width:], binary.BigEndian.AppendUint64(nil, c.B)[8-width:], width)
		}
	}
	return variants
}

// followsData reports whether what a call does depends on the data. A call that only copies it out counts, since that drives the parser on.
func (e *explorer) followsData(s *state, a *addition) bool {
	own := a.edges.minus(s.edges)
	for _, other := range slices.Concat([][]byte{s.data[:len(s.data)/2]}, e.damagedCopies(a.plan, a.index, s.data)) {
		with := e.try(a.plan, other).edges
		if added := with.minus(e.try(s.plan, other).edges); added.beyond(a.edges) > 0 || len(added) > 0 && own.beyond(with) > 0 {
			return true
		}
	}
	return a.plan[a.index].Test == ">"
}

// leastCost is what a run takes beside its calls.
const leastCost = 15 * time.Microsecond

// worthOf weighs a list's edges against its cost, so that a fifth more edges make up for a third of the speed.
func worthOf(reached edges, cost time.Duration) float64 {
	return float64(len(reached)) / math.Pow(float64(cost+leastCost), 0.15)
}

// cost is the time of a run after its set-up. It is the least of a few, since other work may get in the way.
func (e *explorer) cost(p plan, data []byte) (least time.Duration) {
	least = time.Hour
	for range 4 {
		r := e.request(p, data, abi.Fast, 0).Last()
		least = min(least, r.Duration-r.StartUp)
	}
	return least
}

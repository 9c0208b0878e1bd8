package triage

import (
	"slices"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// comparedWith returns the values that would turn the first comparison with a
// constant after a load, if there is one before the next jump.
func comparedWith(load unwind.Frame) []uint64 {
	const furthest = 8 // instructions; unoptimised code goes through the frame first
	var in x86.Inst
	code := load.Code()
	for n := 0; n < furthest && in.Decode(code, 0) && in.Flow() == x86.Next; n, code = n+1, code[in.Len:] {
		if a, computes := in.Arithmetic(); computes && a.Op == x86.Cmp && a.Immediate {
			return []uint64{uint64(in.Imm), uint64(in.Imm + 1)}
		}
	}
	return nil
}

// findByConstant is for a test that every fill fails, such as == 7. It gives each read the
// constant that its code compares with. A site must also read fresh memory in refilled,
// a run with another fill, or it has only read data that equals the first fill.
func (q *inquiry) findByConstant(refilled *checkedRun) *Crash {
	const mostSites = 16 // the latest; each costs a few runs, and nothing has shown that one matters
	fresh := q.first().fresh
	for _, site := range slices.Backward(fresh[max(0, len(fresh)-mostSites):]) {
		if !slices.Contains(refilled.fresh, site) {
			continue
		}
		for _, value := range q.constantsAt(site) {
			flip := flipping(site, value)
			flipped := q.runChecked(flip)
			if d := q.steadyDifference(flipped, flip); d.matters() && flipped.report.Event == abi.EventFreshRead && q.readsOnlyUnwritten(site) {
				return q.describeRead(site, flipped)
			}
		}
	}
	return nil
}

// constantsAt is comparedWith for a site.
func (q *inquiry) constantsAt(site uint32) []uint64 {
	values, known := q.checked.constants[site]
	if known {
		return values
	}
	if stopped := q.runChecked(func(c *abi.CheckControl) { c.StopSite = site }); stopped.report.Event == abi.EventFreshRead {
		values = stopped.crash.compared
	}
	if q.ctx.Err() == nil { // a run that was cut short shows nothing
		q.checked.constants[site] = values
	}
	return values
}

// readsOnlyUnwritten reports whether a site reads the same fresh addresses under two fills. Unchecked
// code leaves the marks on what it writes, so its random bytes pass for fresh where they equal the fill.
func (q *inquiry) readsOnlyUnwritten(site uint32) bool {
	tally := func(fill uint32) uint64 {
		q.runChecked(func(c *abi.CheckControl) { c.Fill, c.TallySite = fill, site })
		return q.checked.control.Tally
	}
	return tally(abi.CheckFill) == tally(otherFills[1])
}

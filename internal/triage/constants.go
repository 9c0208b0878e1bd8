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

// findByConstant is for a test that every fill fails alike, such as == 7. It gives
// each read the constant that its code compares with. Refilled is a run with another
// fill, in which data that merely looks like the first is not fresh.
func (x *Examiner) findByConstant(input []byte, base, refilled *checkedRun) (*Crash, error) {
	const mostSites = 16 // each costs a few runs, and nothing has shown that one matters
	for _, site := range base.suspects()[:min(len(base.fresh), mostSites)] {
		if !slices.Contains(refilled.fresh, site) {
			continue
		}
		values, known := x.checked.constants[site]
		if !known {
			stopped, err := x.runChecked(input, func(c *abi.CheckControl) { c.StopSite = site })
			if err != nil {
				return nil, err
			}
			if stopped.report.Event == abi.EventFreshRead {
				values = stopped.crash.compared
			}
			x.checked.constants[site] = values
		}
		for _, value := range values {
			flip := flipping(site, value)
			flipped, err := x.runChecked(input, flip)
			if err != nil {
				return nil, err
			}
			d, err := x.steadyDifference(input, base, &flipped, flip)
			if err != nil {
				return nil, err
			}
			if !d.matters() || flipped.report.Event != abi.EventFreshRead {
				continue
			}
			unwritten, err := x.readsOnlyUnwritten(input, site)
			if err != nil {
				return nil, err
			}
			if unwritten {
				return x.describeRead(input, site, &flipped)
			}
		}
	}
	return nil, nil
}

// readsOnlyUnwritten reports whether a site takes the same bytes for fresh under two fills. Code that is
// not checked writes without clearing marks, and among random bytes of its there are some like any fill.
func (x *Examiner) readsOnlyUnwritten(input []byte, site uint32) (bool, error) {
	var tallies [2]uint64
	for i, fill := range []uint32{abi.CheckFill, otherFills[1]} {
		if _, err := x.runChecked(input, func(c *abi.CheckControl) { c.Fill, c.TallySite = fill, site }); err != nil {
			return false, err
		}
		tallies[i] = x.checked.control.Tally
	}
	return tallies[0] == tallies[1], nil
}

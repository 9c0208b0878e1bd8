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
	for _, site := range base.suspects() {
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
			_, steady, err := x.steadyDifference(input, base, &flipped, flip)
			if err != nil {
				return nil, err
			}
			if steady && flipped.report.Event == abi.EventFreshRead {
				return x.describeRead(input, site, &flipped)
			}
		}
	}
	return nil, nil
}

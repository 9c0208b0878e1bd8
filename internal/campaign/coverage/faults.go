package coverage

import "spotfuzz/exec"

// Faults tells crashes, or hangs, apart as AFL does: a run is new if it takes an
// edge that no earlier one took, or misses an edge that all of them took. Counts
// are left out, since a fault cuts a loop at any point. The zero value is empty.
type Faults struct {
	ever   []bool
	always []uint32 // in order
	any    bool
}

// IsNew reports whether hits differs from the runs added so far.
func (f *Faults) IsNew(hits []exec.Hit) bool {
	missing := f.always
	for _, hit := range hits {
		if int(hit.Edge) >= len(f.ever) || !f.ever[hit.Edge] {
			return true
		}
		if len(missing) > 0 && missing[0] == hit.Edge {
			missing = missing[1:]
		}
	}
	return !f.any || len(missing) > 0
}

// Unseen returns the hits whose edges no run so far has taken.
func (f *Faults) Unseen(hits []exec.Hit) (unseen []exec.Hit) {
	for _, hit := range hits {
		if int(hit.Edge) >= len(f.ever) || !f.ever[hit.Edge] {
			unseen = append(unseen, hit)
		}
	}
	return unseen
}

// Add records one run.
func (f *Faults) Add(hits []exec.Hit) {
	var always []uint32
	earlier := f.always
	for _, hit := range hits {
		if grow := int(hit.Edge) + 1 - len(f.ever); grow > 0 {
			f.ever = append(f.ever, make([]bool, grow)...)
		}
		f.ever[hit.Edge] = true
		for len(earlier) > 0 && earlier[0] < hit.Edge {
			earlier = earlier[1:]
		}
		if !f.any || len(earlier) > 0 && earlier[0] == hit.Edge {
			always = append(always, hit.Edge)
		}
	}
	f.always, f.any = always, true
}

package triage

import (
	"slices"

	"spotfuzz/internal/target/abi"
)

func (x *Examiner) ignores(c *Crash) bool { return c != nil && slices.Contains(x.ignored, c.ID) }

// spareKey is the entry of Spared that lets the checked build run on past an error, or 0 if there can be none. A
// write would damage the heap, and a read inside the C library may be another caller's bug the next time.
func spareKey(c *Crash, report *abi.CheckReport) uint32 {
	if c.Heap == nil || c.Heap.Misuse == uninitialised || c.Access != read || report.Site == 0 || c.Site != c.Stack[0] {
		return 0
	}
	return report.Site + uint32(report.Event)
}

// examinePastIgnored is examine that looks for another bug behind a bad read which is ignored.
func (x *Examiner) examinePastIgnored(t trial) (Finding, error) {
	first, err := x.examine(t)
	if x.checked == nil {
		return first, err
	}
	defer func() { x.checked.spared = nil }()
	t.stdout, t.stderr = nil, nil
	found := first
	for err == nil && x.ignores(found.Crash) && found.Crash.spare != 0 && !slices.Contains(x.checked.spared, found.Crash.spare) {
		x.checked.spared = append(x.checked.spared, found.Crash.spare)
		found, err = x.examine(t)
	}
	if found.Crash == nil || x.ignores(found.Crash) {
		found = first
	}
	if found.Crash != nil {
		found.Crash.Spared = x.checked.spared
	}
	return found, err
}

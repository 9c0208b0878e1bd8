package triage

// shareName gives a crash the id that it has under --heap-check, if its own instruction or call is the first
// to misuse the heap. An overflow is then one bug, whether it stops in time or runs on until it faults.
func (x *Examiner) shareName(t trial, c *Crash, firstChecked func() (checkedRun, error)) error {
	if c.Heap != nil || c.Class != WildRead && c.Class != WildWrite && c.Class != HeapMisuse {
		return nil
	}
	var cause *Crash
	var err error
	if x.checked != nil {
		var first checkedRun
		first, err = firstChecked()
		cause = first.crash
	}
	if cause == nil && err == nil && x.guardable {
		var guarded Finding
		guarded, err = x.runGuarded(t)
		cause = guarded.Crash
	}
	if cause != nil && cause.Heap != nil && cause.Site == c.Site && cause.Heap.isNearBlock() {
		c.ID = cause.ID
	}
	return err
}

// isNearBlock tells a misuse of the block from a wild access that has happened to land by one.
func (h *Heap) isNearBlock() bool {
	const widestAccess = 64
	return -widestAccess <= h.Offset && h.Offset < int64(h.Size)+widestAccess
}

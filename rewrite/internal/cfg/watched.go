package cfg

import (
	"maps"
	"slices"
)

// keepWatched keeps the functions that have a label which other code or data
// refers to and which they cannot jump to, in a file that handles signals. That is
// the shape of a handler that compares the interrupted address with the label.
func (r *recovery) keepWatched() {
	handles := r.Image.IsStatic() && !r.Image.IsLibrary() // a static program has no imports to tell by
	for _, name := range r.slots {
		handles = handles || name == "sigaction" || name == "__sigaction"
	}
	if !handles {
		return
	}
	for _, addr := range slices.Concat(r.foreignLabels, slices.Collect(maps.Values(r.pointers)), r.labelPairs()) {
		if e := r.labelIn(addr); e != nil {
			r.keepExtent(e, keptWatched)
		}
	}
}

// labelIn returns the function in which addr is a label that only an address in a register could lead to, or nil.
func (r *recovery) labelIn(addr uint64) *extent {
	e := r.extentAt(addr)
	if e == nil || e.Go || e.switches || addr == e.Start || !r.is(addr, markStart) || r.is(addr, markEntry) {
		return nil
	}
	if b := r.BlockAt(addr); b > 0 && r.Blocks[b-1].Flow.Calls() {
		return nil // a return address
	}
	return e
}

func (r *recovery) keepExtent(e *extent, reason string) {
	if b := r.BlockAt(e.Start); b != None && !r.Functions[r.Blocks[b].Function].fragment {
		r.Functions[r.Blocks[b].Function].keep = reason
	}
}

// labelPairs finds tables of labels where no relocations show them. Any number may look like
// one label, so it takes two of one function side by side, as a fault's place and where to go on are.
func (r *recovery) labelPairs() (labels []uint64) {
	if r.Image.PositionIndependent() {
		return nil
	}
	for addr, target := range r.eachPointer {
		if e, next := r.labelIn(target), r.pointerAt(addr+8); e != nil && next != target && next != e.Start && e.Has(next) && r.onBoundary(e, next) {
			labels = append(labels, target)
		}
	}
	return labels
}

// keepRestartable keeps the functions that hold a restartable sequence, which the kernel knows by its address.
func (r *recovery) keepRestartable() {
	const size, startAt = 32, 8 // of struct rseq_cs
	section := r.Image.Section("__rseq_cs")
	if section == nil {
		return
	}
	for at := uint64(0); at+size <= min(section.Size, uint64(len(r.Image.At(section.Addr)))); at += size {
		if e := r.extentAt(r.pointerAt(section.Addr + at + startAt)); e != nil {
			r.keepExtent(e, keptRestartable)
		}
	}
}

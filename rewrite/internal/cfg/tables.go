package cfg

import (
	"encoding/binary"

	"spotfuzz/internal/binary/x86"
)

// Jump tables are read only to learn which blocks exist. The jump itself still
// goes through the original table and then looks its target up, so reading too
// far or not far enough costs coverage at worst.

// nearby is how far a case may lie from its switch where no bounds are known.
const nearby = 1 << 16

// manySwitches stands in switchOf for a case that more than one jump may reach.
const manySwitches = 1

// reference is an address that code at from computes.
type reference struct {
	from, table uint64
	jump        uint64 // the indirect jump that indexes it, if one is known
}

func (r *recovery) addReference(from, table, jump uint64) {
	if r.caseAt(table, 0, true) != 0 || r.caseAt(table, 0, false) != 0 {
		r.referenced[table] = true
		r.references = append(r.references, reference{from, table, jump})
	}
}

func (r *recovery) addSwitch(jump, table uint64, e *extent) {
	if table != 0 {
		r.addReference(jump, table, jump)
	} else if e != nil {
		e.strays = true
	}
	if e != nil && !e.switches {
		e.switches = true
		r.switches = append(r.switches, e)
	}
}

// caseAt returns an entry of a table of offsets or of addresses, or 0 if it
// does not point into the text.
func (r *recovery) caseAt(table, index uint64, offsets bool) uint64 {
	var target uint64
	if !offsets {
		target = r.pointerAt(table + 8*index)
	} else if b := r.Image.At(table + 4*index); len(b) >= 4 && [4]byte(b) != [4]byte{} {
		target = table + uint64(int32(binary.LittleEndian.Uint32(b)))
	}
	if !r.inText(target) && !r.inText(target-1) {
		return 0
	}
	return target
}

func (r *recovery) exploreTables() {
	for len(r.references) > 0 {
		references := r.references
		r.references = nil
		indexed := map[uint64]bool{}
		for _, ref := range references {
			indexed[ref.table] = indexed[ref.table] || ref.jump != 0
		}
		for _, ref := range references {
			// A table's address is often loaded far from its jump, outside a loop.
			e := r.extentAt(ref.from)
			if ref.jump != 0 || !indexed[ref.table] && !r.is(ref.table, markStart) && (e == nil || e.switches) {
				r.readTable(ref, e)
			}
		}
	}
}

func (r *recovery) readTable(ref reference, from *extent) {
	offsets, size := true, uint64(4)
	if r.caseAt(ref.table, 0, false) != 0 {
		offsets, size = false, 8
	}
	for i := uint64(0); i == 0 || !r.referenced[ref.table+i*size]; i++ {
		target := r.caseAt(ref.table, i, offsets)
		if from != nil && target == from.End && !r.is(target, markEntry) {
			continue // a case that cannot happen
		}
		if !r.isCase(target, ref.from) {
			break
		}
		if old, ok := r.switchOf[target]; ref.jump == 0 || ok && old != ref.jump || r.is(target, markEntry) {
			r.switchOf[target] = manySwitches
		} else {
			r.switchOf[target] = ref.jump
		}
		r.addLookUp(target)
	}
	if r.is(ref.from, markProven) && from != nil {
		r.explore(markProven)
	} else {
		r.explore(0)
	}
}

func (r *recovery) isCase(target, from uint64) bool {
	if e := r.extentAt(target); e != nil {
		return r.onBoundary(e, target)
	}
	return target-from+nearby < 2*nearby && (r.is(target, markStart) || !r.is(target, markCode) && r.plausible(target))
}

// onBoundary reports whether an instruction of e starts at addr.
func (r *recovery) onBoundary(e *extent, addr uint64) bool {
	if r.is(addr, markCode) {
		return r.is(addr, markStart)
	}
	if !e.swept {
		e.swept = true
		var in x86.Inst
		for at := e.Start; at < e.End; at++ {
			if r.is(at, markCode) {
				continue
			}
			if r.decode(&in, at) && !r.any(at, in.End(), markCode) {
				r.mark(at, markSwept)
				at = in.End() - 1
			}
		}
	}
	return r.is(addr, markSwept)
}

// exploreOrphans takes the code that nothing leads to, in functions with an
// indirect jump, for the targets of a table of some other form.
func (r *recovery) exploreOrphans() {
	switches := r.switches
	r.switches = nil
	var in x86.Inst
	for _, e := range switches {
		for addr := e.Start; addr < e.End; addr++ {
			if !r.is(addr, markCode) && r.onBoundary(e, addr) && r.decode(&in, addr) && !in.IsPadding() && r.plausible(addr) {
				r.addLookUp(addr)
				r.explore(0)
			}
		}
	}
}

// exploreAfterJumps does the same where the function's extent is unknown, with
// the code that follows the jump, up to the next function that is certainly one.
func (r *recovery) exploreAfterJumps() {
	const reach = 4096 // bytes; a packed program's body must not pass for its loader's cases
	jumps := r.unbounded
	r.unbounded = nil
	var in x86.Inst
	for _, jump := range jumps {
		r.lookUpAt = append(r.lookUpAt, jump)
		for addr := jump; addr < jump+reach && !r.is(addr, markEntry|markCalled) && r.extentAt(addr) == nil; addr++ {
			switch {
			case r.is(addr, markCode) || !r.decode(&in, addr):
			case in.IsPadding():
				addr = in.End() - 1
			case r.plausible(addr):
				r.addLookUp(addr)
				r.explore(0)
			}
		}
	}
}

package emit

import (
	"encoding/binary"
	"slices"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
)

// A stack protector copies a secret from the thread block into a slot just above
// the frame's arrays, and compares the two before returning. The checked build
// marks the slot between those moments.

func usesSecret(in x86.Inst) bool {
	const secret = 0x28
	return in.RM.Memory && in.RM.Prefix == x86.FS && in.RM.Base == x86.NoReg && in.RM.Index == x86.NoReg && in.RM.Disp == secret && in.Wide
}

// findCanary looks in the block for the store that fills the slot.
func (c *checker) findCanary(w *writer) {
	i := slices.IndexFunc(c.insts, usesSecret)
	c.usesSecret = i >= 0
	if c.traits.fillsCanary != 0 || i < 0 || !c.insts[i].Is(0x8b) {
		return
	}
	holder := c.insts[i].Reg
	for _, in := range c.insts[i+1:] {
		if in.Is(0x89) && in.Wide && in.Reg == holder && w.inFrame(&in) {
			c.traits.canary, c.traits.fillsCanary = in.RM, in.Addr
			return
		}
		if written, known := writtenRegisters(&in); written.Has(holder) || !known && in.Map == x86.MapBase && !in.Access().Writes {
			return
		}
	}
}

// readsCanary reports whether an instruction may be the slot's last use. Clearing
// the mark of some other slot does no harm.
func (c *checker) readsCanary(w *writer, in *x86.Inst) bool {
	if !in.Wide || in.Access().Writes || !in.Access().Reads || !w.inFrame(in) {
		return false
	}
	return c.traits.fillsCanary != 0 && in.RM == c.traits.canary || c.usesSecret
}

// canaryTag is that of the slot which w.in fills.
func (w *writer) canaryTag() uint32 {
	var distance int32
	if slot := w.in.RM; len(w.frame.Rows) > 0 {
		cfa := w.frame.Rows[w.frame.RowIndex(w.in.Addr)].CFA
		if !cfa.IsExpression && (cfa.Reg == ehframe.RegRBP && slot.Base == x86.RBP || cfa.Reg == ehframe.RegRSP && slot.Base == x86.RSP) {
			distance = cfa.Offset - slot.Disp
		}
	}
	return abi.CanaryTag(w.f.Start, uint64(distance))
}

// markSlot sets the shadow of eight bytes to 0, or to a tag, whose sign fills the upper half.
func (w *writer) markSlot(slot x86.Operand, tag uint32) {
	w.standFor(w.in.Addr, 0)
	w.opOn(x86.Set64, x86.RAX, &w.in, shadowOf(slot, 0))
	w.bytes(binary.LittleEndian.AppendUint32(nil, tag)...)
}

package emit

import (
	"math/bits"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// logVectors logs the operands of w.in, before it runs, if it compares floating-point numbers or vectors.
func (w *writer) logVectors(b *cfg.Block, code []byte) {
	c, ok := w.in.VectorComparison(code)
	// The Go runtime cannot take a fault inside a probe, and its stacks have no room for vectors.
	// The address of a thread-local operand cannot be had from lea.
	switch {
	case !ok || w.f.Go && (c.Kind != x86.ScalarFloats || c.Memory.Memory) || c.Memory.Prefix != 0:
	case c.Kind == x86.ScalarFloats:
		w.standFor(w.in.Addr, 0)
		w.withStack(func() { w.logFloats(c) })
	case c.Kind == x86.PackedValues || w.blockHas(b, (*x86.Inst).IsVectorTest):
		w.standFor(w.in.Addr, 0)
		w.withStack(func() { w.logPacked(c) })
	}
}

func (w *writer) blockHas(b *cfg.Block, is func(*x86.Inst) bool) bool {
	var in x86.Inst
	for range w.Graph.Walk(b, &in) {
		if is(&in) {
			return true
		}
	}
	return false
}

// pushVector pushes size bytes of a vector register.
func (w *writer) pushVector(r x86.VectorReg, size int) {
	w.reserve(int32(size))
	w.code = x86.AppendVectorStore(w.code, r, size, w.in.Vector)
}

// pushFloat pushes the low 8 bytes of a vector register, with 8 more that are not used above them.
func (w *writer) pushFloat(r x86.VectorReg) { w.pushVector(r, 16) }

func (w *writer) logFloats(c x86.VectorComparison) {
	log2Width := uint8(bits.TrailingZeros(uint(c.Size)))
	w.pushFloat(c.A)
	if c.Memory.Memory {
		w.pushOperand(c.Memory, log2Width, 0)
		w.op(x86.PushRM, x86.RAX, x86.At(x86.RSP, 8))
	} else {
		w.pushFloat(c.B)
		w.op(x86.PushRM, x86.RAX, x86.At(x86.RSP, 16))
	}
	w.noteStack(8)
	w.pushConstant(int32(abi.CompareSite(abi.CompareFloat, uint32(log2Width), w.site())))
	w.callRoutine(compare)
}

// logPacked logs two vectors as if they were the arguments of memcmp.
func (w *writer) logPacked(c x86.VectorComparison) {
	size, saved := int32(c.Size), [...]x86.Reg{x86.RDI, x86.RSI, x86.RDX}
	for _, r := range saved {
		w.push(r)
	}
	before := w.pushed
	if c.Memory.Memory {
		w.opOn(x86.LEA, x86.RSI, &w.in, c.Memory)
	} else {
		w.pushVector(c.B, c.Size)
		w.op(x86.LEA, x86.RSI, x86.At(x86.RSP, 0))
	}
	w.pushVector(c.A, c.Size)
	w.op(x86.LEA, x86.RDI, x86.At(x86.RSP, 0))
	w.pushConstant(size)
	w.pop(x86.RDX)
	w.pushConstant(int32(abi.CompareSite(abi.CompareVector, 0, w.site())))
	w.callRoutine(compareCall)
	w.reserve(before - w.pushed)
	for i := range saved {
		w.pop(saved[len(saved)-1-i])
	}
}

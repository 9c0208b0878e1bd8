package emit

import "spotfuzz/internal/binary/x86"

// unseenDepth is the room that a probe leaves for data that a function
// reaches below the stack pointer by an index, where its depth cannot be read from the code.
const unseenDepth = 1024

// maxDepth bounds what is believed of a displacement, so that a probe cannot run off a small stack.
const maxDepth = 64 << 10

// stackDepth is how far below the stack pointer the function may keep data. The ABI
// allows 128 bytes, but hand-written code that expects no signal takes more.
func (w *writer) stackDepth() int32 {
	if w.f.Go {
		return 0
	}
	if w.depthOf != w.f {
		w.depthOf, w.depth = w.f, w.findStackDepth()
	}
	return w.depth
}

// findStackDepth reads the function in address order, following the registers that
// are set from the stack pointer, and the room that it reserves after setting them.
func (w *writer) findStackDepth() int32 {
	var in x86.Inst
	var offsets [x86.NoReg + 1]int64 // from the stack pointer at the function's start
	fromStack := x86.RegSet(1) << x86.RSP
	depth, indexed, leaf := int64(0), false, true
	for i := w.f.First; i < w.f.Last; i++ {
		leaf = leaf && !w.Graph.Blocks[i].Flow.Calls()
		for range w.Graph.Walk(&w.Graph.Blocks[i], &in) {
			onStack := in.RM.Memory && in.RM.Base < x86.RIP && fromStack.Has(in.RM.Base)
			offset := offsets[in.RM.Base] + int64(in.RM.Disp)
			if onStack && offset <= offsets[x86.RSP] {
				depth, indexed = max(depth, offsets[x86.RSP]-offset), indexed || in.RM.Index != x86.NoReg
			}
			switch {
			case (in.Is(0x81) || in.Is(0x83)) && in.Ext() == uint8(x86.Sub) && !in.RM.Memory && in.RM.Base == x86.RSP:
				offsets[x86.RSP] -= max(in.Imm, 0)
			case in.Map == x86.MapBase && in.Op&0xf8 == 0x50: // push
				offsets[x86.RSP] -= 8
			case in.Is(0x89) && !in.RM.Memory && in.Reg == x86.RSP: // mov reg, rsp
				offsets[in.RM.Base], fromStack = offsets[x86.RSP], fromStack|1<<in.RM.Base
			case in.IsLEA() && onStack && in.Reg != x86.RSP:
				offsets[in.Reg], fromStack = offset, fromStack|1<<in.Reg
			}
		}
	}
	// A function that calls others indexes upwards, since a call overwrites what lies below.
	if indexed && leaf {
		depth += unseenDepth
	}
	return max(w.redZone(), int32(min(depth+15, maxDepth)&^15))
}

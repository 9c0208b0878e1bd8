package emit

import (
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/probes"
)

// markCell follows w.in, if that loads a state from a table, with code that sets
// the counter of the value. It is set and not increased, since how often a state
// comes up says little that the loop's own counter does not.
func (w *writer) markCell() {
	if w.Build != abi.Fast && w.Build != abi.Checked {
		return
	}
	cells, found := w.Plan.Reads[w.in.Addr]
	if !found {
		return
	}
	w.standFor(w.in.Addr, 0)
	w.withStack(func() {
		w.push(x86.RAX)
		w.push(x86.RCX)
		w.op(x86.Load32, x86.RCX, x86.Register(w.in.Reg))
		if cells.Wide {
			w.bytes(0x0f, 0x90, 0xc0, 0x9f)             // seto al; lahf
			w.bytes(0x69, 0xc9, 0xb9, 0x79, 0x37, 0x9e) // imul ecx, ecx, 2^32 over the golden ratio
			w.bytes(0xc1, 0xe9, 32-probes.WideCellBits) // shr ecx
			w.bytes(0x04, 0x7f, 0x9e)                   // add al, 127; sahf
		} else {
			w.op(x86.Load8, x86.RCX, x86.Register(x86.RCX))
		}
		w.opAt(x86.LEA, x86.RAX, toCounter, uint64(cells.First))
		w.op(x86.Set8, x86.RAX, x86.Operand{Memory: true, Base: x86.RAX, Index: x86.RCX})
		w.bytes(1)
		w.pop(x86.RCX)
		w.pop(x86.RAX)
	})
}

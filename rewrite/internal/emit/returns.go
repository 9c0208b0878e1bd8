package emit

import (
	"spotfuzz/internal/binary/x86"
	"spotfuzz/rewrite/internal/cfg"
)

// A direct call of a function that reads its return address pushes the original one. An indirect
// call cannot know, so the function translates the address as it is entered, and looks it up to return.

// noteIndirectReturn follows the indirect call that ends block i.
func (w *writer) noteIndirectReturn(i int32) {
	b := &w.Graph.Blocks[i]
	if !w.Graph.TranslatesReturns || b.Flow != x86.IndirectCall || b.Next == cfg.None {
		return
	}
	w.place(w.label(returnOf, i))
	w.unit.indirectReturns = append(w.unit.indirectReturns, landing{b.End(), uint32(w.label(returnOf, i))})
	if !w.Graph.Blocks[b.Next].LookedUp {
		w.deferred = append(w.deferred, stub{returnOf, i})
	}
}

func (w *writer) writeReturnLanding(i int32) {
	end := w.Graph.Blocks[i].End()
	w.standFor(end-1, 0)
	w.writeLanding(end)
	w.jump(jumpAlways, w.label(returnOf, i))
}

// translateReturn is for the entry of a function.
func (w *writer) translateReturn() {
	w.withStackBelow(w.redZone(), func() {
		w.push(x86.RCX)
		top := x86.At(x86.RSP, w.pushed)
		w.op(x86.Load64, x86.RCX, top)
		w.callRoutine(lookUpReturn)
		store := x86.Store64.Append(nil, x86.RCX, top)
		w.bytes(0xe3, byte(len(store))) // jrcxz
		w.bytes(store...)
		w.pop(x86.RCX)
	})
}

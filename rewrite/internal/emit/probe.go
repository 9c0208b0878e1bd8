package emit

import (
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/probes"
)

// redZone is the room below the stack pointer that a function may use unannounced.
func (w *writer) redZone() int32 {
	if w.f.Go {
		return 0
	}
	return 128
}

// counts reports whether this build has a probe on an edge.
func (w *writer) counts(edge uint32) bool {
	switch w.Build {
	case abi.Fast:
		return edge < w.Plan.Probed
	case abi.Timed:
		return edge != probes.NoEdge
	}
	return false
}

// probe counts an edge that leads to block to.
func (w *writer) probe(edge uint32, to int32) {
	switch {
	case !w.counts(edge):
	case w.Build == abi.Timed:
		w.withStack(func() {
			w.pushConstant(int32(w.Descriptor.FirstEdge + edge))
			w.callRoutine(timedEdge)
		})
	case !w.Graph.Blocks[to].FlagsLive:
		w.opAt(x86.Inc8, x86.RAX, toCounter, uint64(edge))
	default:
		if free := w.Graph.FreeRegister(&w.Graph.Blocks[to]); free != x86.NoReg {
			w.countWith(free, edge)
			return
		}
		w.withStack(func() {
			w.push(x86.RAX)
			w.countWith(x86.RAX, edge)
			w.pop(x86.RAX)
		})
	}
}

// countWith counts an edge without changing the flags.
func (w *writer) countWith(scratch x86.Reg, edge uint32) {
	w.opAt(x86.Load8, scratch, toCounter, uint64(edge))
	w.op(x86.LEA, scratch, x86.At(scratch, 1))
	w.opAt(x86.Store8, scratch, toCounter, uint64(edge))
}

// withStack lets write push, and afterwards drops what it left on the stack.
func (w *writer) withStack(write func()) {
	before := w.pushed
	w.reserve(w.redZone())
	write()
	w.reserve(before - w.pushed)
}

func (w *writer) callRoutine(r routine) { w.jumpOut(jumpCall, toRoutine, uint64(r)) }

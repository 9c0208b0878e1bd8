package emit

import (
	"spotfuzz/internal/binary/x86"
	"spotfuzz/rewrite/internal/probes"
)

// redZone is the room below the stack pointer that a function may use unannounced.
func (w *writer) redZone() int32 {
	if w.f.Go {
		return 0
	}
	return 128
}

// counter makes the fast build: 8-bit counters on the probed edges.
type counter struct{ unchanged }

func (counter) counts(w *writer, edge uint32) bool { return edge < w.Plan.Probed }

func (counter) count(w *writer, edge uint32, to int32) {
	if !w.Graph.Blocks[to].FlagsLive {
		w.opAt(x86.Inc8, x86.RAX, toCounter, uint64(edge))
		return
	}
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

// timer makes the timed build: a call of the runtime on every edge.
type timer struct{ unchanged }

func (timer) counts(_ *writer, edge uint32) bool { return edge != probes.NoEdge }

func (timer) count(w *writer, edge uint32, _ int32) {
	w.withStack(func() {
		w.pushConstant(int32(w.Descriptor.FirstEdge + edge))
		w.callRoutine(timedEdge)
	})
}

func (timer) startBlock(w *writer, i int32) {
	if b := &w.Graph.Blocks[i]; w.f.Go && !b.Flow.Calls() && w.local(b.Taken) && b.Taken <= i {
		// Signals arrive after slow instructions. Without one outside the probes,
		// the Go runtime would hardly ever find this loop where it can preempt it.
		w.bytes(0x0f, 0xae, 0xe8) // lfence
	}
}

// countWith counts an edge without changing the flags.
func (w *writer) countWith(scratch x86.Reg, edge uint32) {
	w.opAt(x86.Load8, scratch, toCounter, uint64(edge))
	w.op(x86.LEA, scratch, x86.At(scratch, 1))
	w.opAt(x86.Store8, scratch, toCounter, uint64(edge))
}

// withStack lets write push, and afterwards drops what it left on the stack.
func (w *writer) withStack(write func()) { w.withStackBelow(w.stackDepth(), write) }

func (w *writer) withStackBelow(depth int32, write func()) {
	before := w.pushed
	w.reserve(depth)
	write()
	w.reserve(before - w.pushed)
}

func (w *writer) callRoutine(r routine) { w.jumpOut(jumpCall, toRoutine, uint64(r)) }

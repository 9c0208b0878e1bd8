package emit

import (
	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/rewrite/internal/cfg"
)

// unit is one function's copy, before it has an address.
type unit struct {
	addr     uint64
	code     []byte
	refs     []ref // with final offsets
	landings []landing
	// indirectReturns are where its indirect calls return to, if those are translated.
	indirectReturns []landing
	unwind
}

// landing is where a look-up of an original address leads.
type landing struct {
	original uint64
	offset   uint32 // a label until the function is finished
}

// stub is code that control passes on one way into a block.
type stub struct {
	kind  stubKind
	block int32
}

type stubKind uint8

const (
	bodyOf   stubKind = iota // no stub, but the block itself
	entryOf                  // the way in from an unknown place
	takenOf                  // the way out by the block's conditional branch
	callOf                   // the look-up for the block's indirect call
	returnOf                 // the way back to after that call, by its original address
	labelsOf                 // how many labels each block has
)

// writer lays out one function after another. Blocks keep their order, so they
// fall through as the original's did. A stub goes right before its block where
// that costs no jump, and otherwise into the next gap that nothing falls through.
type writer struct {
	asm
	*module
	build    instrumenter
	f        *cfg.Function
	unit     *unit
	before   []int32 // for each block, the one whose taken stub goes right before it
	deferred []stub
	falls    bool // control may run off the end of the code so far
	in       x86.Inst
	frame    ehframe.Frame
	depth    int32 // stackDepth of the function depthOf
	depthOf  *cfg.Function
}

func (w *writer) label(kind stubKind, block int32) label {
	return label((block-w.f.First)*int32(labelsOf) + int32(kind))
}

func (w *writer) local(block int32) bool { return w.f.First <= block && block < w.f.Last }

func (w *writer) writeFunction(m *module, index int) {
	w.module, w.f, w.unit, w.falls = m, &m.Graph.Functions[index], &m.units[index], false
	if w.build == nil {
		w.build = newInstrumenter(m.Build)
	}
	w.reset(int(w.label(bodyOf, w.f.Last)))
	w.chooseStubsBefore()
	for i := w.f.First; i < w.f.Last; i++ {
		w.writeWaysIn(i)
		w.writeBlock(i)
		if !w.falls {
			w.writeDeferred()
		}
	}
	w.build.endFunction(w)

	u := w.unit
	u.code = w.finish()
	u.refs = make([]ref, len(w.refs))
	for i, r := range w.refs {
		r.at = w.offset(r.point)
		u.refs[i] = r
	}
	for _, list := range [][]landing{u.landings, u.indirectReturns} {
		for i := range list {
			list[i].offset = w.offset(w.labels[list[i].offset])
		}
	}
	for i := w.f.First; i < w.f.Last; i++ {
		m.bodies[i] = w.offset(w.labels[w.label(bodyOf, i)])
		m.entries[i] = w.offset(w.labels[w.label(entryOf, i)])
	}
	w.describeFrames()
}

// needsStub reports whether a block's taken branch passes a probe.
func (w *writer) needsStub(i int32) bool {
	return w.Graph.Blocks[i].Flow.Conditional() && w.build.counts(w, w.Plan.Blocks[i].Taken)
}

// chooseStubsBefore gives the place before a block to a loop's back edge, at the
// price of one jump on entering the loop. Else any branch gets it, if it is free.
func (w *writer) chooseStubsBefore() {
	blocks := w.Graph.Blocks
	w.before = w.before[:0]
	for i := w.f.First; i < w.f.Last; i++ {
		w.before = append(w.before, cfg.None)
	}
	for i := w.f.First; i < w.f.Last; i++ {
		to := blocks[i].Taken
		if !w.needsStub(i) || !w.local(to) {
			continue
		}
		chosen := &w.before[to-w.f.First]
		free := !blocks[to].Entered && (to == w.f.First || blocks[to-1].Next != to)
		if to <= i && *chosen < to || free && *chosen == cfg.None {
			*chosen = i
		}
	}
}

func (w *writer) writeWaysIn(i int32) {
	if w.Graph.Blocks[i].Entered {
		if w.falls {
			w.deferred = append(w.deferred, stub{entryOf, i})
		} else {
			w.writeEntry(i)
			w.falls = true
		}
	}
	if from := w.before[i-w.f.First]; from != cfg.None {
		if w.falls {
			w.jump(jumpAlways, w.label(bodyOf, i))
		}
		if from >= i {
			w.jump(jumpAlign, 0)
		}
		w.writeTaken(from)
	}
}

func (w *writer) writeEntry(i int32) {
	b := &w.Graph.Blocks[i]
	w.standFor(b.Addr, 0)
	if b.LookedUp {
		w.writeLanding(b.Addr)
	}
	w.place(w.label(entryOf, i))
	if w.Graph.TranslatesReturns && w.f.ReadsReturnAt(b.Addr) {
		w.translateReturn()
	}
	w.probe(w.Plan.Blocks[i].Entry, i)
}

func (w *writer) writeTaken(i int32) {
	b := &w.Graph.Blocks[i]
	w.standFor(b.End()-1, 0)
	w.place(w.label(takenOf, i))
	w.probe(w.Plan.Blocks[i].Taken, b.Taken)
}

func (w *writer) writeDeferred() {
	for _, s := range w.deferred {
		switch s.kind {
		case entryOf:
			w.writeEntry(s.block)
			w.goTo(jumpAlways, s.block, 0)
		case takenOf:
			w.writeTaken(s.block)
			w.goTo(jumpAlways, w.Graph.Blocks[s.block].Taken, 0)
		case returnOf:
			w.writeReturnLanding(s.block)
		default:
			w.writeCallLookUp(s.block)
		}
	}
	w.deferred = w.deferred[:0]
}

func (w *writer) writeBlock(i int32) {
	b, in := &w.Graph.Blocks[i], &w.in
	w.place(w.label(bodyOf, i))
	w.standFor(b.Addr, 0)
	if i == w.Graph.GoSignalEntry {
		w.callRoutine(goSignal)
	}
	if _, allocates := w.Checks.Hooks[b.Addr]; allocates || b.Addr == w.Checks.Main {
		w.bytes(0x0f, 0x1f, 0x44, 0, 0) // a no-op, as room for the jump by which a fault reaches it
	}
	w.build.startBlock(w, i)
	w.startCopy(b.Addr)
	for code := range w.Graph.Walk(b, in) {
		switch {
		case in.End() == b.End() && b.Flow != x86.Next && b.Flow != x86.Stop:
			w.writeTransfer(i, code)
		case in.IsNop() && in.End() == b.End() && in.Addr != b.Addr:
			// It aligned the next block, which now lies elsewhere.
		default:
			w.build.instruction(w, b, code)
			w.markCell()
		}
	}
	w.falls = b.Next == i+1 && w.local(b.Next)
	if !b.Flow.Continues() && b.Flow != x86.Stop {
		return
	}
	if b.Flow == x86.Next && w.local(b.Next) {
		w.standFor(b.End(), 0) // the last instruction may have changed the frame
	} else {
		w.standFor(b.End()-1, 0)
	}
	w.probe(w.Plan.Blocks[i].Next, b.Next)
	if !w.falls {
		w.goTo(jumpAlways, b.Next, b.End())
	}
}

// goTo jumps or calls to a block, or to addr in the original if there is none.
func (w *writer) goTo(kind uint8, block int32, addr uint64) {
	switch {
	case block == cfg.None:
		w.jumpOut(kind, toOriginal, addr)
	case w.local(block):
		w.jump(kind, w.label(bodyOf, block))
	default:
		w.jumpOut(kind, toBlock, uint64(block))
	}
}

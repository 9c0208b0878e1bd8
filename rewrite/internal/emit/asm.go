package emit

import (
	"encoding/binary"

	"spotfuzz/internal/binary/x86"
)

// asm assembles one function. Jumps within it get their sizes, and labels their
// offsets, in finish; references to anything else wait for the linker.
type asm struct {
	code    []byte // without the jumps
	jumps   []jump
	labels  []point
	refs    []ref
	spans   []span
	returns []span   // the places that calls return to, with what each call stands for
	growth  []uint32 // the size of all jumps before each
	pushed  int32    // how far the stack pointer is below the original's
	origin  uint64   // the original instruction that is being stood in for
}

// point is a place in the code: an offset that leaves out the jumps before it, and their number.
type point struct{ at, jumps uint32 }

type label int32

// A jump's kind is a condition code or one of these.
const (
	jumpAlways = 16 + iota
	jumpCall
	jumpAlign // no jump, but filler up to a multiple of loopAlignment
)

const (
	functionAlignment = 16
	loopAlignment     = 16
	trap              = 0xcc
)

type jump struct {
	at   uint32
	to   label
	kind uint8
	size uint8
}

// space says what a reference's value is.
type space uint8

const (
	toOriginal space = iota // an address in the original
	toBlock                 // the index of a block, for its copy
	toCounter               // the id of an edge, for its counter
	toRoutine               // a routine
)

// ref is a 32-bit field that is relative to the end of its instruction.
type ref struct {
	value uint64
	point
	space space
	tail  uint8 // bytes of the instruction after the field
}

// span says what the code from a point on stands for.
type span struct {
	point
	origin uint64
	pushed int32
	copied bool // it is the original's instructions from origin on, byte for byte
}

func (a *asm) reset(labels int) {
	a.code, a.jumps, a.refs, a.spans = a.code[:0], a.jumps[:0], a.refs[:0], a.spans[:0]
	a.returns = a.returns[:0]
	a.labels = append(a.labels[:0], make([]point, labels)...)
}

func (a *asm) here() point { return point{uint32(len(a.code)), uint32(len(a.jumps))} }

func (a *asm) place(l label) { a.labels[l] = a.here() }

func (a *asm) newLabel() label {
	a.labels = append(a.labels, point{})
	return label(len(a.labels) - 1)
}

func (a *asm) bytes(b ...byte) { a.code = append(a.code, b...) }

// standFor starts code that does the work of the instruction at origin.
func (a *asm) standFor(origin uint64, pushed int32) {
	a.origin, a.pushed = origin, pushed
	a.spans = append(a.spans, span{a.here(), origin, pushed, false})
}

func (a *asm) noteStack(pushed int32) { a.standFor(a.origin, a.pushed+pushed) }

// startCopy starts a span of the original's instructions from origin on. It may stay empty.
func (a *asm) startCopy(origin uint64) {
	a.origin, a.pushed = origin, 0
	a.spans = append(a.spans, span{a.here(), origin, 0, true})
}

// copy appends an original instruction.
func (a *asm) copy(in *x86.Inst, code []byte) {
	if !a.spans[len(a.spans)-1].copied {
		a.startCopy(in.Addr)
	}
	a.code = append(a.code, code...)
	if in.RIPRelative() {
		a.refer(toOriginal, in.RIPTarget(), in.Len-in.DispAt-4)
	}
}

// refer makes a reference of the four bytes that end tail bytes before here.
func (a *asm) refer(s space, value uint64, tail uint8) {
	p := a.here()
	p.at -= 4 + uint32(tail)
	a.refs = append(a.refs, ref{value, p, s, tail})
}

func (a *asm) jump(kind uint8, to label) {
	size := uint8(2)
	if kind == jumpCall {
		size = 5
	}
	a.jumps = append(a.jumps, jump{uint32(len(a.code)), to, kind, size})
}

// longJump is a jump of a known size, cfg.JumpSize.
func (a *asm) longJump(to label) {
	a.jumps = append(a.jumps, jump{uint32(len(a.code)), to, jumpAlways, 5})
}

func (a *asm) noteReturn(origin uint64) {
	a.returns = append(a.returns, span{point: a.here(), origin: origin})
}

// jumpOut jumps or calls to somewhere outside the function.
func (a *asm) jumpOut(kind uint8, s space, value uint64) {
	a.code = append(appendLongJump(a.code, kind), 0, 0, 0, 0)
	a.refer(s, value, 0)
}

func appendLongJump(b []byte, kind uint8) []byte {
	switch kind {
	case jumpAlways:
		return append(b, 0xe9)
	case jumpCall:
		return append(b, 0xe8)
	}
	return append(b, 0x0f, 0x80|kind)
}

func (a *asm) op(f x86.Form, reg x86.Reg, rm x86.Operand) { a.code = f.Append(a.code, reg, rm) }

func (a *asm) opAt(f x86.Form, reg x86.Reg, s space, value uint64) {
	a.op(f, reg, x86.At(x86.RIP, 0))
	a.refer(s, value, 0)
}

// opOn applies f to an operand of in, wherever the code and the stack pointer have moved.
func (a *asm) opOn(f x86.Form, reg x86.Reg, in *x86.Inst, rm x86.Operand) {
	if rm.Memory && rm.Base == x86.RSP {
		rm.Disp += a.pushed
	}
	a.op(f, reg, rm)
	if rm.Memory && rm.Base == x86.RIP {
		a.refer(toOriginal, in.RIPTarget(), 0)
	}
}

// reserve moves the stack pointer down, or up, without changing the flags.
func (a *asm) reserve(size int32) {
	if size != 0 {
		a.op(x86.LEA, x86.RSP, x86.At(x86.RSP, -size))
		a.noteStack(size)
	}
}

// push and pop take one of the first eight registers.
func (a *asm) push(r x86.Reg) {
	a.bytes(0x50 | byte(r))
	a.noteStack(8)
}

func (a *asm) pop(r x86.Reg) {
	a.bytes(0x58 | byte(r))
	a.noteStack(-8)
}

func (a *asm) pushConstant(v int32) {
	a.code = binary.LittleEndian.AppendUint32(append(a.code, 0x68), uint32(v))
	a.noteStack(8)
}

// offset is where a point lies, once finish has run.
func (a *asm) offset(p point) uint32 { return p.at + a.growth[p.jumps] }

// finish settles the jumps and returns the code.
func (a *asm) finish() []byte {
	for a.measure(); a.lengthen(); {
		a.measure()
	}
	out := make([]byte, 0, a.offset(a.here()))
	done := uint32(0)
	for i, j := range a.jumps {
		out, done = append(out, a.code[done:j.at]...), j.at
		switch {
		case j.kind == jumpAlign:
			for range j.size {
				out = append(out, trap)
			}
		case j.size > 2:
			out = binary.LittleEndian.AppendUint32(appendLongJump(out, j.kind), uint32(a.distance(i)))
		case j.kind == jumpAlways:
			out = append(out, 0xeb, byte(a.distance(i)))
		default:
			out = append(out, 0x70|j.kind, byte(a.distance(i)))
		}
	}
	return append(out, a.code[done:]...)
}

func (a *asm) measure() {
	a.growth = append(a.growth[:0], 0)
	for i := range a.jumps {
		j := &a.jumps[i]
		if j.kind == jumpAlign {
			j.size = uint8(-(j.at + a.growth[i]) % loopAlignment)
		}
		a.growth = append(a.growth, a.growth[i]+uint32(j.size))
	}
}

// lengthen gives the long form to each short jump that does not reach. Jumps
// never shrink, so repeating it ends.
func (a *asm) lengthen() (changed bool) {
	for i := range a.jumps {
		j := &a.jumps[i]
		if j.kind == jumpAlign || j.size > 2 {
			continue
		}
		if d := a.distance(i); d != int32(int8(d)) {
			j.size, changed = 6, true
			if j.kind == jumpAlways {
				j.size = 5
			}
		}
	}
	return changed
}

func (a *asm) distance(i int) int32 {
	return int32(a.offset(a.labels[a.jumps[i].to]) - a.jumps[i].at - a.growth[i+1])
}

package isa

import "fmt"

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of control flow.
const (
	Next         Flow = iota // to the next instruction
	Jump                     // to Target
	Branch                   // to Target or the next
	Call                     // to Target, and later the next
	IndirectJump             // to what Ops put in the program counter
	IndirectCall             // likewise, and later the next
	Return                   // likewise
	Stop                     // nowhere: it is a trap
)

// Calls reports whether the instruction leaves a return address.
func (f Flow) Calls() bool { return f == Call || f == IndirectCall }

// Continues reports whether the next instruction may run afterwards.
func (f Flow) Continues() bool { return f == Next || f == Branch || f.Calls() }

// These stand where an operation has no register.
const (
	None  Reg = 255 - iota // something unknown
	Zero                   // the number 0
	Here                   // address 0 of the module
	spent                  // what a call leaves in Link
)

// Kind is what an Op does.
type Kind uint8

// The kinds of operation.
const (
	Add   Kind = iota // Reg = Base + By + Off
	Sub               // Reg = Base - By
	Or                // Reg = Base | Off
	Load              // Reg = the Size bytes at Base + Off
	Store             // the reverse
	Test              // the next choice depends on comparing Base with By
)

// Op is one step of an instruction.
type Op struct {
	Kind          Kind
	Reg, Base, By Reg
	Size          uint8
	Off           int64
}

// Inst is one instruction. A jump of MIPS includes the one in its delay slot.
type Inst struct {
	Addr, Len uint64
	Flow      Flow
	Target    uint64
	// Else, if set, is where control goes with nothing done, when a condition fails.
	Else uint64
	// Slot, if set, holds the destination of an indirect jump or call.
	Slot uint64
	Ops  []Op
	// Variadic is set for one that only a function with a variable number of arguments has.
	Variadic bool
}

// End is the address of the next instruction.
func (in *Inst) End() uint64 { return in.Addr + in.Len }

// Chooses reports whether control may go two ways.
func (in *Inst) Chooses() bool { return in.Flow == Branch || in.Else != 0 }

// Ways gives the two places at which an instruction that Chooses may go on. One of them may be itself, taken as done.
func (in *Inst) Ways() (one, other uint64) {
	switch in.Flow {
	case Branch:
		return in.Target, in.End()
	case Jump:
		return in.Target, in.Else
	case Next:
		return in.End(), in.Else
	}
	return in.Addr, in.Else
}

// Memory is a file as it is loaded.
type Memory interface {
	// At returns the bytes from addr to the end of its segment, or none.
	At(addr uint64) []byte
}

// decoder is the work on one instruction. That is invalid for as long as it has no length.
type decoder struct {
	Inst
	*Processor
	memory Memory
	// code starts at at, which is Addr without the bit of the instruction set.
	code []byte
	at   uint64
	// text is made only if it is wanted.
	text      string
	wantsText bool
	// wantsValues is set by DecodeValues.
	wantsValues bool
}

func (p *Processor) run(memory Memory, addr uint64, wantsText bool) *decoder {
	d := &decoder{Inst: Inst{Addr: addr}, Processor: p, memory: memory, wantsText: wantsText}
	d.start()
	return d
}

func (d *decoder) start() {
	at, set := d.Split(d.Addr)
	switch d.at, d.code = at, d.memory.At(at); {
	case d.wantsValues && d.Link == None:
		d.x86Values()
	case set != 0 || at%d.Align == 0:
		d.decode(d)
	}
	d.Target = d.Wrap(d.Target)
}

// Decode returns the instruction at addr, or nil.
func (p *Processor) Decode(memory Memory, addr uint64) *Inst {
	if d := p.run(memory, addr, false); d.Len != 0 {
		return &d.Inst
	}
	return nil
}

// Text disassembles the instruction at addr. Of Thumb and MIPS it knows those that can fault, and gives the bytes of the rest.
func (p *Processor) Text(memory Memory, addr uint64) string {
	d := p.run(memory, addr, true)
	if d.text == "" {
		return fmt.Sprintf("% x", d.code[:min(max(d.Len, p.Align), uint64(len(d.code)))])
	}
	return d.text
}

// Holds reports whether addr is that of one of the instruction's bytes.
func (p *Processor) Holds(in *Inst, addr uint64) bool {
	start, _ := p.Split(in.Addr)
	return addr-start < in.Len
}

func (d *decoder) say(format string, args ...any) {
	if d.wantsText {
		d.text = fmt.Sprintf(format, args...)
	}
}

// take makes the instruction so long, and reports whether its bytes are there.
func (d *decoder) take(size uint64) bool {
	if d.Len = size; size > uint64(len(d.code)) {
		d.Len = 0
	}
	return d.Len != 0
}

func (d *decoder) do(op Op) { d.Ops = append(d.Ops, op) }
func (d *decoder) add(to, base Reg, off int64) {
	d.do(Op{Kind: Add, Reg: to, Base: base, By: Zero, Off: off})
}
func (d *decoder) clobber(r Reg)                { d.add(r, None, 0) }
func (d *decoder) test(a, b Reg)                { d.do(Op{Kind: Test, Reg: None, Base: a, By: b}) }
func (d *decoder) goTo(flow Flow, to uint64)    { d.Flow, d.Target = flow, to }
func (d *decoder) combine(k Kind, to, a, b Reg) { d.do(Op{Kind: k, Reg: to, Base: a, By: b}) }

func (d *decoder) access(loads bool, r, base Reg, off int64, size uint8) {
	d.do(Op{Kind: choose(loads, Load, Store), Reg: r, Base: base, Size: size, Off: off})
}

// testNumber compares with a number, of which only 0 is told apart.
func (d *decoder) testNumber(r Reg, isZero bool) { d.test(r, choose(isZero, Zero, None)) }

// jumpBy ends an instruction that goes to a register's value.
func (d *decoder) jumpBy(r Reg, links bool) {
	d.add(d.PC, r, 0)
	if d.Flow = choose(r == d.Link, Return, IndirectJump); links {
		d.Flow = IndirectCall
	}
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// field is some bits of an instruction, and signed is the same with its top bit as a sign.
func field(w uint32, low, count int) uint32 { return w >> low & (1<<count - 1) }
func signed(w uint32, low, count int) int64 { return int64(int32(w<<(32-low-count)) >> (32 - count)) }
func isSet(w uint32, bit int) bool          { return w>>bit&1 != 0 }

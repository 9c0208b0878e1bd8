package isa

const (
	mipsT9 Reg = 25
	mipsSP Reg = 29
	mipsRA Reg = 31
	mipsPC Reg = 32
)

func mipsReg(w uint32, low int) Reg {
	r := Reg(field(w, low, 5))
	return choose(r == 0, Zero, r)
}

// mipsAccesses has the loads and stores, by their operation. One for the floating-point unit has no general register.
var mipsAccesses = map[uint32]struct {
	name string
	size uint8
}{
	32: {"lb", 1}, 33: {"lh", 2}, 34: {"lwl", 0}, 35: {"lw", 4}, 36: {"lbu", 1}, 37: {"lhu", 2}, 38: {"lwr", 0},
	40: {"sb", 1}, 41: {"sh", 2}, 42: {"swl", 0}, 43: {"sw", 4}, 46: {"swr", 0},
	48: {"ll", 4}, 49: {"lwc1", 4}, 53: {"ldc1", 8}, 56: {"sc", 4}, 57: {"swc1", 4}, 61: {"sdc1", 8},
}

func (d *decoder) mips() {
	if d.Addr&1 != 0 {
		d.mips16()
		return
	}
	if !d.take(4) {
		return
	}
	if w := d.Order.Uint32(d.code); !d.mipsJump(w) {
		d.mipsPlain(w)
	} else if d.take(8) {
		d.mipsPlain(d.Order.Uint32(d.code[4:]))
	}
}

// mipsJump reports whether the instruction has a delay slot.
func (d *decoder) mipsJump(w uint32) bool {
	const special, byRT, j, jal, beq, floating, likely, jalx = 0, 1, 2, 3, 4, 17, 16, 29
	op, rs, rt := w>>26, mipsReg(w, 21), mipsReg(w, 16)
	near, far := d.Addr+4+uint64(4*signed(w, 0, 16)), (d.Addr+4)&^(1<<28-1)|uint64(field(w, 0, 26))<<2
	switch {
	case op == special && w&0x3e == 8: // jr, jalr
		d.jumpBy(rs, mipsReg(w, 11) != Zero)
	case op == j, op == jal, op == jalx:
		d.goTo(choose(op == j, Jump, Call), far+choose[uint64](op == jalx, 1, 0))
	case op == byRT && field(w, 18, 3) == 4 && (near == d.Addr+8 || !isSet(w, 16) && rs == Zero): // it only learns its own address
		d.add(mipsRA, Here, int64(d.Addr+8))
	case op == byRT && field(w, 18, 3) == 4:
		d.goTo(Call, near)
	case op == beq && rs == rt:
		d.goTo(Jump, near)
	case op&^3 == beq|likely: // the slot runs only if it jumps
		d.test(rs, rt)
		d.goTo(Jump, near)
		d.Else = d.Addr + 8
	case op&^3 == beq, op == byRT && field(w, 18, 3) == 0:
		d.test(rs, choose(op == byRT, Zero, rt))
		d.goTo(Branch, near)
	case op == floating && field(w, 21, 5) == 8:
		d.goTo(Branch, near)
	default:
		return false
	}
	return true
}

func (d *decoder) mipsPlain(w uint32) {
	const special, byRT, addiu, ori, lui, special2 = 0, 1, 9, 13, 15, 28
	const brk, addu, subu, or, teq = 13, 33, 35, 37, 52
	op, function, rs, rt, rd, number := w>>26, field(w, 0, 6), mipsReg(w, 21), mipsReg(w, 16), mipsReg(w, 11), signed(w, 0, 16)
	name := func(low int) string { return d.Names[field(w, low, 5)] }
	switch a, accesses := mipsAccesses[op]; {
	case d.wantsValues && d.mipsValues(w):
	case accesses && op > 48 && op != 56:
		d.access(op&8 == 0, None, rs, number, a.size)
		d.say("%s $f%d, %d(%s)", a.name, field(w, 16, 5), number, name(21))
	case accesses:
		d.access(op&8 == 0, rt, rs, number, a.size)
		d.say("%s %s, %d(%s)", a.name, name(16), number, name(21))
	case op == addiu:
		d.add(rt, rs, number)
	case op == ori:
		d.do(Op{Kind: Or, Reg: rt, Base: rs, Off: int64(field(w, 0, 16))})
	case op == lui:
		d.add(rt, Zero, number<<16)
	case op&^7 == 8:
		d.clobber(rt)
	case op == special && function == brk:
		d.Flow = choose(d.Len == 4, Stop, d.Flow)
		d.say("break %d", field(w, 16, 10))
	case op == special && function == teq:
		if d.Len == 4 {
			d.Flow, d.Else = Stop, choose(rs == rt, 0, d.End())
		}
		d.say("teq %s, %s, %d", name(21), name(16), field(w, 6, 10))
	case op == byRT && field(w, 19, 2) == 1 && d.Len == 4, op == special && function&^7 == teq&^7 && d.Len == 4: // the other traps on a condition
		d.Flow, d.Else = Stop, d.End()
	case op == special && (function == addu || function == subu || function == or && rt == Zero):
		d.combine(choose(function == subu, Sub, Add), rd, rs, rt)
	case op == special, op == special2:
		d.clobber(rd)
	}
}

// Begin returns where the instruction starts that faulted at pc: at the jump before it, if it is in a delay slot.
func (p *Processor) Begin(memory Memory, pc uint64) uint64 {
	if p.Link != mipsRA {
		return pc
	}
	back := choose[uint64](pc&1 == 0, 4, 2)
	if in := p.Decode(memory, pc-back); in != nil && in.Flow != Next && in.Len == 2*back {
		return pc - back
	}
	return pc
}

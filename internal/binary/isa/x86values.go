package isa

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"spotfuzz/internal/binary/x86"
)

// x86Values is DecodeValues for both kinds of x86.
func (d *decoder) x86Values() {
	if d.Word == 4 {
		d.i386()
		if d.Len == 0 || d.Target != 0 { // it has dealt with the ways to find one's own address
			return
		}
		d.Ops = nil
	} else if !d.amd64Plain() {
		return
	}
	in, err := x86asm.Decode(d.code, 8*int(d.Word))
	if err != nil || uint64(in.Len) != d.Len {
		return
	}
	x := x86Operands{d, &in}
	if !x.moves() && !x.computes() {
		x.other()
	}
}

// amd64Plain gives the length and flow, and reports whether golang.org/x/arch is needed and to be trusted for the rest.
func (d *decoder) amd64Plain() bool {
	var in x86.Inst
	if !in.Decode(d.code, d.Addr) {
		return false
	}
	if d.Len, d.Flow = uint64(in.Len), amd64Flows[in.Flow()]; in.Flow().Direct() {
		d.Target = in.Target()
	}
	if a := in.Access(); in.Vector && a.Width > 0 {
		d.access(!a.Writes, None, amd64Reg(in.RM.Base), int64(in.RM.Disp), uint8(a.Width))
	}
	return !in.Vector && !in.IsNop() && !in.Flow().Direct()
}

type x86Operands struct {
	*decoder
	in *x86asm.Inst
}

// reg returns the general register that an operand is part of, or None.
func (x x86Operands) reg(a x86asm.Arg) (_ Reg, size uint8) {
	var n x86asm.Reg
	switch r, _ := a.(x86asm.Reg); {
	case r < x86asm.AL || r > x86asm.R15:
		return None, 0
	case r >= x86asm.AX:
		n, size = (r-x86asm.AX)%16, 2<<((r-x86asm.AX)/16)
	default:
		n, size = choose(r < x86asm.AH, r-x86asm.AL, r-x86asm.AH), 1
	}
	return choose(x.Word == 4, Reg(n), amd64Reg(x86.Reg(n))), size
}

func (x x86Operands) target(a x86asm.Arg) Reg {
	r, _ := x.reg(a)
	return r
}

func (x x86Operands) address(m x86asm.Mem) (base, index Reg, off int64) {
	base, index, off = x.target(m.Base), x.target(m.Index), int64(int32(m.Disp))
	switch {
	case m.Segment == x86asm.FS || m.Segment == x86asm.GS:
		return None, None, 0
	case m.Base == x86asm.RIP:
		return Here, None, int64(x.End()) + off
	}
	return base, index, off
}

func (x x86Operands) transfer(loads bool, r Reg, m x86asm.Mem) {
	base, index, off := x.address(m)
	if index != None {
		x.index(base, index, m.Scale > 1)
	}
	x.access(loads, r, base, off, uint8(x.in.MemBytes))
}

// read returns a register that holds an operand.
func (x x86Operands) read(a x86asm.Arg, scratch Reg) Reg {
	switch a := a.(type) {
	case x86asm.Imm:
		x.add(scratch, Zero, int64(a))
		return scratch
	case x86asm.Mem:
		x.transfer(true, scratch, a)
		return scratch
	}
	r, size := x.reg(a)
	if r != None && uint64(size) < x.Word {
		x.narrow(r)
	}
	return r
}

func (x x86Operands) write(a x86asm.Arg, from Reg) {
	if m, ok := a.(x86asm.Mem); ok {
		x.transfer(false, from, m)
	} else if to := x.target(a); to != None {
		x.add(to, from, 0)
	} else if from != None { // into a vector, from which it is stored
		x.access(false, from, None, 0, 0)
	}
}

func (x x86Operands) moves() bool {
	a, b, word := x.in.Args[0], x.in.Args[1], int64(x.Word)
	switch op := x.in.Op; op {
	case x86asm.JMP, x86asm.CALL:
		x.add(x.PC, x.read(a, scratchA), 0)
	case x86asm.RET:
		popped, _ := a.(x86asm.Imm)
		x.add(x.SP, x.SP, int64(popped))
	case x86asm.PUSH:
		x.access(false, x.read(a, scratchA), x.SP, -word, uint8(word))
		x.add(x.SP, x.SP, -word)
	case x86asm.LEAVE, x86asm.POP:
		if op == x86asm.LEAVE {
			x.add(x.SP, x.Frames[0], 0)
		}
		x.access(true, choose(op == x86asm.LEAVE, x.Frames[0], x.target(a)), x.SP, 0, uint8(word))
		x.add(x.SP, x.SP, word)
	case x86asm.LEA:
		m, _ := b.(x86asm.Mem)
		base, index, off := x.address(m)
		if _, size := x.reg(a); uint64(size) < x.Word {
			x.narrow(base)
		}
		if index == None {
			x.add(x.target(a), base, off)
		} else {
			x.sum(Add, x.target(a), base, index, m.Scale == 1)
		}
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.MOVQ, x86asm.MOVD:
		if m, loads := b.(x86asm.Mem); loads {
			x.transfer(true, x.target(a), m)
		} else {
			x.write(a, x.read(b, scratchA))
		}
	case x86asm.STOSB, x86asm.STOSD, x86asm.STOSQ, x86asm.MOVSB, x86asm.MOVSD, x86asm.MOVSQ:
		for i, arg := range x.in.Args {
			if m, ok := arg.(x86asm.Mem); ok {
				x.access(i > 0, None, x.target(m.Base), 0, 0)
				x.clobber(x.target(m.Base))
			}
		}
	default:
		return false
	}
	return true
}

func (x x86Operands) computes() bool {
	a, b := x.in.Args[0], x.in.Args[1]
	number, isNumber := b.(x86asm.Imm)
	switch op := x.in.Op; {
	case op == x86asm.TEST && a == b:
		x.compare(x.read(a, scratchA), 0)
		x.Variadic = a == x86asm.AL && x.Word == 8
	case op == x86asm.CMP && isNumber:
		x.compare(x.read(a, scratchA), int64(number))
	case op == x86asm.CMP:
		x.test(x.read(a, scratchA), x.read(b, scratchB))
	case op == x86asm.TEST || op == x86asm.BT:
		x.mix(None, x.read(a, scratchA), x.read(b, scratchB))
	case a == b && (op == x86asm.XOR || op == x86asm.SUB):
		x.write(a, Zero)
	case a == b && op == x86asm.SBB, op == x86asm.OR && number == -1:
		x.mix(x.target(a), None, None)
	case op == x86asm.AND && x.target(a) == x.SP: // aligning it changes no distance that is used later
	case op == x86asm.ADD || op == x86asm.SUB:
		x.combine(choose(op == x86asm.ADD, Add, Sub), scratchA, x.read(a, scratchA), x.read(b, scratchB))
		x.write(a, scratchA)
	case op == x86asm.INC || op == x86asm.DEC:
		x.add(scratchA, x.read(a, scratchA), choose[int64](op == x86asm.INC, 1, -1))
		x.write(a, scratchA)
	case op >= x86asm.CMOVA && op <= x86asm.CMOVS:
		x.combine(Either, x.target(a), x.target(a), x.read(b, scratchB))
	case op == x86asm.DIV || op == x86asm.IDIV || op == x86asm.MUL || op == x86asm.IMUL && b == nil:
		x.mix(x.target(x86asm.EAX), x.target(x86asm.EAX), x.read(a, scratchA))
		fallthrough
	case op == x86asm.CDQ || op == x86asm.CQO:
		x.mix(x.target(x86asm.EDX), None, None)
	default:
		return false
	}
	return true
}

// other takes the first operand as the result. Most integer instructions read it too.
func (x x86Operands) other() {
	a, name := x.in.Args[0], x.in.Op.String()
	source := x.read(x.in.Args[1], scratchB)
	m, inMemory := a.(x86asm.Mem)
	switch isFloat := name[0] == 'F'; {
	case strings.HasPrefix(name, "NOP") || strings.HasPrefix(name, "PREFETCH"):
	case inMemory && isFloat:
		x.transfer(!strings.Contains(name, "ST"), None, m)
	case inMemory && strings.HasPrefix(name, "MOV"):
		x.transfer(false, None, m)
	case !inMemory && x.target(a) == None:
		if strings.HasPrefix(name, "CVTSI") {
			x.mix(None, source, None)
		}
	default:
		old := None
		if _, isReg := x.in.Args[1].(x86asm.Reg); x.in.Args[2] == nil && !strings.HasPrefix(name, "SET") && !strings.HasPrefix(name, "CVT") && (!isReg || source != None) {
			old = x.read(a, scratchA)
		}
		x.mix(scratchA, old, source)
		x.write(a, scratchA)
	}
}

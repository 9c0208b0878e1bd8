package isa

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"

	"spotfuzz/internal/binary/x86"
)

// These hold an operand that is in memory while it is compared or stored. No x86 register has their numbers.
const scratchA, scratchB Reg = 30, 31

var amd64Flows = [...]Flow{
	x86.Jump: Jump, x86.Branch: Branch, x86.CountBranch: Branch, x86.Transaction: Branch, x86.Call: Call,
	x86.IndirectJump: IndirectJump, x86.IndirectCall: IndirectCall, x86.Return: Return, x86.Stop: Stop,
}

func amd64Reg(r x86.Reg) Reg {
	if r >= x86.RIP {
		return None
	}
	return [...]Reg{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}[r]
}

// amd64 leaves the stack pointer out: nearly all such code has unwind tables.
func (d *decoder) amd64() {
	var in x86.Inst
	if !in.Decode(d.code, d.Addr) {
		return
	}
	if d.Len, d.Flow = uint64(in.Len), amd64Flows[in.Flow()]; in.Flow().Direct() {
		d.Target = in.Target()
	} else if d.Flow != Next && in.RIPRelative() {
		d.Slot = in.RIPTarget()
	}
	base := amd64Reg(choose(in.RM.Base == x86.NoReg, in.RM.Index, in.RM.Base))
	a, isArithmetic := in.Arithmetic()
	switch _, to, moves := in.Move(); {
	case isArithmetic && (a.Op == x86.Cmp || a.Op == x86.Test || a.Op == x86.And):
		// In a variadic call, al counts the vector arguments. A bool may be masked.
		d.Variadic = a.Op == x86.Test && a.Log2Width == 0 && !a.Immediate && !a.A.Memory && a.A.Base == x86.RAX
		if left := d.amd64Operand(a.A, scratchA); a.Immediate {
			d.testNumber(left, in.Imm == 0 || in.Imm == 1 && a.Op != x86.Cmp)
		} else {
			d.test(left, d.amd64Operand(a.B, scratchB))
		}
	case !moves:
		if in.RM.Memory && !in.IsNop() {
			d.access(true, None, base, int64(in.RM.Disp), 0)
		}
	case in.IsLEA() && in.RIPRelative():
		d.add(amd64Reg(to), Here, int64(in.RIPTarget()))
	case in.IsLEA():
		d.add(amd64Reg(to), base, int64(in.RM.Disp))
	case in.RM.Memory:
		d.access(to != x86.NoReg, amd64Reg(in.Reg), choose(in.RM.Index == x86.NoReg, base, None), int64(in.RM.Disp), 0)
	case in.Is(0xc7), in.Is(0xb8 | in.Op&7):
		d.add(amd64Reg(to), Zero, in.Imm)
	case in.HasModRM:
		d.add(amd64Reg(to), amd64Reg(choose(in.Is(0x89), in.Reg, in.RM.Base)), 0)
	default:
		d.clobber(amd64Reg(to))
	}
}

func (d *decoder) amd64Operand(o x86.Operand, scratch Reg) Reg {
	if !o.Memory {
		return amd64Reg(o.Base)
	}
	d.access(true, scratch, amd64Reg(o.Base), int64(o.Disp), 0)
	return scratch
}

const esp, ebp Reg = 4, 5

func (d *decoder) i386() {
	if bytes.HasPrefix(d.code, []byte("\xf3\x0f\x1e\xfb")) { // endbr32
		d.take(4)
		return
	}
	in, err := x86asm.Decode(d.code, 32)
	if err != nil || in.Op == 0 {
		return
	}
	if d.take(uint64(in.Len)); d.wantsText {
		d.text = x86asm.IntelSyntax(in, d.Addr, nil)
	}
	a, b := in.Args[0], in.Args[1]
	if rel, isDirect := a.(x86asm.Rel); isDirect {
		d.goTo(choose(in.Op == x86asm.JMP, Jump, choose(in.Op == x86asm.CALL, Call, Branch)), d.End()+uint64(rel))
		d.i386OwnAddress()
		return
	}
	number, isNumber := b.(x86asm.Imm)
	switch in.Op {
	case x86asm.JMP, x86asm.CALL:
		d.jumpBy(d.i386Read(a, scratchA), in.Op == x86asm.CALL)
	case x86asm.RET:
		d.i386Pop(d.PC)
		d.Flow = Return
	case x86asm.UD2, x86asm.HLT:
		d.Flow = Stop
	case x86asm.PUSH:
		d.access(false, d.i386Read(a, scratchA), esp, -4, 4)
		d.add(esp, esp, -4)
	case x86asm.LEAVE:
		d.add(esp, ebp, 0)
		d.i386Pop(ebp)
	case x86asm.POP:
		d.i386Pop(i386Reg(a))
	case x86asm.LEA:
		base, off := i386Address(b)
		d.add(i386Reg(a), base, off)
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX:
		if base, off := i386Address(a); base != None {
			d.access(false, d.i386Read(b, scratchA), base, off, 0)
		} else {
			d.add(i386Reg(a), d.i386Read(b, scratchA), 0)
		}
	case x86asm.ADD, x86asm.SUB:
		d.combine(choose(in.Op == x86asm.ADD, Add, Sub), i386Reg(a), i386Reg(a), d.i386Read(b, scratchA))
	case x86asm.CMP, x86asm.TEST:
		if left := d.i386Read(a, scratchA); isNumber {
			d.testNumber(left, number == 0 || number == 1 && in.Op == x86asm.TEST)
		} else {
			d.test(left, d.i386Read(b, scratchB))
		}
	default:
		d.clobber(i386Reg(a))
	}
}

// i386OwnAddress makes no call of the two ways in which code that can move finds where it is.
func (d *decoder) i386OwnAddress() {
	switch thunk := d.memory.At(d.Wrap(d.Target)); {
	case d.Flow != Call:
	case d.Target == d.End():
		d.Flow = Next
		d.add(esp, esp, -4)
	case len(thunk) >= 4 && thunk[0] == 0x8b && thunk[1]&0xc7 == 4 && thunk[2] == 0x24 && thunk[3] == 0xc3: // mov REG, [esp]; ret
		d.Flow = Next
		d.add(Reg(thunk[1]>>3), Here, int64(d.End()))
	}
}

func (d *decoder) i386Pop(to Reg) {
	d.access(true, to, esp, 0, 4)
	d.add(esp, esp, 4)
}

func i386Reg(a x86asm.Arg) Reg {
	if r, ok := a.(x86asm.Reg); ok && r >= x86asm.EAX && r <= x86asm.EDI {
		return Reg(r - x86asm.EAX)
	}
	return None
}

func i386Address(a x86asm.Arg) (base Reg, off int64) {
	if m, ok := a.(x86asm.Mem); ok && m.Index == 0 && m.Segment == 0 {
		return choose(m.Base == 0, Zero, i386Reg(m.Base)), int64(int32(m.Disp))
	}
	return None, 0
}

// i386Read returns a register that holds an operand.
func (d *decoder) i386Read(a x86asm.Arg, scratch Reg) Reg {
	switch a := a.(type) {
	case x86asm.Imm:
		d.add(scratch, Zero, int64(a))
	case x86asm.Mem:
		base, off := i386Address(a)
		d.access(true, scratch, base, off, 0)
	default:
		return i386Reg(a)
	}
	return scratch
}

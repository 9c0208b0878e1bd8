package isa

import (
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

func (d *decoder) arm64() {
	if !d.take(4) {
		return
	}
	if d.wantsText {
		if in, err := arm64asm.Decode(d.code); err == nil {
			d.text = strings.TrimSpace(arm64asm.GNUSyntax(in))
		}
	}
	switch w := d.Order.Uint32(d.code); {
	case d.wantsValues && d.arm64Values(w):
	case w>>16 == 0, w&0xffe0001f == 0xd4200000: // udf, brk
		d.Flow = Stop
	case w&0x1c000000 == 0x14000000:
		d.arm64Branch(w)
	case w&0x0a000000 == 0x08000000:
		d.arm64Access(w)
	case w&0x1c000000 == 0x10000000, w&0x0e000000 == 0x0a000000:
		d.arm64Arithmetic(w)
	}
}

// arm64Reg reads a field in which 31 is the number 0, and not the stack pointer.
func arm64Reg(w uint32, low int) Reg {
	r := Reg(field(w, low, 5))
	return choose(r == 31, Zero, r)
}

func (d *decoder) arm64Branch(w uint32) {
	switch near := d.Addr + uint64(4*signed(w, 5, 19)); {
	case w&0x7c000000 == 0x14000000: // b, bl
		d.goTo(choose(isSet(w, 31), Call, Jump), d.Addr+uint64(4*signed(w, 0, 26)))
	case w&0xff000000 == 0x54000000: // b.cond
		d.goTo(Branch, near)
	case w&0x7e000000 == 0x34000000: // cbz, cbnz
		d.testNumber(arm64Reg(w, 0), true)
		d.goTo(Branch, near)
	case w&0x7e000000 == 0x36000000: // tbz, tbnz
		d.testNumber(arm64Reg(w, 0), field(w, 19, 5) == 0)
		d.goTo(Branch, d.Addr+uint64(4*signed(w, 5, 14)))
	case w&0xfffffbff == 0xd65f0bff: // retaa, retab
		d.jumpBy(d.Link, false)
	case w&0xfe9f0000 == 0xd61f0000: // br, blr, ret
		d.jumpBy(arm64Reg(w, 5), isSet(w, 21))
	}
}

func (d *decoder) arm64Access(w uint32) {
	base, isVector, loads := Reg(field(w, 5, 5)), isSet(w, 26), isSet(w, 22)
	regs, size, off := []Reg{arm64Reg(w, 0)}, int64(1)<<(w>>30), int64(0)
	const after, before = 1, 3 // when the base is moved
	var mode uint32
	switch {
	case w&0x3a000000 == 0x28000000: // a pair
		size = 4 << choose(isVector, w>>30, w>>31)
		regs, off, mode = append(regs, arm64Reg(w, 10)), size*signed(w, 15, 7), field(w, 23, 2)
	case w&0x3b000000 == 0x39000000:
		off = size * int64(field(w, 10, 12))
	case w&0x3b200000 == 0x38000000:
		off, mode = signed(w, 12, 9), field(w, 10, 2)
	case w&0x3f000000 == 0x08000000: // exclusive or ordered
	default:
		base, loads = None, loads || !isSet(w, 29)
	}
	if len(regs) == 1 && !isVector && w&0x38000000 == 0x38000000 && isSet(w, 23) { // it extends a sign
		loads = true
	}
	for i, r := range regs {
		d.access(loads, choose(isVector, None, r), base, choose(mode == after, 0, off)+int64(i)*size, uint8(choose(isVector, 0, size)))
	}
	if mode == after || mode == before {
		d.add(base, base, off)
	}
}

func (d *decoder) arm64Arithmetic(w uint32) {
	to, from, kind := Reg(field(w, 0, 5)), Reg(field(w, 5, 5)), choose(isSet(w, 30), Sub, Add)
	compares, wide := isSet(w, 29) && to == 31, int64(field(w, 5, 16))<<(16*field(w, 21, 2))
	switch {
	case w&0x1f800000 == 0x11000000: // add, sub or cmp with a number
		if n := int64(field(w, 10, 12)) << (12 * field(w, 22, 1)); compares {
			d.testNumber(from, n == 0)
		} else {
			d.add(to, from, choose(kind == Sub, -n, n))
		}
	case w&0x1f000000 == 0x0b000000 && compares:
		d.test(from, arm64Reg(w, 16))
	case w&0x1fe01c00 == 0x0b200000: // the form that takes the stack pointer
		d.combine(kind, to, from, arm64Reg(w, 16))
	case w&0x7f800000 == 0x72000000 && to == 31: // tst
		d.testNumber(from, field(w, 10, 12) == 0)
	case w&0x7fe0ffe0 == 0x2a0003e0: // mov
		d.add(to, arm64Reg(w, 16), 0)
	case w&0x7f800000 == 0x52800000: // movz
		d.add(to, Zero, wide)
	case w&0x7f800000 == 0x72800000: // movk
		d.do(Op{Kind: Or, Reg: to, Base: to, Off: wide})
	case w&0x9f000000 == 0x90000000: // adrp
		d.add(to, Here, int64(d.Addr&^0xfff)+(signed(w, 5, 19)<<2|int64(field(w, 29, 2)))<<12)
	case w&0x1f800000 == 0x12000000: // a mask, which may align the stack pointer
		d.clobber(to)
	case w&0x1fe00000 != 0x1a400000: // all but ccmp
		d.clobber(arm64Reg(w, 0))
	}
}

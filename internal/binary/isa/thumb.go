package isa

import (
	"fmt"
	"math/bits"
)

func isWideThumb(h uint32) bool { return h >= 0xe800 }

func (d *decoder) thumb() {
	if !d.take(2) {
		return
	}
	h := uint32(d.Order.Uint16(d.code))
	low, middle, high := Reg(field(h, 0, 3)), Reg(field(h, 3, 3)), Reg(field(h, 8, 3))
	byte8, loads := int64(field(h, 0, 8)), isSet(h, 11)
	switch {
	case isWideThumb(h):
		if d.take(4) {
			d.wideThumb(h<<16 | uint32(d.Order.Uint16(d.code[2:])))
		}
	case d.wantsValues && d.thumbValues(h):
	case h&0xffc0 == 0: // movs
		d.add(low, middle, 0)
	case h&0xfc00 == 0x1c00: // adds, subs
		d.add(low, middle, choose[int64](isSet(h, 9), -1, 1)*int64(field(h, 6, 3)))
	case h&0xf800 == 0x2000: // movs
		d.add(high, Zero, byte8)
	case h&0xf800 == 0x2800: // cmp
		d.testNumber(high, byte8 == 0)
	case h&0xf000 == 0x3000: // adds, subs
		d.add(high, high, choose(isSet(h, 11), -byte8, byte8))
	case h&0xff00 == 0x4200 && field(h, 6, 2) != 1: // tst, cmp, cmn
		d.test(low, middle)
	case h < 0x4400, h&0xf700 == 0xb200:
		d.clobber(low)
	case h < 0x4800:
		d.thumbHigh(h)
	case h < 0x5000:
		d.armTransfer(transfer{loads: true, regs: []Reg{high}, size: 4, base: armPC, off: 4 * byte8})
	case h < 0x6000:
		op := field(h, 9, 3)
		d.armTransfer(transfer{loads: op >= 3, extends: op&3 == 3, regs: []Reg{low}, size: [...]uint8{4, 2, 1, 1, 4, 2, 1, 2}[op], base: middle, index: d.Names[field(h, 6, 3)]})
	case h < 0x9000:
		size := [...]uint8{4, 1, 2}[h>>12-6]
		d.armTransfer(transfer{loads: loads, regs: []Reg{low}, size: size, base: middle, off: int64(size) * int64(field(h, 6, 5))})
	case h < 0xa000:
		d.armTransfer(transfer{loads: loads, regs: []Reg{high}, size: 4, base: armSP, off: 4 * byte8})
	case h < 0xb000:
		d.add(high, d.armSource(choose(isSet(h, 11), armSP, armPC), true), 4*byte8)
	case h&0xff00 == 0xb000:
		d.add(armSP, armSP, choose[int64](isSet(h, 7), -4, 4)*int64(field(h, 0, 7)))
	case h&0xf500 == 0xb100: // cbz, cbnz
		d.testNumber(low, true)
		d.goTo(Branch, d.Addr+4+uint64(field(h, 9, 1)<<6|field(h, 3, 5)<<1))
	case h&0xf600 == 0xb400: // push, pop
		d.armList(loads, armSP, uint16(byte8)|uint16(field(h, 8, 1))<<choose(loads, armPC, armLR), loads, !loads, true)
	case h&0xff00 == 0xbf00 && h&15 != 0:
		d.thumbIf(h)
	case h&0xff00 == 0xbe00, h&0xff00 == 0xde00:
		d.Flow = Stop
		d.say("%s #%d", choose(h < 0xc000, "bkpt", "udf"), byte8)
	case h&0xf000 == 0xc000:
		d.armList(loads, high, uint16(byte8), true, false, !loads || !isSet(h, int(high)))
	case h&0xf000 == 0xd000 && h < 0xde00:
		d.goTo(Branch, d.Addr+4+uint64(2*signed(h, 0, 8)))
	case h&0xf800 == 0xe000:
		d.goTo(Jump, d.Addr+4+uint64(2*signed(h, 0, 11)))
	}
}

// thumbHigh has the four instructions that take any register.
func (d *decoder) thumbHigh(h uint32) {
	const add, cmp, mov, jump = 0, 1, 2, 3
	op, to, from := field(h, 8, 2), Reg(field(h, 7, 1)<<3|field(h, 0, 3)), armReg(h, 3)
	switch {
	case op == jump && from == armPC: // into ARM code, as in a PLT entry
		d.goTo(Jump, d.at&^3+4)
	case op == jump:
		d.jumpBy(from, isSet(h, 7))
	case op == cmp:
		d.test(to, from)
	case to == armPC:
		d.jumpBy(choose(op == mov, from, None), false)
	default:
		d.combine(Add, to, choose(op == add, to, Zero), d.armSource(from, false))
	}
}

// thumbIf takes the up to four instructions that it makes conditional as all done, or all skipped.
func (d *decoder) thumbIf(h uint32) {
	size := uint64(2)
	for count := 4 - bits.TrailingZeros32(h); count > 0 && uint64(len(d.code)) >= size+2; count-- {
		size += choose[uint64](isWideThumb(uint32(d.Order.Uint16(d.code[size:]))), 4, 2)
	}
	d.Else = d.Addr + size
}

func (d *decoder) wideThumb(w uint32) {
	base, loads := armReg(w, 16), isSet(w, 20)
	switch {
	case d.wantsValues && d.wideThumbValues(w):
	case w&0xfe400000 == 0xe8000000:
		d.armList(loads, base, uint16(w), isSet(w, 23), isSet(w, 24), isSet(w, 21))
	case w&0xfff0ffe0 == 0xe8d0f000: // tbb, tbh
		d.jumpBy(None, false)
	case w&0xfe400000 == 0xe8400000 && w&0x01200000 != 0: // ldrd, strd
		off := choose[int64](isSet(w, 23), 4, -4) * int64(field(w, 0, 8))
		d.armTransfer(transfer{loads: loads, regs: []Reg{armReg(w, 12), armReg(w, 8)}, size: 4, base: base, off: off, moves: isSet(w, 21), after: !isSet(w, 24)})
	case w&0xfe000e00 == 0xec000a00:
		d.armVectors(w)
	case w&0xfff0f000 == 0xf7f0a000:
		d.Flow = Stop
		d.say("udf.w")
	case w&0xf8008000 == 0xf0008000:
		d.thumbBranch(w)
	case w&0xfe000000 == 0xea000000, w&0xf8008000 == 0xf0000000:
		d.thumbArithmetic(w)
	case w&0xfe000000 == 0xf8000000 && field(w, 21, 2) != 3 && (loads || !isSet(w, 24)):
		d.thumbSingle(w)
	case w&0xfe000000 == 0xfa000000 && armReg(w, 8) < armSP:
		d.clobber(armReg(w, 8))
	}
}

func (d *decoder) thumbBranch(w uint32) {
	sign, j1, j2 := field(w, 26, 1), field(w, 13, 1), field(w, 11, 1)
	far := uint64(signed(sign<<24|(1^j1^sign)<<23|(1^j2^sign)<<22|field(w, 16, 10)<<12|field(w, 0, 11)<<1, 0, 25))
	switch {
	case isSet(w, 12):
		d.goTo(choose(isSet(w, 14), Call, Jump), d.Addr+4+far)
	case isSet(w, 14):
		d.goTo(Call, d.at&^3+4+far)
	case field(w, 22, 4) < always:
		d.goTo(Branch, d.Addr+4+uint64(signed(sign<<20|j2<<19|j1<<18|field(w, 16, 6)<<12|field(w, 0, 11)<<1, 0, 21)))
	}
}

func (d *decoder) thumbSingle(w uint32) {
	t := transfer{loads: isSet(w, 20), extends: isSet(w, 24), regs: []Reg{armReg(w, 12)}, size: 1 << field(w, 21, 2), base: armReg(w, 16)}
	switch {
	case isSet(w, 23) || t.base == armPC:
		t.off = choose[int64](isSet(w, 23), 1, -1) * int64(field(w, 0, 12))
	case isSet(w, 11):
		t.off, t.moves, t.after = choose[int64](isSet(w, 9), 1, -1)*int64(field(w, 0, 8)), isSet(w, 8), !isSet(w, 10)
	case field(w, 4, 2) != 0:
		t.index = fmt.Sprintf("%s, lsl #%d", d.Names[armReg(w, 0)], field(w, 4, 2))
	default:
		t.index = d.Names[armReg(w, 0)]
	}
	if t.regs[0] != armPC || t.size == 4 { // the rest only fill the cache
		d.armTransfer(t)
	}
}

func (d *decoder) thumbArithmetic(w uint32) {
	const and, or, add, sub = 0, 2, 8, 13
	const addw, movw, subw, movt = 0, 4, 10, 12
	op, to, from, by := field(w, 21, 4), armReg(w, 8), armReg(w, 16), Zero
	plain := field(w, 26, 1)<<11 | field(w, 12, 3)<<8 | field(w, 0, 8)
	number := int64(int32(thumbNumber(plain)))
	switch half := int64(field(w, 16, 4)<<12 | plain); {
	case w>>28 == 0xe: // with a register
		number, by = 0, choose(w&0x70f0 == 0, armReg(w, 0), None)
	case !isSet(w, 25):
	case field(w, 20, 5) == addw, field(w, 20, 5) == subw:
		op, number = choose[uint32](isSet(w, 23), sub, add), int64(plain)
	case field(w, 20, 5) == movw:
		op, from, number = or, armPC, half
	case field(w, 20, 5) == movt:
		d.do(Op{Kind: Or, Reg: to, Base: to, Off: half << 16})
		return
	default:
		op = and
	}
	switch {
	case to == armPC:
		d.test(from, choose(op == sub && number == 0 || op == and && number == 1, by, None))
	case op == or && from == armPC: // mov
		d.add(to, by, number)
	case op == add, op == sub:
		d.do(Op{Kind: choose(op == sub && by != Zero, Sub, Add), Reg: to, Base: d.armSource(from, true), By: by, Off: choose(op == sub, -number, number)})
	default:
		d.clobber(to)
	}
}

// thumbNumber expands twelve bits: a byte in a pattern, or one that is rotated.
func thumbNumber(n uint32) uint32 {
	if n < 0x400 {
		return n & 0xff * [...]uint32{1, 0x00010001, 0x01000100, 0x01010101}[n>>8]
	}
	return bits.RotateLeft32(0x80|n&0x7f, -int(n>>7))
}

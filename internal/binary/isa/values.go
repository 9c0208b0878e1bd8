package isa

import "math/bits"

// The further kinds of operation that DecodeValues gives.
const (
	Mix     Kind = Test + 1 + iota // Reg = a number that is computed from Base and By
	Shift                          // Reg = Base << Off
	Either                         // Reg = Base or By
	Compare                        // Base is compared with Off
	Narrow                         // only the low half of Base, or less, is used
	Index                          // the instruction's accesses are at Base + By, or a multiple of By if Size is above 1
)

// DecodeValues is Decode for following arguments through a function: the operations name every general register that is
// read or written. A By of None in an Add is some number. An amd64 Call or Return leaves out its move of the stack pointer.
func (p *Processor) DecodeValues(memory Memory, addr uint64) *Inst {
	d := &decoder{Inst: Inst{Addr: addr}, Processor: p, memory: memory, wantsValues: true}
	if d.start(); d.Len == 0 {
		return nil
	}
	return &d.Inst
}

func (d *decoder) mix(to, a, b Reg) { d.combine(Mix, to, a, b) }
func (d *decoder) narrow(r Reg)     { d.combine(Narrow, None, r, None) }
func (d *decoder) compare(r Reg, n int64) {
	d.do(Op{Kind: Compare, Reg: None, Base: r, By: None, Off: n})
}

func (d *decoder) index(base, by Reg, scaled bool) {
	d.do(Op{Kind: Index, Reg: None, Base: base, By: by, Size: choose[uint8](scaled, 2, 1)})
}

// sum adds or subtracts a register that may be shifted or extended first.
func (d *decoder) sum(kind Kind, to, from, by Reg, plain bool) {
	if !plain {
		d.mix(None, by, None)
		kind, by = Add, None
	}
	d.combine(kind, to, from, by)
}

// Each of the following gives the operations that the plain decoder leaves out. It reports whether those are all.

func (d *decoder) arm64Values(w uint32) bool {
	to, from, by := arm64Reg(w, 0), arm64Reg(w, 5), arm64Reg(w, 16)
	short := func(regs ...Reg) {
		for _, r := range regs {
			if !isSet(w, 31) {
				d.narrow(r)
			}
		}
	}
	switch {
	case w&0x3b200c00 == 0x38200800: // an access with an index
		d.index(Reg(field(w, 5, 5)), by, isSet(w, 12) || !isSet(w, 13))
		d.access(field(w, 22, 2) != 0, choose(isSet(w, 26), None, to), None, 0, 1<<(w>>30))
	case w&0x7e000000 == 0x34000000: // cbz, cbnz
		short(to)
		return false
	case w&0x7e000000 == 0x36000000: // tbz, tbnz
		d.mix(None, to, None)
		return false
	case w&0x1f800000 == 0x11000000: // add, sub or cmp with a number
		if short(from); isSet(w, 29) {
			d.compare(from, choose[int64](isSet(w, 30), 1, -1)*int64(field(w, 10, 12))<<(12*field(w, 22, 1)))
		}
		return false
	case w&0x7fe0ffe0 == 0x2a0003e0: // mov
		short(by)
		return false
	case w&0x7f800000 == 0x12800000: // movn
		d.add(to, Zero, ^(int64(field(w, 5, 16)) << (16 * field(w, 21, 2))))
	case w&0x9f000000 == 0x10000000: // adr
		d.add(to, Here, int64(d.Addr)+(signed(w, 5, 19)<<2|int64(field(w, 29, 2))))
	case w&0x1f000000 == 0x0b000000 && to != Zero && from != Zero: // add, sub
		short(from, by)
		if isSet(w, 21) && field(w, 13, 2) != 3 { // it is extended
			d.narrow(by)
		}
		d.sum(choose(isSet(w, 30), Sub, Add), to, from, by, field(w, 10, choose(isSet(w, 21), 3, 6)) == 0)
	case w&0x1f000000 == 0x0b000000:
		short(from, by)
		return false
	case w&0x1fe00000 == 0x1a400000: // ccmp
		if short(from); isSet(w, 11) {
			d.compare(from, int64(field(w, 16, 5)))
		} else {
			d.test(from, by)
		}
	case w&0x7fe00c00 == 0x1a800000: // csel
		short(from, by)
		d.combine(Either, to, from, by)
	case w&0x1f000000 == 0x1b000000: // a product, plus a register
		d.mix(None, from, by)
		d.combine(Add, to, arm64Reg(w, 10), None)
	case w&0x1f800000 == 0x12000000 && to != Zero, w&0x1f000000 == 0x13000000, w&0x5fe00000 == 0x5ac00000: // masks, fields of bits, reversals
		short(from)
		d.mix(to, from, None)
	case w&0x0e000000 == 0x0a000000:
		short(from, by)
		d.mix(to, from, by)
	case w&0x7f3ffc00 == 0x1e270000, w&0xbfe0ec00 == 0x0e000c00: // into a vector, from which it is stored
		d.access(false, from, None, 0, 0)
	case w&0x7f20fc00 == 0x1e200000 && field(w, 17, 2) == 1: // scvtf, ucvtf
		d.mix(None, from, None)
	case w&0x7f20fc00 == 0x1e200000, w&0xbfe0ec00 == 0x0e002c00, w&0xfff00000 == 0xd5300000: // out of a vector, mrs
		d.clobber(to)
	default:
		return false
	}
	return true
}

func (d *decoder) armValues(w uint32) bool {
	const sub, add, tst, cmp, cmn, mov, mvn = 2, 4, 8, 10, 11, 13, 15
	op, to, from, by := field(w, 21, 4), armReg(w, 12), armReg(w, 16), choose(isSet(w, 25), None, armReg(w, 0))
	switch {
	case w>>28 > always:
		return false
	case w&0x0e000010 == 0x06000000, w&0x0e400090 == 0x90 && w&0x60 != 0: // an access with an index
		d.index(d.armSource(from, false), armReg(w, 0), isSet(w, 26) && field(w, 7, 5) != 0)
		return false
	case w&0x0f0000f0 == 0x90: // a product
		d.mix(from, by, armReg(w, 8))
	case w&0x0e000010 == 0x06000010 && to != armPC: // extensions and fields of bits
		d.mix(to, armReg(w, 0), None)
	case w&0x0f000010 == 0x0e000010:
		d.armCoprocessor(w)
	case w&0x0c000000 != 0 || w&0x02000090 == 0x90 || op&^3 == tst && !isSet(w, 20) || to == armPC:
		return false
	case (op == cmp || op == cmn) && by == None:
		d.compare(from, choose(op == cmp, armNumber(w), -armNumber(w)))
	case op == mvn && by == None:
		d.add(to, Zero, ^armNumber(w))
	case op == cmp, (op == mov || op == add || op == sub) && (by == None || field(w, 4, 8) == 0):
		return false
	case op == add, op == sub:
		d.sum(Add, to, from, by, false)
	default:
		d.mix(choose(op&^3 == tst, None, to), choose(op == mov || op == mvn, None, from), by)
	}
	return true
}

// armCoprocessor moves a register to or from the floating-point unit or the like. Thumb has the same encoding.
func (d *decoder) armCoprocessor(w uint32) {
	if r := armReg(w, 12); !isSet(w, 20) {
		d.mix(None, r, None)
	} else if r != armPC {
		d.clobber(r)
	}
}

func (d *decoder) thumbValues(h uint32) bool {
	const neg, cmp, mvn = 9, 10, 15
	low, middle, third := Reg(field(h, 0, 3)), Reg(field(h, 3, 3)), Reg(field(h, 6, 3))
	switch op := field(h, 6, 4); {
	case h&0xffc0 == 0:
		return false
	case h < 0x1800, h&0xf700 == 0xb200: // shifts, extensions
		d.mix(low, middle, None)
	case h < 0x1c00:
		d.combine(choose(isSet(h, 9), Sub, Add), low, middle, third)
	case h&0xf800 == 0x2800:
		d.compare(Reg(field(h, 8, 3)), int64(field(h, 0, 8)))
	case h&0xfc00 == 0x4000 && op != cmp:
		d.mix(choose(op == 8 || op == 11, None, low), middle, choose(op == neg || op == mvn, None, low))
	case h&0xff00 == 0xbf00 && h&15 != 0:
		d.thumbIfValues(h)
	case h&0xf000 == 0x5000:
		d.index(middle, third, false)
		return false
	default:
		return false
	}
	return true
}

// thumbIfValues leaves out the paths that cannot be taken, on which a register would seem to keep an old value.
func (d *decoder) thumbIfValues(h uint32) {
	condition := field(h, 4, 4)
	if hasElse := (h^-(condition&1))&15>>(bits.TrailingZeros32(h)+1) != 0; hasElse {
		return
	}
	d.thumbIf(h)
	if next := d.Decode(d.memory, d.Else); next != nil && next.Flow == Branch && len(next.Ops) == 0 {
		first := uint32(d.Order.Uint16(d.code[d.Else-d.Addr:]))
		if its := field(first, choose(next.Len == 2, 8, 6), 4); its|1 == condition|1 {
			d.Else = choose(its == condition, next.End(), next.Target)
		}
	}
}

func (d *decoder) wideThumbValues(w uint32) bool {
	const or, orNot, add, sub = 2, 3, 8, 13
	op, to, from := field(w, 21, 4), choose(armReg(w, 8) == armPC, None, armReg(w, 8)), choose(armReg(w, 16) == armPC, None, armReg(w, 16))
	by, hasNumber, hasRegister := armReg(w, 0), w&0xfa008000 == 0xf0000000, w&0xfe000000 == 0xea000000
	number := int64(int32(thumbNumber(field(w, 26, 1)<<11 | field(w, 12, 3)<<8 | field(w, 0, 8))))
	switch sums := op == add || op == sub; {
	case w&0xfe800fc0 == 0xf8000000 && from != None: // an access with an index
		d.index(from, by, field(w, 4, 2) != 0)
		return false
	case w&0xef000010 == 0xee000010:
		d.armCoprocessor(w)
	case hasNumber && sums && to == None:
		d.compare(from, choose(op == sub, number, -number))
	case hasNumber && op == orNot && from == None: // mvn
		d.add(to, Zero, ^number)
	case hasRegister && sums && to != None:
		d.sum(choose(op == sub, Sub, Add), to, from, by, w&0x70f0 == 0)
	case (hasNumber || hasRegister && w&0x70f0 == 0) && (sums || op == or && from == None):
		return false
	case hasNumber, w&0xfb008000 == 0xf3000000: // or a field of bits
		d.mix(to, from, None)
	case hasRegister, w&0xfe000000 == 0xfa000000:
		if d.mix(to, from, by); w&0xff800000 == 0xfb800000 && armReg(w, 12) != armPC { // a long product
			d.clobber(armReg(w, 12))
		}
	default:
		return false
	}
	return true
}

func (d *decoder) mipsValues(w uint32) bool {
	const special, slti, sltiu, andi, ori, xori, floating, special2, special3 = 0, 10, 11, 12, 13, 14, 17, 28, 31
	const movz, movn, addu, subu, or, slt, sltu, traps = 10, 11, 33, 35, 37, 42, 43, 48
	op, function, rs, rt, rd := w>>26, field(w, 0, 6), mipsReg(w, 21), mipsReg(w, 16), mipsReg(w, 11)
	switch {
	case op == slti, op == sltiu:
		d.compare(rs, choose(op == sltiu && field(w, 0, 16) == 1, 0, signed(w, 0, 16)))
		d.mix(rt, None, None)
	case op == andi, op == xori, op == ori && rs != Zero, op == special3 && function < 8:
		d.mix(rt, rs, None)
	case op == special3:
		d.mix(choose(function == 32, rd, rt), choose(function == 32, rt, None), None)
	case op == floating && field(w, 21, 5) < 4: // from the floating-point unit
		d.clobber(rt)
	case op == floating && field(w, 21, 5) < 8:
		d.mix(None, rt, None)
	case op == special && (function == movz || function == movn):
		d.compare(rt, 0)
		d.combine(Either, rd, rd, rs)
	case op == special && (function == slt || function == sltu):
		d.test(rs, rt)
		d.mix(rd, None, None)
	case op == special && (function == addu || function == subu || function == or && rt == Zero || function >= traps || function&^3 == 12):
		return false
	case op == special, op == special2:
		d.mix(rd, rs, rt)
	default:
		return false
	}
	return true
}

func (d *decoder) mips16Values(h, prefix uint32, number int64) bool {
	const addiupc, shift, slti, sltiu, frame, li, cmpi, sum, pair = 1, 6, 10, 11, 12, 13, 14, 28, 29
	rx, ry := mips16Reg(h, 8), mips16Reg(h, 5)
	switch op, function := h>>11, field(h, 0, 5); {
	case op == addiupc:
		d.add(rx, Here, int64(d.at&^3)+choose(prefix == 0, 4*number, number))
	case op == shift && h&3 == 0 && prefix != 0:
		d.do(Op{Kind: Shift, Reg: rx, Base: ry, By: None, Off: int64(field(prefix, 6, 5))})
	case op == shift:
		d.mix(rx, ry, None)
	case op == slti, op == sltiu, op == cmpi:
		d.compare(rx, number)
	case op == frame && field(h, 7, 4) == 9 && prefix != 0: // save, which may first store some arguments for the caller's frame
		for i := range choose(prefix&15 == 14, 4, choose(prefix&15 == 11, 0, field(prefix, 2, 2))) {
			d.access(false, d.Arguments[i], mipsSP, 4*int64(i), 4)
		}
		return false
	case op == pair && (function == 16 || function == 18): // mfhi, mflo
		d.mix(rx, None, None)
	case op == pair && function&^3 == 24: // products and quotients
		d.mix(None, rx, ry)
	case op == li:
		d.add(rx, Zero, number&0xffff)
	case op == sum:
		d.combine(choose(isSet(h, 1), Sub, Add), mips16Reg(h, 2), rx, ry)
	case op == pair && (function == 2 || function == 3 || function == 10): // slt, sltu, cmp
		d.test(rx, ry)
	case op == pair && function >= 12 && function <= 14: // and, or, xor
		d.mix(rx, rx, ry)
	case op == pair && function == 17: // extensions
		d.mix(rx, rx, None)
	default:
		return false
	}
	return true
}

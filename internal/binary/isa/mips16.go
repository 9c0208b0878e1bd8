package isa

// mips16Reg reads a field of three bits.
func mips16Reg(h uint32, low int) Reg { return [...]Reg{16, 17, 2, 3, 4, 5, 6, 7}[field(h, low, 3)] }

// mips16 is the compact instruction set, in which OpenWrt builds its programs.
func (d *decoder) mips16() {
	const jal, jr, extend = 3, 29, 30
	half := func(at uint64) uint32 { return uint32(d.Order.Uint16(d.code[at:])) }
	if !d.take(2) {
		return
	}
	switch h := half(0); {
	case h>>11 == jal && d.take(6):
		far := d.at&^(1<<28-1) | uint64(field(h, 0, 5)<<21|field(h, 5, 5)<<16|half(2))<<2
		d.mips16Plain(half(4), 0)
		d.goTo(Call, far+uint64(1-field(h, 10, 1)))
	case h>>11 == jr && h&31 == 0:
		d.jumpBy(choose(isSet(h, 5), mipsRA, mips16Reg(h, 8)), isSet(h, 6))
		if !isSet(h, 7) && d.take(4) {
			d.mips16Plain(half(2), 0)
		}
	case h>>11 == extend && d.take(4):
		d.mips16Plain(half(2), h)
	case d.Len != 0:
		d.mips16Plain(h, 0)
	}
}

// mips16Plain takes the prefix that widens the instruction's number, or 0.
func (d *decoder) mips16Plain(h, prefix uint32) {
	op, rx, ry := h>>11, mips16Reg(h, 8), mips16Reg(h, 5)
	number := func(short, scale int64) int64 {
		return choose(prefix == 0, short*scale, signed(field(prefix, 0, 5)<<11|field(prefix, 5, 6)<<5|field(h, 0, 5), 0, 16))
	}
	byte8 := int64(field(h, 0, 8))
	transfer := func(name string, r, base Reg, off int64, size uint8) {
		d.access(name[0] == 'l', r, base, off, size)
		d.say("%s %s, %d(%s)", name, d.Names[r], off, d.Names[base])
	}
	switch sub := field(h, 8, 3); {
	case d.wantsValues && d.mips16Values(h, prefix, number(byte8, 1)):
	case op == 0:
		d.add(rx, mipsSP, number(byte8, 4))
	case op == 2:
		d.goTo(Jump, d.End()+uint64(2*number(signed(h, 0, 11), 1)))
	case op == 4, op == 5, op == 12 && sub < 2:
		d.testNumber(choose(op == 12, None, rx), true)
		d.goTo(Branch, d.End()+uint64(2*number(signed(h, 0, 8), 1)))
	case op == 8:
		d.add(ry, rx, choose(prefix == 0, signed(h, 0, 4), signed(field(prefix, 0, 4)<<11|field(prefix, 4, 7)<<4|field(h, 0, 4), 0, 15)))
	case op == 9:
		d.add(rx, rx, number(signed(h, 0, 8), 1))
	case op == 12 && sub == 2:
		transfer("sw", mipsRA, mipsSP, number(byte8, 4), 4)
	case op == 12 && sub == 3:
		d.add(mipsSP, mipsSP, number(signed(h, 0, 8), 8))
	case op == 12 && sub == 4:
		d.mips16Frame(h, prefix)
	case op == 12 && sub == 5:
		d.add(mipsReg(field(h, 3, 2)<<3|field(h, 5, 3), 0), mips16Reg(h, 0), 0)
	case op == 12 && sub == 7:
		d.add(ry, mipsReg(h, 0), 0)
	case op == 18, op == 26:
		transfer(choose(op == 18, "lw", "sw"), rx, mipsSP, number(byte8, 4), 4)
	case op >= 16 && op <= 27 && op&7 < 6: // numbered as in MIPS32, less 16
		a := mipsAccesses[op+16]
		transfer(a.name, ry, rx, number(int64(field(h, 0, 5)), int64(a.size)), a.size)
	case op == 29 && h&31 == 5:
		d.Flow = choose(d.Len == 2, Stop, d.Flow)
		d.say("break %d", field(h, 5, 6))
	case op == 28:
		d.clobber(mips16Reg(h, 2))
	case op == 1, op == 6, op == 13, op == 22:
		d.clobber(rx)
	}
}

// mips16Frame is save or restore, which make or drop a whole frame.
func (d *decoder) mips16Frame(h, prefix uint32) {
	size, restores := 8*int64(field(prefix, 4, 4)<<4|field(h, 0, 4)), !isSet(h, 7)
	if size == 0 && prefix == 0 {
		size = 128
	}
	further, off := field(prefix, 8, 3), choose(restores, size, 0)
	// From the top of the frame down.
	for i, r := range []Reg{mipsRA, 30, 23, 22, 21, 20, 19, 18, 17, 16} {
		if i == 0 && isSet(h, 6) || i >= 1 && i <= 7 && further > uint32(7-i) || r == 17 && isSet(h, 4) || r == 16 && isSet(h, 5) {
			off -= 4
			d.access(restores, r, mipsSP, off, 4)
		}
	}
	d.add(mipsSP, mipsSP, choose(restores, size, -size))
}

package isa

import (
	"math/bits"
	"strings"

	"golang.org/x/arch/arm/armasm"
)

const (
	armSP Reg = 13 + iota
	armLR
	armPC
	// armScratch holds the program counter's value while an instruction uses it.
	armScratch
)

// always is the condition of an instruction that has none.
const always = 14

func armReg(w uint32, low int) Reg { return Reg(field(w, low, 4)) }

func (d *decoder) arm() {
	if d.Addr&1 != 0 {
		d.thumb()
		return
	}
	if !d.take(4) {
		return
	}
	w := d.Order.Uint32(d.code)
	target, condition := d.Addr+8+uint64(4*signed(w, 0, 24)), w>>28
	switch {
	case d.wantsValues && d.armValues(w):
	case w&0xfe000000 == 0xfa000000: // blx
		d.goTo(Call, target+uint64(2*field(w, 24, 1))+1)
	case condition > always:
	case w&0x0e000000 == 0x0a000000: // b, bl
		d.goTo(choose(isSet(w, 24), Call, choose(condition == always, Jump, Branch)), target)
	case w&0x0fffffd0 == 0x012fff10: // bx, blx
		d.jumpBy(armReg(w, 0), isSet(w, 5))
	case w&0x0fffffff == 0x01a0e00f: // mov lr, pc, which with the jump after it is an old processor's call
		d.take(8)
		d.Flow = IndirectCall
	case w&0xfff000f0 == 0xe7f000f0, w&0xfff000f0 == 0xe1200070: // udf, bkpt
		d.Flow = Stop
	case w&0x0e000000 == 0x08000000:
		d.armList(isSet(w, 20), armReg(w, 16), uint16(w), isSet(w, 23), isSet(w, 24), isSet(w, 21))
	case w&0x0e000e00 == 0x0c000a00:
		d.armVectors(w)
	case w&0x0c000000 == 0x04000000 && w&0x02000010 != 0x02000010, w&0x0e000090 == 0x90 && w&0x60 != 0:
		d.armSingle(w)
	case w&0x0c000000 == 0 && w&0x02000090 != 0x90:
		d.armArithmetic(w)
	}
	if condition < always && d.Flow != Branch && d.Len != 0 {
		// What has the same condition is skipped with it, as the two halves of a return must be.
		for d.Else = d.End(); d.Flow == Next && uint64(len(d.code)) >= d.Else-d.Addr+4 && d.Order.Uint32(d.code[d.Else-d.Addr:])>>28 == condition; {
			d.Else += 4
		}
	}
	if d.wantsText {
		if in, err := armasm.Decode(d.code, armasm.ModeARM); err == nil {
			d.text = armasm.GNUSyntax(in)
		}
	}
}

// transfer is a load or a store of one register, or of two.
type transfer struct {
	loads, extends bool
	regs           []Reg
	size           uint8
	base           Reg
	// index, if set, is the text of a register that is added in off's place.
	index string
	off   int64
	// The base is moved by off if moves is set: after the access if after is.
	moves, after bool
}

func (d *decoder) armSingle(w uint32) {
	t := transfer{loads: isSet(w, 20), regs: []Reg{armReg(w, 12)}, base: armReg(w, 16), after: !isSet(w, 24), moves: !isSet(w, 24) || isSet(w, 21)}
	isIndexed := isSet(w, 25)
	if t.size, t.off = choose[uint8](isSet(w, 22), 1, 4), int64(field(w, 0, 12)); !isSet(w, 26) { // halves, signed bytes and pairs
		isIndexed, t.size, t.off = !isSet(w, 22), uint8(1+field(w, 5, 1)), int64(field(w, 8, 4)<<4|field(w, 0, 4))
		if !t.loads && isSet(w, 6) {
			t.loads, t.size, t.regs = !isSet(w, 5), 4, append(t.regs, (t.regs[0]+1)%armScratch)
		}
	}
	if t.off = choose(isSet(w, 23), t.off, -t.off); isIndexed {
		t.index = d.Names[armReg(w, 0)]
	}
	d.armTransfer(t)
}

// armSource gives the program counter the value that an instruction sees in it.
func (d *decoder) armSource(r Reg, aligned bool) Reg {
	if r != armPC {
		return r
	}
	d.add(armScratch, Here, int64(choose(d.Addr&1 == 0, d.at+8, choose(aligned, d.at&^3, d.at)+4)))
	return armScratch
}

func (d *decoder) armTransfer(t transfer) {
	base, names := d.armSource(t.base, true), ""
	if t.index != "" && !t.after {
		base = None
	}
	// A base that is also loaded must serve all of the loads.
	d.add(armScratch, base, 0)
	for i, r := range t.regs {
		d.access(t.loads, r, armScratch, choose(t.after, 0, t.off)+4*int64(i), t.size)
		names += d.Names[r] + ", "
	}
	if t.moves {
		d.add(t.base, choose(t.index == "", armScratch, None), t.off)
	}
	if t.loads && t.regs[0] == armPC && t.size == 4 {
		d.Flow = choose(t.base == armSP, Return, IndirectJump)
	}
	name := choose(t.loads, "ldr", "str") + choose(t.extends, "s", "") + [...]string{1: "b", 2: "h", 4: ""}[t.size] + choose(len(t.regs) > 1, "d", "")
	switch {
	case t.index != "":
		d.say("%s %s[%s, %s]", name, names, d.Names[t.base], t.index)
	case t.after:
		d.say("%s %s[%s], #%d", name, names, d.Names[t.base], t.off)
	default:
		d.say("%s %s[%s, #%d]%s", name, names, d.Names[t.base], t.off, choose(t.moves, "!", ""))
	}
}

// armList loads or stores several registers, upwards or downwards, with a first step before the access or after it.
func (d *decoder) armList(loads bool, base Reg, list uint16, up, before, moves bool) {
	size, names := 4*int64(bits.OnesCount16(list)), []string(nil)
	off := choose(up, 0, -size) + choose[int64](up == before, 4, 0)
	d.add(armScratch, base, 0)
	for r := range armScratch {
		if list>>r&1 != 0 {
			d.access(loads, r, armScratch, off+4*int64(len(names)), 4)
			names = append(names, d.Names[r])
		}
	}
	if moves {
		d.add(base, armScratch, choose(up, size, -size))
	}
	if loads && list>>armPC != 0 {
		d.Flow = Return
	}
	d.Variadic = !loads && base == armSP && moves && list>>3 == 1 // the last arguments join those on the stack
	d.say("%s%s %s%s, {%s}", choose(loads, "ldm", "stm"), choose(up, "ia", "db"), d.Names[base], choose(moves, "!", ""), strings.Join(names, ", "))
}

// armVectors loads or stores floating-point registers. Thumb has the same encoding.
func (d *decoder) armVectors(w uint32) {
	base, size := armReg(w, 16), choose[int64](isSet(w, 23), 4, -4)*int64(field(w, 0, 8))
	if !isSet(w, 24) && !isSet(w, 23) { // a move between registers
		return
	}
	d.access(isSet(w, 20), None, d.armSource(base, true), choose(isSet(w, 24), size, 0), 0)
	if isSet(w, 21) {
		d.add(base, base, size)
	}
}

// armNumber expands twelve bits: a byte that is rotated.
func armNumber(w uint32) int64 {
	return int64(int32(bits.RotateLeft32(field(w, 0, 8), -2*int(field(w, 8, 4)))))
}

func (d *decoder) armArithmetic(w uint32) {
	const tst, sub, add, cmp, mov = 8, 2, 4, 10, 13
	op, to, from, by := field(w, 21, 4), armReg(w, 12), armReg(w, 16), None
	number := armNumber(w)
	if isSet(w, 25) {
		by = Zero
	} else if number = 0; field(w, 4, 8) == 0 {
		by = d.armSource(armReg(w, 0), false)
	}
	switch half := int64(field(w, 16, 4)<<12 | field(w, 0, 12)); {
	case w&0x0ff00000 == 0x03000000: // movw
		d.add(to, Zero, half)
	case w&0x0ff00000 == 0x03400000: // movt
		d.do(Op{Kind: Or, Reg: to, Base: to, Off: half << 16})
	case op&^3 == tst && !isSet(w, 20): // no arithmetic at all
	case op&^3 == tst:
		d.test(from, choose(op == cmp && number == 0 || op == tst && number == 1, by, None))
	case to == armPC:
		d.jumpBy(choose(op == mov, by, None), false)
	case op == mov:
		d.add(to, by, number)
	case op == add, op == sub:
		d.do(Op{Kind: choose(op == sub && by != Zero, Sub, Add), Reg: to, Base: d.armSource(from, false), By: by, Off: choose(op == sub, -number, number)})
	default:
		d.clobber(to)
	}
}

package x86

// VectorFields is what a VEX, EVEX or XOP escape says beside the registers.
type VectorFields struct {
	// Implied is the legacy prefix that selects among the opcode's instructions.
	Implied Prefix
	// Length is the size of the vectors in bytes.
	Length uint8
	// Masked and Broadcast occur only under EVEX.
	EVEX, Masked, Broadcast bool
}

// readVectorFields reads the escape that ends just before the opcode.
func readVectorFields(escape []byte) VectorFields {
	implied := [4]Prefix{0, OpSize, Rep, RepNE}
	last := escape[len(escape)-1]
	if escape[0] != 0x62 {
		return VectorFields{Implied: implied[last&3], Length: 16 << (last >> 2 & 1)}
	}
	return VectorFields{Implied: implied[escape[2]&3], Length: 16 << (last >> 5 & 3), EVEX: true, Masked: last&7 != 0, Broadcast: last&0x10 != 0}
}

// displacementScale is what EVEX multiplies an 8-bit displacement by.
func (in *Inst) displacementScale() int32 {
	if !in.EVEX {
		return 1
	}
	return int32(max(1, in.vectorAccess().Width))
}

// shapes are the sizes that a vector instruction's memory operand can have.
type shapes struct {
	prefix  Prefix // the mandatory one
	full    int    // a whole vector
	element int    // 4 or 8, by the W bit
	integer int    // full, or an MMX register
	float   int    // full for ps and pd, or one value for ss and sd
}

func (in *Inst) shapes() shapes {
	s := shapes{prefix: in.Implied, full: int(in.Length), element: pick(in.Wide, 8, 4)}
	if !in.Vector {
		s.full = 16
		if s.prefix = in.Prefix & (Rep | RepNE); s.prefix == 0 {
			s.prefix = in.Prefix & OpSize
		}
	}
	s.integer = pick(s.prefix == 0 && !in.Vector, 8, s.full)
	s.float = s.byPrefix(s.full, s.full, 4, 8)
	return s
}

// byPrefix chooses by the mandatory prefix: none, 66, F3 or F2.
func (s shapes) byPrefix(none, opSize, rep, repNE int) int {
	switch s.prefix {
	case OpSize:
		return opSize
	case Rep:
		return rep
	case RepNE:
		return repNE
	}
	return none
}

// mapHalf holds AVX512-FP16's counterparts of map 0F.
const mapHalf = 5

func (in *Inst) vectorAccess() (a Access) {
	s := in.shapes()
	switch {
	case in.Map == Map0F:
		a = in.access0F(s)
	case in.Map == Map0F38:
		a = in.access0F38(s)
	case in.Map == Map0F3A:
		a = in.access0F3A(s)
	case in.Map == mapHalf && (in.Op == 0x10 || in.Op == 0x6e): // vmovsh, vmovw
		a = load(2)
	case in.Map == mapHalf && (in.Op == 0x11 || in.Op == 0x7e):
		a = store(2)
	}
	if in.Broadcast && a.Width > 0 {
		a.Width = pick(in.Map == Map0F3A && s.prefix == 0 && !in.Wide && in.Op != 0x42, 2, s.element)
	}
	a.Partial = a.Partial || in.Masked
	return a
}

func (in *Inst) access0F(s shapes) Access {
	widening := pick(in.EVEX && in.Wide, s.full, s.full/2) // a conversion of 32-bit elements to 64 bits
	switch in.Op {
	case 0x10, 0x51, 0x52, 0x53, 0x58, 0x59, 0x5c, 0x5d, 0x5e, 0x5f, 0xc2: // movups, arithmetic, cmpps
		return load(s.float)
	case 0x11, 0x2b: // movups, movntps
		return store(s.float)
	case 0x12: // movlps, movsldup, movddup
		return load(s.byPrefix(8, 8, s.full, pick(s.full == 16, 8, s.full)))
	case 0x16: // movhps, movshdup
		return load(s.byPrefix(8, 8, s.full, 0))
	case 0x13, 0x17, 0xd6: // movlps, movhps, movq
		return store(8)
	case 0x14, 0x15, 0x28, 0x54, 0x55, 0x56, 0x57, 0x5b, 0x7c, 0x7d, 0xc6, 0xd0, 0xf0:
		return load(s.full)
	case 0x29: // movaps
		return store(s.full)
	case 0x2a: // conversions from integers
		return load(s.byPrefix(8, 8, s.element, s.element))
	case 0x2c, 0x2d: // conversions to integers
		return load(s.byPrefix(8, 16, 4, 8))
	case 0x2e, 0x2f: // comiss
		return load(s.byPrefix(4, 8, 0, 0))
	case 0x5a: // cvtps2pd
		return load(s.byPrefix(s.full/2, s.full, 4, 8))
	case 0x60, 0x61, 0x62: // punpckl
		return load(pick(s.integer == 8, 4, s.full))
	case 0x6e: // movd
		return load(s.element)
	case 0x78, 0x79, 0x7a, 0x7b: // conversions of unsigned and 64-bit integers
		widths := [4]int{s.byPrefix(s.full, widening, 4, 8), s.byPrefix(s.full, widening, 4, 8),
			s.byPrefix(0, widening, widening, s.full), s.byPrefix(0, widening, s.element, s.element)}
		return load(pick(in.EVEX, widths[in.Op&3], 0))
	case 0x7e: // movq, movd
		return pick(s.prefix == Rep, load(8), store(s.element))
	case 0x7f, 0xe7: // movdqa, movntdq
		return store(s.integer)
	case 0x90, 0x91: // kmov
		return pick(in.Op == 0x90, load, store)(s.byPrefix(pick(in.Wide, 8, 2), pick(in.Wide, 4, 1), 0, 0))
	case 0xae: // ldmxcsr, stmxcsr
		return [8]Access{2: load(4), 3: store(4)}[in.Ext()]
	case 0xc3: // movnti
		return store(s.element)
	case 0xc4: // pinsrw
		return load(2)
	case 0xd1, 0xd2, 0xd3, 0xe1, 0xe2, 0xf1, 0xf2, 0xf3: // the count of a shift
		return load(min(s.integer, 16))
	case 0xe6: // cvtdq2pd
		return load(s.byPrefix(0, s.full, widening, s.full))
	}
	return load(pick(in.Op >= 0x63 && in.Op <= 0x76 || in.Op >= 0xd4 && in.Op < 0xff, s.integer, 0))
}

func (in *Inst) access0F38(s shapes) Access {
	op := in.Op
	row, column := op>>4, op&15
	switch {
	case row >= 1 && row <= 3 && column < 6 && (row > 1 || s.prefix == Rep): // pmovsx, pmovzx and their narrowing stores
		return pick(s.prefix == Rep, store, load)(s.full / [6]int{2, 4, 8, 2, 4, 2}[column])
	case op <= 0x0b, op >= 0x1c && op <= 0x1e:
		return load(s.integer)
	case s.prefix == RepNE && (op&0xfe == 0x52 || op&0xfe == 0x9a || op&0xfe == 0xaa): // instructions on four registers
		return load(16)
	case row >= 9 && row <= 0xb && column >= 9 && column&1 == 1: // scalar fused multiply-add
		return load(s.element)
	case row == 0xe && in.Vector: // cmpccxadd
		return modify(s.element)
	}
	switch op {
	case 0x13: // cvtph2ps
		return load(s.full / 2)
	case 0x18, 0x19, 0x1a, 0x1b, 0x58, 0x59, 0x5a, 0x5b: // broadcasts
		return load(4 << (op & 3))
	case 0x78, 0x79:
		return load(1 << (op & 1))
	case 0x2c, 0x2d: // vscalef, vmaskmov
		return pick(in.EVEX, load(pick(op == 0x2c, s.full, s.element)), load(s.full).partial())
	case 0x8c: // vpmaskmov
		return load(s.full).partial()
	case 0x2e, 0x2f, 0x8e:
		return store(s.full).partial()
	case 0x43, 0x4d, 0x4f, 0xf2, 0xf3, 0xf5, 0xf6, 0xf7: // scalar estimates, BMI
		return load(s.element)
	case 0xcb, 0xcd:
		return load(pick(in.EVEX, s.element, s.full))
	case 0x62, 0x63: // expand and compress, of bytes or words
		return pick(op == 0x62, load, store)(s.element / 4).partial()
	case 0x88, 0x89, 0x90, 0x91, 0x92, 0x93: // expand, gather
		return load(s.element).partial()
	case 0x8a, 0x8b, 0xa0, 0xa1, 0xa2, 0xa3: // compress, scatter
		return store(s.element).partial()
	case 0xf0, 0xf1:
		if s.prefix == RepNE { // crc32
			return load(pick(op == 0xf0, 1, in.operandSize()))
		}
		return pick(op == 0xf0, load, store)(in.operandSize()) // movbe
	case 0x49, 0x4b, 0x80, 0x81, 0x82, 0xb0, 0xb1, 0xc6, 0xc7, 0xd8: // tiles, privileged ones, prefetches
		return Access{}
	}
	keyLocker := row == 0xd && s.prefix == Rep
	return load(pick(row == 0xf || keyLocker, 0, s.full))
}

func (in *Inst) access0F3A(s shapes) Access {
	op, scalar := in.Op, pick(s.prefix == 0, 2, s.element)
	switch op {
	case 0x0a: // roundss
		return load(min(scalar, 4))
	case 0x0b: // roundsd
		return load(8)
	case 0x0f: // palignr
		return load(s.integer)
	case 0x14, 0x15, 0x16, 0x17: // pextr, extractps
		return store([4]int{1, 2, s.element, 4}[op&3])
	case 0x18, 0x1a, 0x38, 0x3a: // vinsert
		return load(16 << (op >> 1 & 1))
	case 0x19, 0x1b, 0x39, 0x3b: // vextract
		return store(16 << (op >> 1 & 1))
	case 0x1d: // cvtps2ph
		return store(s.full / 2)
	case 0x20, 0x21, 0x22: // pinsr, insertps
		return load([3]int{1, 4, s.element}[op&3])
	case 0x27, 0x51, 0x55, 0x57, 0x67:
		return load(pick(in.EVEX, scalar, 0))
	case 0xc2: // vcmpph, vcmpsh
		return load(s.byPrefix(s.full, 0, 2, 0))
	case 0xf0: // rorx
		return load(s.element)
	}
	fourOperands := !in.EVEX && op >= 0x68 && op <= 0x7f // AMD's FMA4
	return load(pick(fourOperands, 0, s.full))
}

// FindsBytes reports whether the instruction is one by which vector code learns
// where in a string it has found something: pmovmskb, kmov or pcmpistri.
func (in *Inst) FindsBytes() bool {
	return in.Map == Map0F && (in.Op == 0xd7 || in.Op == 0x93 && in.Vector) || in.Map == Map0F3A && in.Op&0xfc == 0x60
}

package x86

// VectorComparison is an SSE or AVX instruction that compares the vector register A with B.
type VectorComparison struct {
	Kind VectorComparisonKind
	// Size is how many bytes of each operand it compares.
	Size int
	A    VectorReg
	// B is a vector register, unless Memory.Memory is set.
	B      VectorReg
	Memory Operand
}

// VectorComparisonKind says how the operands are compared.
type VectorComparisonKind uint8

// The kinds of vector comparison.
const (
	ScalarFloats VectorComparisonKind = iota // as one floating-point number each
	PackedValues                             // element by element
	Difference                               // by xor, which compares only if a ptest follows
)

// VectorReg is a vector register's number, from 0 to 31.
type VectorReg uint8

// The prefixes that select among SSE instructions, as VEX and EVEX number them.
const (
	selectNone = iota
	select66
	selectF3
	selectF2
)

// vectorFields is what Decode leaves out of an SSE, VEX or EVEX encoding.
type vectorFields struct {
	selector        uint8
	size            int
	first, second   VectorReg
	evex, broadcast bool
}

func (in *Inst) vectorFields(code []byte) vectorFields {
	f := vectorFields{size: 16, first: VectorReg(in.Reg), second: VectorReg(in.RM.Base)}
	for isPrefix(code[0]) {
		code = code[1:]
	}
	switch {
	case in.Vector && code[0] == 0x62:
		f.evex, f.broadcast, f.selector, f.size = true, code[3]&0x10 != 0, code[2]&3, 16<<(code[3]>>5&3)
		f.first, f.second = VectorReg(^code[2]>>3&15|^code[3]&8<<1), f.second|VectorReg(^code[1]>>2&16)
	case in.Vector:
		last := code[1]
		if code[0] != 0xc5 {
			last = code[2]
		}
		f.selector, f.size, f.first = last&3, 16<<(last>>2&1), VectorReg(^last>>3&15)
	case in.Prefix&RepNE != 0:
		f.selector = selectF2
	case in.Prefix&Rep != 0:
		f.selector = selectF3
	case in.Prefix&OpSize != 0:
		f.selector = select66
	}
	return f
}

// IsChoice reports whether the instruction is a cmov or a set, which use the flags as a branch does.
func (in *Inst) IsChoice() bool {
	return in.Map == Map0F && !in.Vector && (in.Op&0xf0 == 0x40 || in.Op&0xf0 == 0x90)
}

// IsVectorTest reports whether the instruction is ptest or vptest.
func (in *Inst) IsVectorTest() bool { return in.Map == Map0F38 && in.Op == 0x17 }

// VectorComparison decodes the instruction, whose bytes are code, as one. It leaves
// out MMX, and the EVEX forms that broadcast an element or hold one number.
func (in *Inst) VectorComparison(code []byte) (VectorComparison, bool) {
	if in.Map == MapBase || in.Map > Map0F3A || !in.HasModRM || in.APX {
		return VectorComparison{}, false
	}
	f := in.vectorFields(code)
	c := VectorComparison{Kind: PackedValues, Size: f.size, A: f.first, B: f.second, Memory: in.RM}
	ok := f.selector == select66
	switch int(in.Map)<<8 | int(in.Op) {
	case 0x12e, 0x12f: // ucomiss, comiss and their double forms
		c.Kind, c.Size, c.A, ok = ScalarFloats, 4<<f.selector, VectorReg(in.Reg), f.selector <= select66
	case 0x1c2: // cmpss, cmpsd, cmpps, cmppd
		ok = true
		if f.selector >= selectF3 {
			c.Kind, c.Size = ScalarFloats, 4<<(f.selector-selectF3)
		}
	case 0x174, 0x175, 0x176, 0x229: // pcmpeqb, pcmpeqw, pcmpeqd, pcmpeqq
	case 0x31e, 0x31f, 0x33e, 0x33f: // vpcmp
		ok = ok && f.evex
	case 0x360, 0x361, 0x362, 0x363: // pcmpestr, pcmpistr
		c.A = VectorReg(in.Reg)
	case 0x1ef: // pxor
		c.Kind = Difference
	default:
		ok = false
	}
	return c, ok && !f.broadcast && (!f.evex || c.Kind != ScalarFloats) && (in.RM.Memory || c.A != c.B)
}

// AppendVectorStore encodes a store of a register's low 16, 32 or 64 bytes at the stack pointer.
// It needs no extension that an instruction with that register and size does not.
func AppendVectorStore(b []byte, r VectorReg, size int, vex bool) []byte {
	inverted := ^byte(r)
	switch {
	case r >= 16 || size == 64:
		b = append(b, 0x62, inverted&8<<4|0x60|inverted&16|Map0F, 0x7c, byte(size/32)<<5|8)
	case vex:
		b = append(b, 0xc5, inverted&8<<4|0x78|byte(size/32)<<2)
	default:
		b = append(b, rexBase|byte(r)&8>>1, 0x0f)
	}
	return appendModRM(append(b, 0x11), byte(r&7)<<3, At(RSP, 0)) // movups
}

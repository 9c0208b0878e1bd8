package x86

// Intel's APX adds the registers r16 to r31, which a Reg cannot name. Its
// instructions are decoded far enough to copy them: length, flow, use of the
// flags and any RIP-relative operand.

const (
	rex2 = 0xd5
	// The EVEX maps of the integer instructions, and of those that name an MSR.
	mapPromoted = 4
	mapMSR      = 7
)

// decodeREX2 is decodeOpcode for the two-byte prefix at b[n]. Its second byte
// holds the opcode map, each register's fifth bit, and then the bits of REX.
func (in *Inst) decodeREX2(b *window, n int) (int, byte, byte) {
	in.APX, in.Map, in.Op = true, b[n+1]>>7, b[n+2]
	shape := baseShapes[in.Op]
	if in.Map == Map0F {
		shape = shapes0F[in.Op]
	}
	// No relative branch takes this prefix, and of the row of A0 only jmpabs does.
	if in.Flow().Direct() || in.Map == MapBase && in.Op&0xf0 == 0xa0 && in.Op != opJumpAbsolute {
		shape = 'x'
	}
	return n + 3, rexBase | b[n+1]&0xf, shape
}

// opJumpAbsolute, after REX2, jumps to a 64-bit address.
const opJumpAbsolute = 0xa1

// noteEVEXExtensions reads what APX put in the reserved bits of an EVEX prefix's first two payload bytes.
func (in *Inst) noteEVEXExtensions(p0, p1 byte) {
	highBase, highIndex := p0&8 != 0, p1&4 == 0
	in.APX = in.Map == mapPromoted || highBase || highIndex
	if in.Map == mapPromoted && p1&3 == 1 {
		in.Prefix |= OpSize
	}
}

// promotedShape is the shape of an opcode in EVEX's map of integer instructions.
func promotedShape(op byte) byte {
	switch op {
	case 0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1:
		return 'B'
	case 0x69, 0x81:
		return 'Z'
	case 0xf6, 0xf7:
		return 'g'
	}
	return 'm'
}

package x86

import "encoding/binary"

// MaxLen is the length of the longest instruction.
const MaxLen = 15

// An opcode's shape says what follows it:
//
//	.  nothing          m  ModRM              x  not an instruction in 64-bit mode
//	b  imm8             B  ModRM, imm8        p  prefix or escape
//	z  imm16/32         Z  ModRM, imm16/32    g  ModRM, then an immediate for test alone
//	w  imm16            v  imm16/32/64        a  an address
//	e  imm16, imm8      j  rel32              r  ModRM that is always a register
const (
	baseShapes = "" +
		"mmmmbzxxmmmmbzxp" + "mmmmbzxxmmmmbzxx" + "mmmmbzpxmmmmbzpx" + "mmmmbzpxmmmmbzpx" +
		"pppppppppppppppp" + "................" + "xxpmppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" + "..........x....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.ppBZe.w..bx." + "mmmmxxx.mmmmmmmm" + "bbbbbbbbjjxb...." + "p.pp..gg......mm"
	shapes0F = "" +
		"mmmmx.....x.xm.B" + "mmmmmmmmmmmmmmmm" + "rrrrxxxxmmmmmmmm" + "......x.pxpxxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmxxmmmm" +
		"jjjjjjjjjjjjjjjj" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

var legacyPrefixes = [256]Prefix{0x66: OpSize, 0x67: AddrSize, 0xf0: Lock, 0xf3: Rep, 0xf2: RepNE, 0x64: FS, 0x65: GS}

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
	rexBase = 0x40
)

// window is long enough that no decoding step checks bounds: the longest run
// of prefixes, then the longest rest.
type window = [2*MaxLen + 2]byte

// Decode reads the instruction at the start of code, which lies at addr. It
// reports false if there is none.
func (in *Inst) Decode(code []byte, addr uint64) bool {
	var b *window
	if len(code) >= len(b) {
		b = (*window)(code)
	} else {
		b = new(window)
		copy(b[:], code)
	}
	*in = Inst{Addr: addr}
	n, rex := 0, byte(0)
	for ; n < MaxLen && isPrefix(b[n]); n++ {
		rex = 0 // it counts only directly before the opcode
		if b[n]&0xf0 == rexBase {
			rex = b[n]
		}
		in.Prefix |= legacyPrefixes[b[n]]
	}
	n, rex, shape := in.decodeOpcode(b, n, rex)
	in.Wide = rex&rexW != 0
	in.Reg = Reg(in.Op&7 | rex&rexB<<3)
	switch shape {
	case 'x', 'p':
		return false
	case 'm', 'B', 'Z', 'g', 'r', 'W', 'D':
		n = in.decodeModRM(b, n, rex, shape == 'r')
	}
	size := in.immediateSize(shape)
	if size > 0 {
		shift := 64 - 8*size
		var raw [8]byte
		copy(raw[:], b[n:])
		in.Imm = int64(binary.LittleEndian.Uint64(raw[:])) << shift >> shift
	}
	n += size
	in.Len = uint8(n)
	return n <= MaxLen && n <= len(code)
}

func isPrefix(b byte) bool {
	return baseShapes[b] == 'p' && b != 0x0f && b != 0x62 && b != 0xc4 && b != 0xc5
}

// decodeOpcode reads the escapes and the opcode at b[n]. It returns the offset
// after them, the REX bits in force and the shape of the rest.
func (in *Inst) decodeOpcode(b *window, n int, rex byte) (int, byte, byte) {
	op, start := b[n], n
	switch {
	case op == 0x0f && b[n+1] == 0x38:
		in.Map, in.Op = Map0F38, b[n+2]
		return n + 3, rex, 'm'
	case op == 0x0f && b[n+1] == 0x3a:
		in.Map, in.Op = Map0F3A, b[n+2]
		return n + 3, rex, 'B'
	case op == 0x0f:
		in.Map, in.Op = Map0F, b[n+1]
		if in.Op == 0x78 && in.Prefix&(OpSize|RepNE) != 0 {
			return n + 2, rex, 'W' // extrq and insertq take two imm8
		}
		return n + 2, rex, shapes0F[in.Op]
	case op == rex2:
		return in.decodeREX2(b, n)
	case op == 0xc5:
		in.Map, rex = Map0F, ^b[n+1]>>5&rexR
		n += 2
	case op == 0xc4, op == 0x8f && b[n+1]&0x1f >= 8:
		in.Map, rex = b[n+1]&0x1f, ^b[n+1]>>5|b[n+2]>>4&rexW
		n += 3
	case op == 0x62:
		in.Map, rex = b[n+1]&7, ^b[n+1]>>5|b[n+2]>>4&rexW
		in.noteEVEXExtensions(b[n+1], b[n+2])
		n += 4
	default:
		in.Op = op
		return n + 1, rex, baseShapes[op]
	}
	in.Vector, in.Op, in.VectorFields = true, b[n], readVectorFields(b[start:n])
	return n + 1, rex | rexBase, vectorShape(op, in.Map, in.Op)
}

// vectorShape is the shape of an opcode under a VEX, EVEX or XOP escape.
func vectorShape(escape, opMap, op byte) byte {
	const xop, evex = 0x8f, 0x62
	switch {
	case escape == xop && opMap <= 10:
		return "BmD"[opMap-8]
	case escape == evex && opMap == mapPromoted:
		return promotedShape(op)
	case opMap == mapMSR:
		return 'D'
	case opMap == Map0F && op == 0x77:
		return '.' // vzeroupper, vzeroall
	case opMap == Map0F && shapes0F[op] == 'B', opMap == Map0F3A:
		return 'B'
	case opMap == Map0F, opMap == Map0F38, escape == evex && (opMap == 5 || opMap == 6):
		return 'm'
	}
	return 'x'
}

func (in *Inst) decodeModRM(b *window, n int, rex byte, alwaysRegister bool) int {
	mod, rm := b[n]>>6, b[n]&7
	in.HasModRM = true
	in.Reg = Reg(b[n]>>3&7 | rex&rexR<<1)
	o := &in.RM
	o.Base, o.Index, o.HighByte = Reg(rm|rex&rexB<<3), NoReg, rex == 0
	n++
	if mod == 3 || alwaysRegister {
		return n
	}
	o.Memory, o.Prefix = true, in.Prefix&(FS|GS|AddrSize)
	if rm == 4 {
		sib := b[n]
		n++
		o.Base, o.Scale = Reg(sib&7|rex&rexB<<3), sib>>6
		if index := Reg(sib>>3&7 | rex&rexX<<2); index != RSP {
			o.Index = index
		}
		if mod == 0 && sib&7 == 5 {
			o.Base, mod = NoReg, 2
		}
	} else if mod == 0 && rm == 5 {
		o.Base, mod = RIP, 2
	}
	in.DispAt = uint8(n)
	switch mod {
	case 1:
		o.Disp = int32(int8(b[n])) * in.displacementScale()
		n++
	case 2:
		o.Disp = int32(binary.LittleEndian.Uint32(b[n:]))
		n += 4
	}
	return n
}

func (in *Inst) immediateSize(shape byte) int {
	switch shape {
	case 'b', 'B':
		return 1
	case 'w', 'W':
		return 2
	case 'e':
		return 3
	case 'j', 'D':
		return 4
	case 'z', 'Z':
		return min(4, 1<<in.Log2Width())
	case 'v':
		return 1 << in.Log2Width()
	case 'a':
		if in.Prefix&AddrSize != 0 {
			return 4
		}
		return 8
	case 'g':
		if in.Ext() < 2 {
			return in.immediateSize("bz"[in.Op&1])
		}
	}
	return 0
}

package x86

import "encoding/binary"

// Register is the operand that names r.
func Register(r Reg) Operand { return Operand{Base: r, Index: NoReg} }

// At is the operand [base+disp].
func At(base Reg, disp int32) Operand {
	return Operand{Memory: true, Base: base, Index: NoReg, Disp: disp}
}

// Form is an instruction that takes a ModRM byte, less its operands.
type Form struct {
	opcode string
	wide   bool
	short  bool // 16 bits
	ext    Reg  // the opcode extension, for a form with one operand
	byteRM bool
}

// The forms that the rewriter emits.
var (
	Load8   = Form{opcode: "\x0f\xb6", byteRM: true} // movzx reg, r/m8
	Load16  = Form{opcode: "\x0f\xb7"}
	Load32  = Form{opcode: "\x8b"}
	Load64  = Form{opcode: "\x8b", wide: true}
	Store8  = Form{opcode: "\x88", wide: true} // any REX prefix makes reg a low byte
	Store64 = Form{opcode: "\x89", wide: true}
	LEA     = Form{opcode: "\x8d", wide: true}
	Cmp8    = Form{opcode: "\x80", ext: 7} // this and the next ten take an immediate after them
	Cmp16   = Form{opcode: "\x83", ext: 7, short: true}
	Cmp32   = Form{opcode: "\x83", ext: 7}
	Cmp64   = Form{opcode: "\x83", ext: 7, wide: true}
	Set8    = Form{opcode: "\xc6"}
	Set16   = Form{opcode: "\xc7", short: true}
	Set32   = Form{opcode: "\xc7"}
	Set64   = Form{opcode: "\xc7", wide: true}
	Test8   = Form{opcode: "\xf6"}
	Test16  = Form{opcode: "\xf7", short: true}
	Test32  = Form{opcode: "\xf7"}
	Inc8    = Form{opcode: "\xfe", byteRM: true}
	PushRM  = Form{opcode: "\xff", ext: 6}
	PopRM   = Form{opcode: "\x8f"}
	CallRM  = Form{opcode: "\xff", ext: 2}
	JumpRM  = Form{opcode: "\xff", ext: 4}
)

// Append encodes the form with its operands. A form with one operand takes RAX
// as reg. A RIP-relative displacement is the last four bytes.
func (f Form) Append(b []byte, reg Reg, rm Operand) []byte {
	reg |= f.ext
	for _, p := range [...]byte{0x64, 0x65, 0x67} {
		if rm.Prefix&legacyPrefixes[p] != 0 {
			b = append(b, p)
		}
	}
	if f.short {
		b = append(b, 0x66)
	}
	// RIP and NoReg have bit 3 clear, so they ask for no extension.
	rex := byte(reg>>3&1*rexR | rm.Index>>3&1*rexX | rm.Base>>3&1*rexB)
	if f.wide {
		rex |= rexW
	}
	if rex != 0 || f.byteRM && !rm.Memory && !rm.HighByte && rm.Base >= RSP {
		b = append(b, rexBase|rex)
	}
	return appendModRM(append(b, f.opcode...), byte(reg&7)<<3, rm)
}

func appendModRM(b []byte, reg byte, rm Operand) []byte {
	base, index := byte(rm.Base&7), byte(rm.Index&7)
	if rm.Index == NoReg {
		index = 4
	}
	sib := rm.Scale<<6 | index<<3
	mod := byte(2)
	switch {
	case !rm.Memory:
		return append(b, 0xc0|reg|base)
	case rm.Base == RIP:
		return binary.LittleEndian.AppendUint32(append(b, reg|5), uint32(rm.Disp))
	case rm.Base == NoReg:
		return binary.LittleEndian.AppendUint32(append(b, reg|4, sib|5), uint32(rm.Disp))
	case rm.Disp == 0 && base != 5:
		mod = 0
	case rm.Disp == int32(int8(rm.Disp)):
		mod = 1
	}
	if rm.Index != NoReg || base == 4 {
		b = append(b, mod<<6|reg|4, sib|base)
	} else {
		b = append(b, mod<<6|reg|base)
	}
	switch mod {
	case 1:
		b = append(b, byte(rm.Disp))
	case 2:
		b = binary.LittleEndian.AppendUint32(b, uint32(rm.Disp))
	}
	return b
}

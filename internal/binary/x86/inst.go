// Package x86 decodes, classifies and encodes x86-64 instructions.
//
// The decoder works from the shape of the opcode maps and not from a list of
// instructions, so lengths and operands are right for extensions it never heard of.
//
// golang.org/x/arch gives wrong lengths or displacements for some VEX and EVEX instructions, so the
// rewriter does not use it.
package x86

// Reg is a general register, by its number in the encoding.
type Reg uint8

// The registers. RIP and NoReg appear only in memory operands.
const (
	RAX Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	RIP   Reg = 16
	NoReg Reg = 17
)

// Prefix is a set of legacy prefixes.
type Prefix uint8

// The prefixes that matter in 64-bit mode.
const (
	OpSize Prefix = 1 << iota
	AddrSize
	Lock
	Rep
	RepNE
	FS
	GS
)

// The opcode maps of legacy encodings. VEX, EVEX and XOP number further ones.
const (
	MapBase = iota
	Map0F
	Map0F38
	Map0F3A
)

// Operand is what a ModRM byte's r/m field names: a register or memory.
type Operand struct {
	Memory      bool
	Base, Index Reg   // without Memory, Base is the register
	Scale       uint8 // as a power of two
	Prefix      Prefix
	// HighByte is set if, at a width of one byte, registers 4 to 7 are AH to BH.
	HighByte bool
	Disp     int32
}

// Inst is one decoded instruction.
type Inst struct {
	Addr    uint64
	Imm     int64 // sign-extended; a branch's displacement too
	RM      Operand
	Len     uint8
	Map, Op uint8
	Vector  bool // encoded with VEX, EVEX or XOP
	// APX is set if it may name r16 to r31. Reg and RM then lack their registers' fifth bit.
	APX      bool
	HasModRM bool
	Wide     bool // REX.W
	Prefix   Prefix
	VectorFields
	// Reg is the ModRM byte's reg field or, without one, the register in the opcode.
	Reg Reg
	// DispAt is the offset of RM.Disp in the instruction's bytes.
	DispAt uint8
}

// End is the address of the next instruction.
func (in *Inst) End() uint64 { return in.Addr + uint64(in.Len) }

// Target is where a direct branch goes.
func (in *Inst) Target() uint64 { return in.End() + uint64(in.Imm) }

// RIPRelative reports whether the instruction has a RIP-relative operand.
func (in *Inst) RIPRelative() bool { return in.RM.Memory && in.RM.Base == RIP }

// RIPTarget is the address that a RIP-relative operand names.
func (in *Inst) RIPTarget() uint64 { return in.End() + uint64(int64(in.RM.Disp)) }

// Ext is the ModRM byte's reg field as an extension of the opcode.
func (in *Inst) Ext() uint8 { return uint8(in.Reg) & 7 }

// Is reports whether the instruction is the legacy one with this one-byte opcode.
func (in *Inst) Is(op byte) bool { return in.Op == op && in.Map == MapBase && !in.Vector }

// Is0F reports whether the instruction is the legacy one with opcode 0F op.
func (in *Inst) Is0F(op byte) bool { return in.Op == op && in.Map == Map0F && !in.Vector }

// IsLEA reports whether the instruction computes an address without using it.
func (in *Inst) IsLEA() bool { return in.Is(0x8d) }

// Log2Width is the operand size of an instruction that is not byte-sized.
func (in *Inst) Log2Width() uint8 {
	switch {
	case in.Wide:
		return 3
	case in.Prefix&OpSize != 0:
		return 1
	}
	return 2
}

package x86

// FlagUse says what an instruction does with the flags that inc changes: all
// the status flags but the carry.
type FlagUse uint8

// The uses. An instruction that sets only some of the flags, or sets them only
// sometimes, leaves them.
const (
	LeavesFlags FlagUse = iota
	ReadsFlags
	SetsFlags
)

// FlagUse classifies the instruction.
func (in *Inst) FlagUse() FlagUse {
	switch op := in.Op; {
	case in.Map == Map0F && (op == 0x2e || op == 0x2f), in.Map == Map0F38 && op == 0x17: // comis, ptest
		return SetsFlags
	case in.Vector && in.Map == mapPromoted: // ccmp and cfcmov do, and any may be told not to set them
		return ReadsFlags
	case in.Vector:
		return LeavesFlags
	case in.Map == MapBase:
		return in.baseFlagUse()
	case in.Map == Map0F && (op&0xf0 == 0x40 || op&0xf0 == 0x80 || op&0xf0 == 0x90): // cmovcc, jcc, setcc
		return conditionUse(op)
	case in.Map == Map0F && (op&0xfe == 0xb0 || op&0xfe == 0xc0 || op == 0xb8): // cmpxchg, xadd, popcnt
		return SetsFlags
	case in.Map == Map0F38 && op == 0xf6 && in.Prefix&Rep != 0: // adox
		return ReadsFlags
	}
	return LeavesFlags
}

func conditionUse(op byte) FlagUse {
	if op&0xe == 2 { // below, and above or equal, test the carry alone
		return LeavesFlags
	}
	return ReadsFlags
}

func (in *Inst) baseFlagUse() FlagUse {
	sets := false
	switch in.Op {
	case 0x9c, 0x9f, 0xe0, 0xe1: // pushf, lahf, loopne, loope
		return ReadsFlags
	case 0xda, 0xdb:
		if !in.RM.Memory && in.Ext() < 4 { // fcmovcc
			return ReadsFlags
		}
	case 0x80, 0x81, 0x83, 0x84, 0x85, 0xa8, 0xa9, 0x9d: // arithmetic, test, popf
		sets = true
	case 0xf6, 0xf7: // test, neg
		sets = in.Ext() < 2 || in.Ext() == 3
	case 0xfe, 0xff: // inc, dec
		sets = in.Ext() < 2
	case 0xc0, 0xc1: // shifts by a constant; rotations leave most flags
		sets = in.Ext() >= 4 && in.Imm&31 != 0
	case 0xd0, 0xd1:
		sets = in.Ext() >= 4
	default:
		if in.Op&0xf0 == 0x70 {
			return conditionUse(in.Op)
		}
		sets = in.Op < 0x40
	}
	if sets {
		return SetsFlags
	}
	return LeavesFlags
}

// RegSet is a set of general registers.
type RegSet uint32

// Has reports whether r is in the set.
func (s RegSet) Has(r Reg) bool { return s>>r&1 != 0 }

// Move describes a plain 32- or 64-bit move or lea: the registers that it
// reads, and the one that it replaces whole, or NoReg for a store. It reports
// false for any other instruction.
func (in *Inst) Move() (reads RegSet, replaces Reg, ok bool) {
	if in.Prefix&OpSize != 0 || in.APX {
		return 0, NoReg, false
	}
	source := RegSet(1)<<in.RM.Base | RegSet(1)<<in.RM.Index
	switch {
	case in.Is(0x8b), in.Is(0x63), in.IsLEA(), in.Is0F(0xb7), in.Is0F(0xb6) && in.RM.Memory:
		return source, in.Reg, true
	case in.Is(0x89) && in.RM.Memory:
		return source | 1<<in.Reg, NoReg, true
	case in.Is(0x89):
		return 1 << in.Reg, in.RM.Base, true
	case in.Is(0xc7) && in.Ext() == 0 && !in.RM.Memory:
		return 0, in.RM.Base, true
	case in.Is(0xb8 | in.Op&7):
		return 0, in.Reg, true
	case in.Is(0x58 | in.Op&7): // pop
		return 1 << RSP, in.Reg, true
	}
	return 0, NoReg, false
}

// ALU is an operation on two integers that sets the flags.
type ALU uint8

// The operations, numbered as in the encoding, and test.
const (
	Add  ALU = 0
	And  ALU = 4
	Sub  ALU = 5
	Xor  ALU = 6
	Cmp  ALU = 7
	Test ALU = 8
)

// Arithmetic is a decoded ALU instruction. B is Inst.Imm if Immediate is set.
type Arithmetic struct {
	Op        ALU
	Log2Width uint8
	A, B      Operand
	Immediate bool
}

// Arithmetic decodes the instruction as an ALU operation, if it is one.
func (in *Inst) Arithmetic() (Arithmetic, bool) {
	if in.Vector || in.APX || in.Map != MapBase {
		return Arithmetic{}, false
	}
	reg := Register(in.Reg)
	reg.HighByte = in.RM.HighByte
	var a Arithmetic
	switch op := in.Op; {
	case op < 0x40 && op&7 < 2:
		a = Arithmetic{Op: ALU(op >> 3), A: in.RM, B: reg}
	case op < 0x40 && op&7 < 4:
		a = Arithmetic{Op: ALU(op >> 3), A: reg, B: in.RM}
	case op < 0x40:
		a = Arithmetic{Op: ALU(op >> 3), A: Register(RAX), Immediate: true}
	case op&0xfc == 0x80:
		a = Arithmetic{Op: ALU(in.Ext()), A: in.RM, Immediate: true}
	case op&0xfe == 0x84:
		a = Arithmetic{Op: Test, A: in.RM, B: reg}
	case op&0xfe == 0xa8:
		a = Arithmetic{Op: Test, A: Register(RAX), Immediate: true}
	case op&0xfe == 0xf6 && in.Ext() < 2:
		a = Arithmetic{Op: Test, A: in.RM, Immediate: true}
	default:
		return a, false
	}
	if in.Op&1 != 0 {
		a.Log2Width = in.Log2Width()
	}
	return a, true
}

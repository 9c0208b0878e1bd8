package x86

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of control flow.
const (
	Next         Flow = iota // to the next instruction
	Jump                     // to Target
	Branch                   // to Target or the next, by the flags
	CountBranch              // the same by rcx, with only a short form: loop and jrcxz
	Transaction              // xbegin: to the next, and to Target on an abort
	Call                     // to Target, and later the next
	IndirectJump             // to the value of RM
	IndirectCall             // to the value of RM, and later the next
	Return                   // to the address on the stack
	Stop                     // nowhere that is known: a trap or a far transfer
)

// Flow classifies the instruction.
func (in *Inst) Flow() Flow {
	if in.Vector {
		return Next
	}
	if in.Map == Map0F {
		switch op := in.Op; {
		case op&0xf0 == 0x80:
			return Branch
		case op == 0x0b, op == 0xb9, op == 0xff: // ud2, ud1, ud0
			return Stop
		}
	}
	if in.Map != MapBase {
		return Next
	}
	switch in.Op {
	case 0xe8:
		return Call
	case 0xe9, 0xeb:
		return Jump
	case 0xe0, 0xe1, 0xe2, 0xe3:
		return CountBranch
	case 0xc2, 0xc3:
		return Return
	case 0xca, 0xcb, 0xcc, 0xcf, 0xf4: // retf, int3, iret, hlt
		return Stop
	case opJumpAbsolute:
		if in.APX {
			return Stop
		}
	case 0xc7:
		if in.Ext() == 7 {
			return Transaction
		}
	case 0xff:
		return [8]Flow{2: IndirectCall, 4: IndirectJump, 5: Stop}[in.Ext()]
	}
	if in.Op&0xf0 == 0x70 {
		return Branch
	}
	return Next
}

// Conditional reports whether control may go to either Target or the next instruction.
func (f Flow) Conditional() bool { return f == Branch || f == CountBranch || f == Transaction }

// Direct reports whether the instruction has a Target.
func (f Flow) Direct() bool { return f == Jump || f == Call || f.Conditional() }

// Calls reports whether the instruction pushes a return address.
func (f Flow) Calls() bool { return f == Call || f == IndirectCall }

// Continues reports whether the next instruction may run afterwards.
func (f Flow) Continues() bool { return f == Next || f.Calls() || f.Conditional() }

// Condition is the condition code of a Branch.
func (in *Inst) Condition() uint8 { return in.Op & 0xf }

// IsNop reports whether the instruction is one that compilers align code with.
func (in *Inst) IsNop() bool {
	return in.Is(0x90) && in.Reg == RAX && in.Prefix&Rep == 0 && !in.APX || in.Is0F(0x1f)
}

// IsPadding reports whether the instruction is one that fills gaps between functions.
func (in *Inst) IsPadding() bool { return in.IsNop() || in.Is(0xcc) }

// IsEndBranch reports whether the instruction is endbr64.
func (in *Inst) IsEndBranch() bool { return in.Is0F(0x1e) && in.Prefix&Rep != 0 && in.Ext() == 7 }

// Implausible reports whether the instruction is one that programs do not hold
// but that data often decodes to.
func (in *Inst) Implausible() bool {
	if in.Vector || in.Map != MapBase {
		return false
	}
	switch in.Op {
	case 0x6c, 0x6d, 0x6e, 0x6f, 0xe4, 0xe5, 0xe6, 0xe7, 0xec, 0xed, 0xee, 0xef, // port I/O
		0x8e, 0xca, 0xcb, 0xcf, 0xf1, 0xfa, 0xfb, // segment loads, far returns, int1, cli, sti
		0xa0, 0xa1, 0xa2, 0xa3, 0xc8, 0xd7: // 64-bit absolute moves, enter, xlat
		return true
	case 0x00: // a run of zeros
		return in.Len == 2 && in.Reg == RAX && in.RM.Memory && in.RM.Base == RAX
	case 0xff:
		return in.Ext() == 3 || in.Ext() == 5 || in.Ext() == 7
	}
	return false
}

package unwind

import "spotfuzz/internal/binary/x86"

// longestWrapper leaves room for a test, some counting and a message on failure.
const longestWrapper = 256

// arguments has the registers that carry the first four.
const arguments x86.RegSet = 1<<x86.RDI | 1<<x86.RSI | 1<<x86.RDX | 1<<x86.RCX

// PassesArgumentOn reports whether the site is the call in a mere wrapper: a short
// function with no loop, whose first call takes one of its own arguments as its first.
func (s *Site) PassesArgumentOn() bool {
	if s.module == nil || s.Function == "main" || s.end == 0 || s.end-s.Start > longestWrapper {
		return false
	}
	values := newArgumentValues()
	var in x86.Inst
	for addr := s.Start; in.Decode(s.module.code().At(addr), addr) && addr <= s.Addr; addr = in.End() {
		if in.Flow().Calls() {
			return in.End() > s.Addr && values.registers.Has(x86.RDI) && !s.loops()
		}
		values.follow(&in)
	}
	return false
}

// argumentValues are the places that hold a function's arguments. Unoptimised code keeps them in the frame.
type argumentValues struct {
	registers x86.RegSet
	slots     map[x86.Operand]bool
}

func newArgumentValues() *argumentValues { return &argumentValues{arguments, map[x86.Operand]bool{}} }

func (v *argumentValues) has(o x86.Operand) bool {
	if o.Memory {
		return v.slots[o]
	}
	return v.registers.Has(o.Base)
}

func (v *argumentValues) follow(in *x86.Inst) {
	reads, replaced, moves := in.Move()
	switch loads := in.RM.Memory && !in.IsLEA(); {
	case !moves:
	case replaced == x86.NoReg:
		v.slots[in.RM] = v.registers.Has(in.Reg) && (in.RM.Base == x86.RBP || in.RM.Base == x86.RSP)
	case loads && v.slots[in.RM], !loads && reads&v.registers != 0:
		v.registers |= 1 << replaced
	default:
		v.registers &^= 1 << replaced
	}
}

// loops reports whether the site's call can be reached again.
func (s *Site) loops() bool {
	var in x86.Inst
	for addr := s.Start; addr < s.end && in.Decode(s.module.code().At(addr), addr); addr = in.End() {
		if addr > s.Addr && in.Flow().Conditional() && in.Target() >= s.Start && in.Target() <= s.Addr {
			return true
		}
	}
	return false
}

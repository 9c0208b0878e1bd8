package unwind

import (
	"iter"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/x86"
)

func (m *Module) decode(addr uint64) (in x86.Inst, ok bool) {
	ok = in.Decode(m.code().At(addr), addr)
	return in, ok
}

// reachable gives the instructions that may run from entry on, until it returns. It follows
// jumps, so it finds a function's cold part too. No instruction runs after one at last.
func (m *Module) reachable(entry, last uint64) iter.Seq[*x86.Inst] {
	return func(yield func(*x86.Inst) bool) {
		const largestFunction = 1 << 15
		seen := map[uint64]bool{}
		for todo := []uint64{entry}; len(todo) > 0 && len(seen) < largestFunction; {
			addr := todo[len(todo)-1]
			todo = todo[:len(todo)-1]
			in, ok := m.decode(addr)
			if !ok || seen[addr] {
				continue
			}
			if seen[addr] = true; !yield(&in) {
				return
			}
			if in.Flow().Direct() && !in.Flow().Calls() {
				todo = append(todo, in.Target())
			}
			if in.Flow().Continues() && !holds(&in, last) && !m.endsFunction(&in) {
				todo = append(todo, in.End())
			}
		}
	}
}

func holds(in *x86.Inst, addr uint64) bool { return addr-in.Addr < uint64(in.Len) }

// endsFunction reports a call with nothing after it, which therefore never returns.
func (m *Module) endsFunction(in *x86.Inst) bool {
	if !in.Flow().Calls() {
		return false
	}
	fde := m.fdes.Find(in.Addr)
	return fde != nil && fde.End == in.End()
}

// straight gives the instructions from addr to the first choice or return.
func (m *Module) straight(addr uint64) iter.Seq[*x86.Inst] {
	return func(yield func(*x86.Inst) bool) {
		const longest = 48
		for range longest {
			in, ok := m.decode(addr)
			switch flow := in.Flow(); {
			case !ok || !yield(&in) || flow.Conditional() || m.endsFunction(&in):
				return
			case flow == x86.Jump:
				addr = in.Target()
			case flow.Continues():
				addr = in.End()
			default:
				return
			}
		}
	}
}

// callBefore decodes the call that has pushed a return address.
func (m *Module) callBefore(returnAddr uint64) (x86.Inst, bool) {
	for _, size := range []uint64{5, 6, 2, 3, 4, 7} { // a direct one first
		in, ok := m.decode(returnAddr - size)
		// The end of another instruction can pass for a direct call, but seldom for one into the module.
		if ok && in.End() == returnAddr && (in.Flow() == x86.IndirectCall || in.Flow() == x86.Call && len(m.code().At(in.Target())) > 0) {
			return in, true
		}
	}
	return x86.Inst{}, false
}

// isStub reports whether the code at addr only jumps through a pointer, as a PLT entry does.
func (m *Module) isStub(addr uint64) bool {
	in, ok := m.decode(addr)
	if ok && in.IsEndBranch() {
		in, ok = m.decode(in.End())
	}
	return ok && in.Flow() == x86.IndirectJump
}

// callee is the function that the call at a site enters, if the call names one in the same module.
func (s *Site) callee() (entry uint64, direct bool) {
	if s.module == nil {
		return 0, false
	}
	in, ok := s.module.callBefore(s.Addr + 1)
	if !ok || in.Flow() != x86.Call || s.module.isStub(in.Target()) {
		return 0, false
	}
	return in.Target(), true
}

// isReachedFrom reports whether the code at entry can get to the site. A switch is taken to lead to all that follows nearby.
func (s *Site) isReachedFrom(entry uint64) bool {
	const nearby = 16 << 10
	if entry == s.entry { // a recursion asks thousands of times
		return true
	}
	for in := range s.module.reachable(entry, s.Addr) {
		if holds(in, s.Addr) || in.Flow() == x86.IndirectJump && !in.RIPRelative() && s.Addr-in.Addr < nearby {
			s.entry = entry
			return true
		}
	}
	return false
}

// Entry is where a frame's function was entered, which is not its Start if it is in a cold part. It is 0 if unknown.
func Entry(frame, caller Frame) uint64 {
	if entry, direct := caller.callee(); direct && caller.module == frame.module && frame.isReachedFrom(entry) {
		return entry
	}
	if frame.mayBeColdPart() {
		return 0
	}
	return frame.Start
}

// mayBeColdPart reports whether a site's code starts inside a frame, or with the trap that the site is.
func (s *Site) mayBeColdPart() bool {
	return s.Addr == s.Start || s.cfi != nil && s.cfi.Rows[s.cfi.RowIndex(s.Start)].CFA != ehframe.EntryRow.CFA
}

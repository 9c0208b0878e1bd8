package unwind

import (
	"iter"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/isa"
)

func (m *Module) decode(addr uint64) *isa.Inst { return m.processor.Decode(m.code(), addr) }

// entered is the state in which a function begins.
func (m *Module) entered(entry uint64) isa.State {
	state := m.processor.NewState(m.code())
	state.Enter(entry)
	return state
}

// step is an instruction, with what is known before it and after it on the shortest way there.
type step struct {
	*isa.Inst
	before, after isa.State
}

// reachable gives the instructions that may run from entry on, until it returns. It follows
// jumps, so it finds a function's cold part too. No instruction runs after one at last.
func (m *Module) reachable(entry, last uint64) iter.Seq[*step] {
	return m.explore(entry, m.entered(entry), last)
}

// explore is reachable from any place in a function. The step is reused.
func (m *Module) explore(from uint64, state isa.State, last uint64) iter.Seq[*step] {
	return func(yield func(*step) bool) {
		const largestFunction = 1 << 15
		type way struct {
			addr  uint64
			state isa.State
		}
		p, seen, s := m.processor, map[uint64]bool{}, new(step)
		for todo := []way{{from, state}}; len(todo) > 0 && len(seen) < largestFunction; todo = todo[1:] {
			// A way is followed for as long as it has no choice to make.
			for addr, state := todo[0].addr, &todo[0].state; !seen[addr]; addr = s.End() {
				if seen[addr], s.Inst = true, m.decode(addr); s.Inst == nil {
					break
				}
				s.before, s.after = *state, *state
				if s.after.Run(s.Inst); s.after.Lost || s.Flow == isa.Return && s.after.Values[p.PC].Spent() {
					break // it has run into the next function
				}
				if !yield(s) {
					return
				}
				if literal, ok := s.after.Literal(s.Inst); ok { // it lies among the code, often just after a call that never returns
					seen[literal], seen[literal|1] = true, true
				}
				if s.Else != 0 {
					todo = append(todo, way{s.Else, s.before})
				}
				if s.Flow == isa.Jump || s.Flow == isa.Branch {
					todo = append(todo, way{s.Target, s.after})
				}
				if state = &s.after; s.Flow.Calls() {
					state.Called()
				}
				if !s.Flow.Continues() || p.Holds(s.Inst, last) || m.endsFunction(s.Inst) {
					break
				}
				if s.Flow != isa.Next {
					todo = append(todo, way{s.End(), s.after})
					break
				}
			}
		}
	}
}

// endsFunction reports a call with nothing after it, which therefore never returns.
func (m *Module) endsFunction(in *isa.Inst) bool {
	if !in.Flow.Calls() {
		return false
	}
	addr, _ := m.processor.Split(in.Addr)
	fde := m.fdes.Find(addr)
	return fde != nil && fde.End == addr+in.Len
}

// straight gives the instructions from addr to the first choice or return.
func (m *Module) straight(addr uint64) iter.Seq[*isa.Inst] {
	return func(yield func(*isa.Inst) bool) {
		const longest = 48
		for range longest {
			switch in := m.decode(addr); {
			case in == nil || !yield(in) || in.Chooses() && in.Flow != isa.Next || m.endsFunction(in):
				return
			case in.Flow == isa.Jump:
				addr = in.Target
			case in.Flow.Continues():
				addr = in.End()
			default:
				return
			}
		}
	}
}

// callBefore decodes the call that has left a return address, or returns nil.
func callBefore(p *isa.Processor, code isa.Memory, returnAddr uint64) *isa.Inst {
	for _, size := range p.CallSizes {
		in := p.Decode(code, returnAddr-size)
		// The end of another instruction can pass for a direct call, but seldom for one into the module.
		if in != nil && in.End() == returnAddr && (in.Flow == isa.IndirectCall || in.Flow == isa.Call && len(code.At(in.Target)) > 0) {
			return in
		}
	}
	return nil
}

// call is the one that ends at the site, or nil.
func (s *Site) call() *isa.Inst {
	if s.module == nil {
		return nil
	}
	return callBefore(s.module.processor, s.module.code(), s.Addr+1+s.set)
}

// stubAt returns the jump of code that only jumps through a pointer, as a PLT entry does, or nil.
func (m *Module) stubAt(addr uint64) *isa.Inst {
	left := 5
	if m.processor.Link == isa.None {
		left = 2 // x86 needs no instruction but endbr before the jump
	}
	for in := range m.straight(addr) {
		if in.Flow == isa.IndirectJump {
			return in
		}
		if left--; left == 0 || in.Flow.Calls() || in.Flow == isa.Jump && m.processor != isa.ARM {
			break
		}
	}
	return nil
}

// callee is the function that the call at a site enters, if the call names one in the same module.
func (s *Site) callee() (entry uint64, direct bool) {
	in := s.call()
	if in == nil || in.Flow != isa.Call || s.module.stubAt(in.Target) != nil {
		return 0, false
	}
	return in.Target, true
}

// isReachedFrom reports whether the code at entry can get to the site. A switch is taken to lead to all that follows nearby.
func (s *Site) isReachedFrom(entry uint64) bool {
	reached, known := s.reachedFrom[entry] // a recursion asks thousands of times
	if known {
		return reached
	}
	for in := range s.module.reachable(entry, s.Addr) {
		if reached = s.isAt(in) || s.mayFollow(in) || in.Flow == isa.Next && in.End() == s.Addr+s.set; reached {
			break
		}
	}
	s.reachedFrom[entry] = reached
	return reached
}

func (s *Site) isAt(in *step) bool { return s.module.processor.Holds(in.Inst, s.Addr) }

func (s *Site) mayFollow(in *step) bool {
	const nearby = 16 << 10
	return in.Flow == isa.IndirectJump && in.Slot == 0 && s.Addr-in.Addr < nearby
}

// Entry is where a frame's function was entered, which is not its Start if it is in a cold part. It is 0 if unknown.
func Entry(frame, caller Frame) uint64 {
	if entry, direct := caller.callee(); direct && caller.module == frame.module && frame.isReachedFrom(entry) {
		return entry
	}
	if frame.Addr == frame.Start || frame.startsInFrame() { // a cold part may start with the trap that the site is
		return 0
	}
	return frame.entry()
}

// entry is start, unless that is a prologue which only some ways through a function need. The tests that choose it come before.
func (s *Site) entry() uint64 {
	const farthest, longest = 128, 100 // bytes, instructions
	entry := s.start()
	if s.end != 0 || entry == 0 {
		return entry
	}
	p := s.module.processor
	for addr := entry; s.start()-addr < farthest; addr -= max(1, p.Align>>s.set) {
		chooses, left := false, longest
		for in := range s.module.reachable(addr, 0) {
			if in.Addr == s.start() && chooses && in.before.IsUntouched() {
				entry = addr
			}
			if chooses, left = chooses || in.Chooses(), left-1; left == 0 || in.Addr == s.start() {
				break
			}
		}
	}
	return entry
}

// start is a pointer to Start, or 0.
func (s *Site) start() uint64 {
	if s.Start == 0 {
		return 0
	}
	return s.Start + s.set
}

// startsInFrame reports the cold part of a function.
func (s *Site) startsInFrame() bool {
	return s.cfi != nil && s.cfi.Rows[s.cfi.RowIndex(s.Start)].CFA != entryRow(s.module.processor).CFA
}

// entryRow is the rule at a function's first instruction.
func entryRow(p *isa.Processor) *ehframe.Row {
	row := &ehframe.Row{CFA: ehframe.CFA{Reg: uint8(p.SP)}}
	if p.Link == isa.None {
		row.CFA.Offset, row.Rules[p.PC] = int32(p.Word), ehframe.Rule{Kind: ehframe.AtOffset, Value: -int32(p.Word)}
	}
	return row
}

// IsCompiled reports whether a function's own flow leads to the innermost frame, and no stray jump into data or into an instruction.
func (s Stack) IsCompiled() bool {
	top := s.Frames[0]
	entry := top.start()
	if len(s.Frames) > 1 && entry == 0 {
		entry = Entry(top, s.Frames[1])
	}
	return top.module != nil && entry != 0 && (entry == top.Addr+top.set || top.isReachedFrom(entry))
}

// NeverReturns reports whether the site lies in a function like abort, which has no return.
func (s *Site) NeverReturns() bool {
	// The cold part of a function has no return either.
	return s.module != nil && s.Start != 0 && !s.startsInFrame() && s.module.neverReturns(s.entry(), 0, largestAbort)
}

// largestAbort is in instructions.
const largestAbort = 1000

// neverReturns reports whether the code from addr on has no more than longest instructions, and no way out.
func (m *Module) neverReturns(addr, last uint64, longest int) bool {
	for in := range m.reachable(addr, last) {
		if longest--; longest < 0 || in.Flow == isa.Return || in.Flow == isa.IndirectJump {
			return false
		}
	}
	return true
}

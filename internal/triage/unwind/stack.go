package unwind

import (
	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/tracer"
)

// MaxFrames is enough to see the cycle in any runaway recursion.
const MaxFrames = 2048

// Frame is one function's activation.
type Frame struct {
	*Site
	// PC is the address as a debugger shows it, in the module's own addresses:
	// in a caller it is the return address, while Site is that of the call.
	PC uint64
	// CFA is the caller's stack pointer. On x86 the return address lies just below it.
	CFA uint64
	// Guessed is set from the caller of the first function whose frame could only be searched for on.
	Guessed bool
	// noLocals is set if nothing lies between the return address and the callee's frame.
	noLocals bool
}

// Stack lists frames from the innermost outwards.
type Stack struct {
	Frames []Frame
	// Smashed is set if the last frame's return address leads to no code.
	Smashed bool
}

// Overflowed returns the frame from which an overflow has reached the return address of the frame at an index. On
// AArch64 that address lies below a function's variables, so the overflow comes from the function that it has called.
func (s Stack) Overflowed(index int) Frame {
	if index > 0 && s.Frames[index].noLocals {
		index--
	}
	return s.Frames[index]
}

// memory reads a word of the stack.
type memory func(addr uint64) (uint64, bool)

// Native numbers the registers of x86-64 as unwind tables do.
func Native(r *tracer.Registers) isa.Registers {
	return isa.Registers{
		r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp,
		r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip,
	}
}

// Stack unwinds the stack of an x86-64 task from r.
func (s *Space) Stack(r *tracer.Registers) Stack { return s.Walk(Native(r)) }

// Walk unwinds the stack from r. It reads each page once, since a call for each word takes a quarter of a second in a deep stack.
func (s *Space) Walk(r isa.Registers) Stack {
	const pageSize = 4096
	pages := map[uint64][]byte{}
	return s.walk(r, func(addr uint64) (uint64, bool) {
		start := s.Processor.Wrap(addr) &^ (pageSize - 1)
		page, isRead := pages[start]
		if !isRead {
			page = s.read(start, pageSize)
			pages[start] = page
		}
		if word, ok := s.Processor.Number(page[min(int(addr%pageSize), len(page)):]); ok {
			return word, true
		}
		return s.Word(addr)
	})
}

// SavedStack unwinds as far as it can in a copy of the bytes from sp upwards.
func (s *Space) SavedStack(pc, sp, bp uint64, saved []byte) Stack {
	return s.walk(isa.Registers{ehframe.RegRIP: pc, ehframe.RegRSP: sp, ehframe.RegRBP: bp}, func(addr uint64) (uint64, bool) {
		return s.Processor.Number(saved[min(addr-sp, uint64(len(saved))):])
	})
}

// ascent is the way from a frame to its caller's.
type ascent struct {
	caller isa.Registers
	// slot, if known, has the return address.
	slot uint64
	// Sure is set if a bad return address can only be the stack's fault. Guessed is as in Frame.
	found, sure, guessed bool
}

func (s *Space) walk(r isa.Registers, read memory) (stack Stack) {
	// A return address can lie past the end of its function, so callers are
	// looked up one byte earlier. An interrupted instruction is not.
	p, back, guessed := s.Processor, uint64(0), false
	r[p.PC] = s.pointer(r, read)
	for len(stack.Frames) < MaxFrames {
		site := s.siteBefore(r[p.PC], back)
		up := s.ascend(site, &r, back == 0, read)
		up.caller[p.PC] = p.Unsigned(up.caller[p.PC])
		noLocals := p.Link != isa.None && up.slot-r[p.SP] < 2*p.Word
		stack.Frames = append(stack.Frames, Frame{site, site.Addr + back, up.caller[p.SP], guessed, noLocals})
		guessed = guessed || up.guessed
		if !up.found || up.caller[p.PC] == 0 || up.caller[p.PC] == r[p.PC] && up.caller[p.SP] == r[p.SP] {
			break
		}
		back = 1
		if site.fde != nil && site.fde.CIE.Signal {
			back = 0
		} else if !s.Mappings.At(up.caller[p.PC] - 1).Exec {
			stack.Smashed = up.sure && !guessed
			break
		}
		r = up.caller
	}
	return stack
}

func (s *Space) ascend(site *Site, r *isa.Registers, interrupted bool, read memory) ascent {
	p := s.Processor
	switch {
	case site.cfi != nil:
		return s.byTable(site, r, read)
	case !s.Mappings.At(r[p.PC]).Exec, interrupted && site.Addr == site.Start: // a call through a bad pointer, or one just made
		up := s.applyRow(entryRow(p), min(p.Link, p.PC), nil, r, read)
		up.sure = false
		return up
	case site.module != nil && site.module.isGo && p == isa.AMD64:
		return s.byFramePointer(r, read)
	case site.module != nil && p != isa.AMD64:
		if up := s.byCode(site, r, interrupted, read); up.found || site.isFirst() {
			return up
		}
	}
	return s.guess(site, r, read)
}

func (s *Space) byTable(site *Site, r *isa.Registers, read memory) ascent {
	return s.applyRow(&site.cfi.Rows[site.cfi.RowIndex(site.Addr)], isa.Reg(site.fde.CIE.ReturnAddress), site.cfi.Expressions, r, read)
}

// applyRow finds the caller's registers. It fails where the stack ends.
func (s *Space) applyRow(row *ehframe.Row, returnAddress isa.Reg, expressions [][]byte, r *isa.Registers, read memory) (up ascent) {
	p := s.Processor
	var cfa uint64
	var ok bool
	if row.CFA.IsExpression {
		cfa, ok = evaluate(expressions[row.CFA.Offset], nil, r, read)
	} else if ok = int(row.CFA.Reg) < len(p.Names); ok {
		cfa = r[row.CFA.Reg] + uint64(row.CFA.Offset)
	}
	if !ok {
		return up
	}
	up.caller, up.sure = *r, true
	up.caller[p.SP] = p.Wrap(cfa)
	for n := range p.Names {
		value, slot, ok := r[n], uint64(0), true
		switch rule := row.Rules[n]; rule.Kind {
		case ehframe.Unchanged:
			value, ok = up.caller[n], isa.Reg(n) != p.PC
		case ehframe.Undefined:
			ok = false
		case ehframe.AtOffset:
			slot = cfa + uint64(rule.Value)
		case ehframe.IsOffset:
			value = cfa + uint64(rule.Value)
		case ehframe.InRegister:
			if ok = uint(rule.Value) < uint(len(p.Names)); ok {
				value = r[rule.Value]
			}
		case ehframe.AtExpression:
			slot, ok = evaluate(expressions[rule.Value], []uint64{cfa}, r, read)
		case ehframe.IsExpression:
			value, ok = evaluate(expressions[rule.Value], []uint64{cfa}, r, read)
		}
		if slot != 0 {
			value, ok = read(slot)
		}
		if up.caller[n] = value; isa.Reg(n) == returnAddress {
			up.slot, up.found = slot, ok
		}
	}
	up.caller[p.PC] = up.caller[returnAddress]
	return up
}

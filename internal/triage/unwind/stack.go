package unwind

import (
	"encoding/binary"

	"spotfuzz/internal/binary/ehframe"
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
	// CFA is the caller's stack pointer; the return address lies just below it.
	CFA uint64
	// Guessed is set from the caller of the first function with no unwind table on.
	Guessed bool
}

// Stack lists frames from the innermost outwards.
type Stack struct {
	Frames []Frame
	// Smashed is set if the last frame's return address leads to no code.
	Smashed bool
}

// registers are indexed by their DWARF numbers.
type registers [ehframe.RegRIP + 1]uint64

// memory reads a word of the stack.
type memory func(addr uint64) (uint64, bool)

// Stack unwinds the task's stack from r.
func (s *Space) Stack(r *tracer.Registers) Stack {
	return s.walk(registers{
		r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp,
		r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rip,
	}, s.Task.Word)
}

// SavedStack unwinds as far as it can in a copy of the bytes from sp upwards.
func (s *Space) SavedStack(pc, sp, bp uint64, saved []byte) Stack {
	return s.walk(registers{ehframe.RegRIP: pc, ehframe.RegRSP: sp, ehframe.RegRBP: bp}, func(addr uint64) (uint64, bool) {
		if at := addr - sp; at < uint64(len(saved)) && at+8 <= uint64(len(saved)) {
			return binary.LittleEndian.Uint64(saved[at:]), true
		}
		return 0, false
	})
}

func (s *Space) walk(r registers, read memory) (stack Stack) {
	// A return address can lie past the end of its function, so callers are
	// looked up one byte earlier. An interrupted instruction is not.
	back, guessed := uint64(0), false
	for len(stack.Frames) < MaxFrames {
		site := s.Site(r[ehframe.RegRIP] - back)
		var caller registers
		var ok, guesses bool
		switch {
		case site.cfi != nil:
			caller, ok = applyRow(&site.cfi.Rows[site.cfi.RowIndex(site.Addr)], site.cfi.Expressions, &r, read)
		case !s.Mappings.At(r[ehframe.RegRIP]).Exec, back == 0 && site.Addr == site.Start: // a call through a bad pointer, or one just made
			caller, ok = applyRow(&ehframe.EntryRow, nil, &r, read)
		case site.module != nil && site.module.isGo:
			caller, ok = byFramePointer(&r, read)
		default:
			caller, ok = s.guess(site, &r, read)
			guesses = true
		}
		stack.Frames = append(stack.Frames, Frame{site, site.Addr + back, caller[ehframe.RegRSP], guessed})
		guessed = guessed || guesses
		if !ok || caller[ehframe.RegRIP] == 0 || caller == r {
			break
		}
		back = 1
		if site.fde != nil && site.fde.CIE.Signal {
			back = 0
		} else if !s.Mappings.At(caller[ehframe.RegRIP] - 1).Exec {
			stack.Smashed = site.cfi != nil && !guessed
			break
		}
		r = caller
	}
	return stack
}

// applyRow finds the caller's registers. It fails where the stack ends.
func applyRow(row *ehframe.Row, expressions [][]byte, r *registers, read memory) (caller registers, ok bool) {
	var cfa uint64
	if row.CFA.IsExpression {
		cfa, ok = evaluate(expressions[row.CFA.Offset], nil, r, read)
	} else if ok = int(row.CFA.Reg) < len(r); ok {
		cfa = r[row.CFA.Reg] + uint64(row.CFA.Offset)
	}
	if !ok {
		return caller, false
	}
	caller = *r
	caller[ehframe.RegRSP] = cfa
	for n := range caller {
		ok = true
		switch rule := row.Rules[n]; rule.Kind {
		case ehframe.Unchanged, ehframe.Undefined:
			ok = false
		case ehframe.AtOffset:
			caller[n], ok = read(cfa + uint64(rule.Value))
		case ehframe.IsOffset:
			caller[n] = cfa + uint64(rule.Value)
		case ehframe.InRegister:
			if ok = uint(rule.Value) < uint(len(r)); ok {
				caller[n] = r[rule.Value]
			}
		case ehframe.AtExpression, ehframe.IsExpression:
			caller[n], ok = evaluate(expressions[rule.Value], []uint64{cfa}, r, read)
			if ok && rule.Kind == ehframe.AtExpression {
				caller[n], ok = read(caller[n])
			}
		}
	}
	return caller, ok // the return address came last
}

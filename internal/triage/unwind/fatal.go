package unwind

import (
	"bytes"
	"cmp"
	"slices"

	"spotfuzz/internal/binary/x86"
)

// A Helper is a function that ends the program on its caller's word. It is known by its code, and needs no name.
type Helper int

// The kinds of helper.
const (
	NoHelper    Helper = iota
	AlwaysFatal        // it never returns, as fatal() does
	MaybeFatal         // it takes a format, as a logger does, or only tests its arguments, as assert does
)

// Helper classifies the function of a site that has ended the program. Inner is that of the function which the site calls.
func (s *Site) Helper(entry uint64, inner Helper) Helper {
	last := s.Addr
	if inner == MaybeFatal {
		last = 0
	}
	switch {
	case s.module == nil || entry == 0:
		return NoHelper
	case s.module.soonEnds(entry, last):
		return AlwaysFatal
	case s.module.decidesByArguments(entry, last):
		return MaybeFatal
	}
	return NoHelper
}

// soonEnds reports whether the code from addr on is short, and never returns.
func (m *Module) soonEnds(addr, last uint64) bool {
	const longestHelper = 300 // instructions
	size := 0
	for in := range m.reachable(addr, last) {
		if size++; size > longestHelper || in.Flow() == x86.Return || in.Flow() == x86.IndirectJump {
			return false
		}
	}
	return true
}

// decidesByArguments reports whether a function is variadic, or its first choice is whether
// to return at once or never, and is made by comparing an argument with zero or with another.
func (m *Module) decidesByArguments(entry, last uint64) bool {
	values, compares := newArgumentValues(), false
	for in := range m.straight(entry) {
		if in.Flow().Calls() {
			return false
		}
		if in.Flow() == x86.Branch {
			return compares && (m.returnsAtOnce(in.Target()) && m.soonEnds(in.End(), last) || m.returnsAtOnce(in.End()) && m.soonEnds(in.Target(), last))
		}
		switch a, is := in.Arithmetic(); {
		case !is || a.Op != x86.Cmp && a.Op != x86.Test && a.Op != x86.And:
			values.follow(in)
		case a.Op == x86.Test && a.Log2Width == 0 && !a.Immediate && !a.A.Memory && a.A.Base == x86.RAX && !values.has(a.A):
			return true // al counts a variadic call's vector arguments
		case a.Immediate:
			compares = values.has(a.A) && (in.Imm == 0 || in.Imm == 1 && a.Op != x86.Cmp) // a bool may be masked
		default:
			compares = values.has(a.A) && values.has(a.B)
		}
	}
	return false
}

func (m *Module) returnsAtOnce(addr uint64) bool {
	for in := range m.straight(addr) {
		if in.Flow().Calls() || in.RM.Memory && in.RM.Base != x86.RSP && in.RM.Base != x86.RBP && !in.IsNop() {
			return false
		}
		if in.Flow() == x86.Return {
			return true
		}
	}
	return false
}

// Messages returns the constant strings that are loaded on the last stretch of each way to a
// site. Compilers merge calls that never return, and then only these tell the ways apart.
func (s *Site) Messages(entry uint64) (messages []string) {
	if entry = cmp.Or(entry, s.Start); s.module == nil || entry == 0 {
		return nil
	}
	for in := range s.module.reachable(entry, 0) {
		text := s.module.stringOf(in)
		if text == "" || slices.Contains(messages, text) {
			continue
		}
		for later := range s.module.straight(in.Addr) {
			if holds(later, s.Addr) {
				messages = append(messages, text)
				break
			}
		}
	}
	return messages
}

// stringOf is the text whose address an instruction puts in a register, or empty.
func (m *Module) stringOf(in *x86.Inst) string {
	const moveImmediate, longest = 0xb8, 1024
	var data []byte
	switch {
	case in.IsLEA() && in.RIPRelative():
		data = m.code().At(in.RIPTarget())
	case in.Is(in.Op) && in.Op&^7 == moveImmediate && !m.image.PositionIndependent():
		data = m.code().At(uint64(in.Imm))
	}
	text, _, _ := bytes.Cut(data[:min(len(data), longest)], []byte{0})
	return string(text)
}

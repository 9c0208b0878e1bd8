package unwind

import (
	"bytes"
	"cmp"
	"slices"

	"spotfuzz/internal/binary/isa"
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
	case s.module.neverReturns(entry, last, longestHelper):
		return AlwaysFatal
	case s.module.decidesByArguments(entry, last):
		return MaybeFatal
	}
	return NoHelper
}

// longestHelper is in instructions.
const longestHelper = 300

// decidesByArguments reports whether a function is variadic, or its first choice is whether
// to return at once or never, and is made by comparing an argument with zero or with another.
func (m *Module) decidesByArguments(entry, last uint64) bool {
	state := m.entered(entry)
	for in := range m.straight(entry) {
		if in.Flow.Calls() {
			return false
		}
		if in.Variadic && (m.processor != isa.AMD64 || !state.IsArgument(state.Values[0])) { // rax may be a copy of one
			return true
		}
		state.Run(in)
		if m.processor != isa.AMD64 && slices.ContainsFunc(in.Ops, func(op isa.Op) bool { return op.Kind == isa.Add && state.StartsList(op.Reg) }) {
			return true
		}
		if !in.Chooses() {
			continue
		}
		one, other := in.Ways()
		a, b := state.Tested[0], state.Tested[1]
		return state.IsArgument(a) && (state.IsArgument(b) || b == isa.Value{Base: isa.Zero}) &&
			(m.returnsAtOnce(one) && m.neverReturns(other, last, longestHelper) || m.returnsAtOnce(other) && m.neverReturns(one, last, longestHelper))
	}
	return false
}

func (m *Module) returnsAtOnce(addr uint64) bool {
	state := m.entered(addr)
	for in := range m.straight(addr) {
		if in.Flow == isa.Return {
			return true
		}
		if addr, _, accesses := state.FirstAccess(in); in.Flow.Calls() || accesses && !state.InFrame(addr) {
			return false
		}
	}
	return false
}

// Messages returns the constant strings that are loaded on the last stretch of each way to a
// site. Compilers merge calls that never return, and then only these tell the ways apart.
func (s *Site) Messages(entry uint64) (messages []string) {
	if entry = cmp.Or(entry, s.start()); s.module == nil || entry == 0 {
		return nil
	}
	for in := range s.module.reachable(entry, 0) {
		text := s.module.stringOf(in)
		if text == "" || slices.Contains(messages, text) {
			continue
		}
		for later := range s.module.straight(in.Addr) {
			if s.module.processor.Holds(later, s.Addr) {
				messages = append(messages, text)
				break
			}
		}
	}
	return messages
}

// stringOf is the text whose address an instruction puts in a register, or empty.
func (m *Module) stringOf(in *step) string {
	const longest = 1024
	if len(in.Ops) == 0 {
		return ""
	}
	op, data := in.Ops[len(in.Ops)-1], []byte(nil)
	if v := in.after.Of(op.Reg); op.Kind != isa.Store && (v.Base == isa.Here || v.IsNumber() && !m.image.PositionIndependent()) {
		data = m.code().At(m.processor.Wrap(uint64(v.Off)))
	}
	text, _, _ := bytes.Cut(data[:min(len(data), longest)], []byte{0})
	return string(text)
}

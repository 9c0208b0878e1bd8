package unwind

import "spotfuzz/internal/binary/isa"

// LostReturn finds the slot from which a return has taken the bad address that r stands at. It is 0 after a call or a jump.
func (s *Space) LostReturn(r isa.Registers) (slot uint64) {
	p := s.Processor
	pc, depth := p.Unsigned(r[p.PC]), p.Word
	switch {
	case p == isa.ARM: // it pops into pc, and may drop saved arguments too
		depth = 5 * p.Word
	case p.Link != isa.None && p.Unsigned(r[p.Link]) != pc:
		return 0
	case p.Link != isa.None:
		depth = 64 << 10 // a whole frame
	}
	if s.wasCalled(r) {
		return 0
	}
	for slot = r[p.SP] - p.Word; r[p.SP]-slot <= depth; slot -= p.Word {
		if value, _ := s.Word(slot); p.Unsigned(value) == pc {
			return slot
		}
	}
	return 0
}

// wasCalled reports whether the return address is that of a call through a pointer, which may have led to r.
func (s *Space) wasCalled(r isa.Registers) bool {
	p := s.Processor
	up := s.applyRow(entryRow(p), min(p.Link, p.PC), nil, &r, s.Word)
	call := callBefore(p, s, up.caller[p.PC])
	if call == nil || call.Flow != isa.IndirectCall || !s.Mappings.At(call.Addr).Exec {
		return false
	}
	// A link register may be left over from an earlier call.
	state := p.NewState(s)
	state.Run(call)
	to := state.Values[p.PC]
	return p.Link == isa.None || to.Base == p.PC || int(to.Base) >= len(r) || r[to.Base] == r[p.PC]
}

// HasConstantAddress reports an access at the site whose address the code just before it gives as a number.
func (s *Site) HasConstantAddress() bool {
	if s.module == nil {
		return false
	}
	const longestSetUp = 12
	p := s.module.processor
	for start := s.Addr + s.set; s.Addr+s.set-start <= longestSetUp; start -= max(1, p.Align>>s.set) {
		state := p.NewState(s.module.code())
		for in := s.module.decode(start); in != nil && in.Addr <= s.Addr+s.set && in.Flow == isa.Next; in = s.module.decode(in.End()) {
			if addr, _, ok := state.FirstAccess(in); ok && in.Addr == s.Addr+s.set && addr.IsNumber() {
				return true
			}
		}
	}
	return false
}

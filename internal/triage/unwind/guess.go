package unwind

import (
	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/isa"
)

// byFramePointer is for x86 code that keeps one, as Go's does.
func (s *Space) byFramePointer(r *isa.Registers, read memory) ascent {
	p := s.Processor
	if p.Link != isa.None {
		return ascent{}
	}
	word, row := int32(p.Word), entryRow(p)
	row.CFA, row.Rules[p.Frames[0]] = ehframe.CFA{Reg: uint8(p.Frames[0]), Offset: 2 * word}, ehframe.Rule{Kind: ehframe.AtOffset, Value: -2 * word}
	up := s.applyRow(row, p.PC, nil, r, read)
	up.found, up.sure = up.found && up.caller[p.SP] > r[p.SP], false
	return up
}

// guess finds the caller of code that shows nothing of its frame, by searching the stack for its return address.
// Unused parts of a frame hold stale ones, so the best is one whose call can be shown to lead to the site.
// A call through a pointer cannot, and is taken if the frame pointer agrees, or if nothing better comes.
func (s *Space) guess(site *Site, r *isa.Registers, read memory) (best ascent) {
	const largestFrame = 64 << 10
	p, framed := s.Processor, s.byFramePointer(r, read)
	for slot := r[p.SP]; slot-r[p.SP] < largestFrame; slot += p.Word {
		word, readable := read(slot)
		if !readable {
			break
		}
		if !s.Mappings.At(word - 1).Exec {
			continue
		}
		from, candidate := s.siteBefore(word, 1), ascent{caller: *r, found: true, guessed: true}
		candidate.caller[p.PC], candidate.caller[p.SP] = word, slot+p.Word
		isFramed := framed.found && slot == framed.slot
		if isFramed {
			candidate.caller = framed.caller
		}
		entry, direct := from.callee()
		switch {
		case direct && from.module == site.module && site.isReachedFrom(entry):
			return candidate
		case direct: // it calls another function
		case isFramed:
			return candidate
		case !best.found && from.call() != nil && s.unwindsOn(from, candidate.caller, read):
			best = candidate
		}
	}
	return best
}

// unwindsOn reports false if a caller has unwind tables, and by them was not itself called. A stale address seldom passes.
func (s *Space) unwindsOn(from *Site, r isa.Registers, read memory) bool {
	const enough = 3
	for range enough {
		if from.cfi == nil {
			break
		}
		row := &from.cfi.Rows[from.cfi.RowIndex(from.Addr)]
		if row.CFA.IsExpression || isa.Reg(row.CFA.Reg) != s.Processor.SP { // other registers are not known here
			break
		}
		up := s.byTable(from, &r, read)
		if !up.found {
			return row.Rules[from.fde.CIE.ReturnAddress].Kind == ehframe.Undefined
		}
		if from, r = s.siteBefore(up.caller[s.Processor.PC], 1), up.caller; from.call() == nil {
			return false
		}
	}
	return true
}

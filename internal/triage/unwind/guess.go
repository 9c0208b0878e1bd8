package unwind

import "spotfuzz/internal/binary/ehframe"

// framePointerRow is the rule for code that keeps a frame pointer, as Go's does.
var framePointerRow = ehframe.Row{
	CFA: ehframe.CFA{Reg: ehframe.RegRBP, Offset: 16},
	Rules: [ehframe.Registers]ehframe.Rule{
		ehframe.RegRIP: {Kind: ehframe.AtOffset, Value: -8},
		ehframe.RegRBP: {Kind: ehframe.AtOffset, Value: -16},
	},
}

func byFramePointer(r *registers, read memory) (registers, bool) {
	caller, ok := applyRow(&framePointerRow, nil, r, read)
	return caller, ok && caller[ehframe.RegRSP] > r[ehframe.RegRSP]
}

// guess finds the caller of code that has no unwind table, by searching the stack for its return address.
// Unused parts of a frame hold stale ones, so the best is one whose call can be shown to lead to the site.
// A call through a pointer cannot, and is taken if the frame pointer agrees, or if nothing better comes.
func (s *Space) guess(site *Site, r *registers, read memory) (caller registers, ok bool) {
	const largestFrame = 64 << 10
	framed, hasFrame := byFramePointer(r, read)
	for slot := r[ehframe.RegRSP]; slot-r[ehframe.RegRSP] < largestFrame; slot += 8 {
		word, readable := read(slot)
		if !readable {
			break
		}
		if !s.Mappings.At(word - 1).Exec {
			continue
		}
		from, candidate := s.Site(word-1), *r
		candidate[ehframe.RegRIP], candidate[ehframe.RegRSP] = word, slot+8
		isFramed := hasFrame && slot+8 == framed[ehframe.RegRSP]
		if isFramed {
			candidate = framed
		}
		entry, direct := from.callee()
		switch {
		case direct && from.module == site.module && site.isReachedFrom(entry):
			return candidate, true
		case direct: // it calls another function
		case isFramed:
			return candidate, true
		case !ok && from.isCall() && s.unwindsOn(from, &candidate, read):
			caller, ok = candidate, true
		}
	}
	return caller, ok
}

func (s *Site) isCall() bool {
	if s.module == nil {
		return false
	}
	_, is := s.module.callBefore(s.Addr + 1)
	return is
}

// unwindsOn reports false if a caller has unwind tables, and by them was not itself called. A stale address seldom passes.
func (s *Space) unwindsOn(from *Site, r *registers, read memory) bool {
	const enough = 3
	for range enough {
		if from.cfi == nil {
			break
		}
		row := &from.cfi.Rows[from.cfi.RowIndex(from.Addr)]
		if row.CFA.IsExpression || row.CFA.Reg != ehframe.RegRSP { // other registers are not known here
			break
		}
		next, more := applyRow(row, from.cfi.Expressions, r, read)
		if !more {
			return row.Rules[ehframe.RegRIP].Kind == ehframe.Undefined
		}
		if from, r = s.Site(next[ehframe.RegRIP]-1), &next; !from.isCall() {
			return false
		}
	}
	return true
}

package uses

import (
	"encoding/binary"

	"spotfuzz/internal/binary/isa"
)

// switches finds the cases of a switch on x86-64, whose table has their distances from its own start.
type switches struct {
	// last is the constant of the latest comparison, and jumpTable the latest address that was indexed.
	last, jumpTable int64
	// cases are by the address of the jump.
	cases map[uint64][]uint64
}

// casesOf returns none unless all that the comparison allows are code nearby.
func (w *flow) casesOf(jump *isa.Inst) []uint64 {
	const mostCases, farthest = 512, 1 << 20 // a part that is seldom run may lie apart
	if known, ok := w.cases[jump.Addr]; ok || w.Processor != isa.AMD64 || w.jumpTable == 0 || w.last <= 0 || w.last > mostCases {
		return known
	}
	var all []uint64
	for table := w.image.Slice(uint64(w.jumpTable), 4*uint64(w.last+1)); len(table) >= 4; table = table[4:] {
		addr := uint64(w.jumpTable + int64(int32(binary.LittleEndian.Uint32(table))))
		if !w.isCode(addr) || max(addr, jump.Addr)-min(addr, jump.Addr) > farthest {
			all = nil
			break
		}
		all = append(all, addr)
	}
	if w.cases == nil {
		w.cases = map[uint64][]uint64{}
	}
	w.cases[jump.Addr] = all
	return all
}

package places

import (
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target"
)

// Callers returns the ids of the edges that lead, with no further branch, to a call
// of one of these imports. A run that makes such a call takes one that has a probe.
func Callers(manifest *target.Manifest, imports map[string]bool) (map[uint32]bool, error) {
	edges := map[uint32]bool{}
	for i, module := range manifest.Modules {
		image, err := elfimage.Open(module.Path)
		if err != nil {
			return nil, err
		}
		slots := map[uint64]bool{}
		for _, r := range image.Relocations() {
			if r.Bound && imports[r.Symbol] {
				slots[r.Addr] = true
			}
		}
		if len(slots) == 0 {
			continue
		}
		table, err := manifest.Table(i)
		if err != nil {
			return nil, err
		}
		calling := make([]bool, len(table.Blocks))
		for b, block := range table.Blocks {
			calling[b] = usesSlot(image, block.Addr, uint64(block.Size), slots, true)
		}
		for _, index := range edgesInto(table, calling) {
			edges[module.FirstEdge+index] = true
		}
	}
	return edges, nil
}

// stubSize is enough of a linkage table's entry to hold its jump, after any endbr64.
const stubSize = 11

// usesSlot reports whether the code at addr reads one of these slots of the global
// offset table. With viaStub, a branch to a stub that does counts too.
func usesSlot(image *elfimage.Image, addr, size uint64, slots map[uint64]bool, viaStub bool) bool {
	var in x86.Inst
	for code := image.Slice(addr, size); in.Decode(code, addr); code, addr = code[in.Len:], in.End() {
		if in.RIPRelative() && slots[in.RIPTarget()] || viaStub && in.Flow().Direct() && usesSlot(image, in.Target(), stubSize, slots, false) {
			return true
		}
		if !in.Flow().Continues() {
			break
		}
	}
	return false
}

// edgesInto returns the edges into the marked blocks. It marks each block that is sure to lead to one too.
func edgesInto(table *target.Table, marked []bool) (indexes []uint32) {
	incoming := make([][]uint32, len(table.Blocks))
	for index, e := range table.Edges {
		incoming[e.To] = append(incoming[e.To], uint32(index))
	}
	var pending []uint32
	for block := range marked {
		if marked[block] {
			pending = append(pending, uint32(block))
		}
	}
	for i := 0; i < len(pending); i++ {
		for _, index := range incoming[pending[i]] {
			indexes = append(indexes, index)
			e := table.Edges[index]
			certain := e.Kind == target.Jump || e.Kind == target.Call || e.Kind == target.Return
			if certain && !marked[e.From] {
				marked[e.From], pending = true, append(pending, e.From)
			}
		}
	}
	return indexes
}

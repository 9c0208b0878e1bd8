package triage

import (
	"errors"
	"maps"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target"
)

// Optimised code often branches on a value before it knows that there is one, as on an
// empty std::optional's. Both ways then lead to the same stores and calls, though
// perhaps to different copies of them. So two runs are compared by those, and not by their edges.

// An effect is a kind of store or call. Copies of one instruction have the same.
type effect struct {
	module int
	// place is a global's address, a field's offset or a callee.
	place uint64
	width int // 0 for a call
}

// effects says how many more times one run has had each than another, modulo 256 as the counters are.
type effects map[effect]uint8

// moduleCode is a module's control flow, and its instructions.
type moduleCode struct {
	*target.Table
	index int
	image *elfimage.Image
	// follows leads from a block to the one that always runs next.
	follows map[uint32]uint32
	// summed has the blocks whose one way in has no counter, and where that comes from.
	summed map[uint32]uint32
}

// codeOf returns nil, and sets b.err, if the module's files cannot be read.
func (b *checkedBuild) codeOf(i int) *moduleCode {
	if b.code[i] != nil || b.err != nil {
		return b.code[i]
	}
	module := &b.manifest.Modules[i]
	table, readErr := b.manifest.Table(i)
	image, openErr := elfimage.Open(module.Path)
	if b.err = errors.Join(readErr, openErr); b.err != nil {
		return nil
	}
	code := &moduleCode{table, i, image, map[uint32]uint32{}, map[uint32]uint32{}}
	for _, e := range table.Edges[module.Probed:] {
		if e.Kind == target.Jump || e.Kind == target.Return {
			code.follows[e.From] = e.To
		} else if e.Kind != target.Call {
			code.summed[e.To] = e.From
		}
	}
	b.code[i] = code
	return code
}

// effectsBetween compares the counters of two runs.
func (b *checkedBuild) effectsBetween(base, other []byte) effects {
	found := effects{}
	for i, module := range b.manifest.Modules {
		for edge := module.Cells; edge < module.Probed; edge++ {
			if more := other[module.FirstEdge+edge] - base[module.FirstEdge+edge]; more != 0 && b.codeOf(i) != nil {
				b.code[i].addEdge(found, b.code[i].Edges[edge], more)
			}
		}
	}
	maps.DeleteFunc(found, func(_ effect, more uint8) bool { return more == 0 })
	return found
}

// addEdge adds the blocks that a counted edge stands for: those that must come after it, and those before it that have no counter.
func (c *moduleCode) addEdge(found effects, e target.Edge, times uint8) {
	seen := map[uint32]bool{} // against endless loops
	for block, more := e.To, true; more && !seen[block]; block, more = c.follows[block] {
		seen[block] = true
		c.addBlock(found, block, times)
	}
	clear(seen)
	for block := e.From; !seen[block]; block = c.summed[block] {
		if _, summed := c.summed[block]; !summed {
			return
		}
		seen[block] = true
		c.addBlock(found, block, times)
	}
}

func (c *moduleCode) addBlock(found effects, block uint32, times uint8) {
	b, in := &c.Blocks[block], x86.Inst{}
	for addr := b.Addr; addr < b.Addr+uint64(b.Size) && in.Decode(c.image.At(addr), addr); addr = in.End() {
		e := effect{module: c.index, place: uint64(in.RM.Disp)}
		if in.RIPRelative() {
			e.place = in.RIPTarget()
		}
		// The function's own frame holds what does not fit in registers.
		spills := in.RM.Base == x86.RSP || in.RM.Base == x86.RBP && in.RM.Disp < 0
		op, _, isString := in.StringOp()
		switch flow := in.Flow(); {
		case flow.Direct() && (flow.Calls() || flow == x86.Jump && c.startsFunction(in.Target())):
			e.place = in.Target()
		case flow.Calls(), flow == x86.IndirectJump && in.RIPRelative(), isString && (op == x86.Movs || op == x86.Stos):
		case in.Access().Writes && !spills:
			e.width = in.Access().Width
		default:
			continue
		}
		found[e] += times
	}
}

// startsFunction also holds for code that is not in the table, such as an import's stub.
func (c *moduleCode) startsFunction(addr uint64) bool {
	block, found := c.BlockAt(addr)
	return !found || c.Functions[c.Blocks[block].Function].Addr == addr
}

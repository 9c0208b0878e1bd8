package cfg

import (
	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
)

// formBlocks turns the marks into blocks, and groups them into functions.
func (r *recovery) formBlocks() {
	const leader = markLeader | markStart
	count := 0
	for _, marks := range r.marks {
		if marks&leader == leader {
			count++
		}
	}
	r.Blocks = make([]Block, 0, count)
	extents := r.extents
	for i, marks := range r.marks {
		if marks&leader != leader {
			continue
		}
		addr := r.low + uint64(i)
		for len(extents) > 0 && extents[0].End <= addr {
			extents = extents[1:]
		}
		next := Function{Range: elfimage.Range{Start: addr, End: addr}}
		if len(extents) > 0 && extents[0].Has(addr) {
			next = extents[0].Function
		}
		if last := len(r.Functions) - 1; last < 0 || r.startsAnother(&r.Functions[last], &next) {
			next.Name, next.First = r.names[next.Start], int32(len(r.Blocks))
			r.Functions = append(r.Functions, next)
		}
		r.Blocks = append(r.Blocks, Block{Addr: addr, Function: int32(len(r.Functions) - 1), Proven: marks&markProven != 0})
		r.Functions[len(r.Functions)-1].Last = int32(len(r.Blocks))
	}
	parallel.For(len(r.Functions), func(in *x86.Inst, i int) {
		f := &r.Functions[i]
		for b := f.First; b < f.Last; b++ {
			r.finishBlock(b, in)
			if !f.known {
				f.End = max(f.End, r.Blocks[b].End())
			}
		}
	})
}

func (r *recovery) startsAnother(current, next *Function) bool {
	if current.known || next.known {
		return current.Start != next.Start
	}
	return r.is(next.Start, markFunction)
}

// finishBlock finds a block's end and successors. Blocks may overlap, as where
// a jump skips a lock prefix.
func (r *recovery) finishBlock(index int32, in *x86.Inst) {
	b := &r.Blocks[index]
	addr := b.Addr
	for code := r.Image.At(addr); ; code = code[in.Len:] {
		in.Decode(code, addr)
		addr, b.Flow = in.End(), in.Flow()
		if b.flagUse == x86.LeavesFlags {
			b.flagUse = in.FlagUse()
		}
		if b.carryUse == x86.LeavesFlags {
			b.carryUse = in.CarryUse()
		}
		if b.Flow != x86.Next || r.is(addr, markLeader) || !r.is(addr, markStart) {
			break
		}
	}
	b.Size, b.Taken, b.Next, b.Switch = uint32(addr-b.Addr), None, None, None
	b.jumpsByAPX = in.APX && (b.Flow == x86.IndirectJump || b.Flow == x86.IndirectCall)
	if b.Flow.Direct() {
		b.Taken = r.BlockAt(in.Target())
	}
	_, imported := r.Import(in)
	b.imports = imported && b.Flow != x86.Next && !b.Flow.Conditional()
	if b.Flow.Continues() || b.Flow == x86.Stop {
		if b.Next = index + 1; int(b.Next) == len(r.Blocks) || r.Blocks[b.Next].Addr != addr {
			b.Next = r.BlockAt(addr)
		}
		// A call or a trap at a function's end does not come back.
		if (b.Flow.Calls() || b.Flow == x86.Stop) && b.Next != None && r.Blocks[b.Next].Function != b.Function && r.is(addr, markEntry) {
			b.Next = None
		}
	}
}

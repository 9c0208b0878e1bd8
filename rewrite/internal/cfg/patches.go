package cfg

import "spotfuzz/internal/binary/x86"

// The sizes of the two jumps that a patch is made of.
const (
	JumpSize      = 5
	ShortJumpSize = 2
)

// claimed marks a byte that something other than a patch may need.
const claimed = markEntered | markTaken | markData | markStub | markPatched

// choosePatches finds room for a jump at each proven entry. Where there is none,
// the function is still reached by direct calls from moved code.
func (r *recovery) choosePatches() {
	var cramped []int32
	for i := range r.Blocks {
		b := &r.Blocks[i]
		switch {
		case !r.patchable(b):
		case r.roomAt(b, JumpSize):
			r.addPatch(int32(i), b.Addr)
		case r.roomAt(b, ShortJumpSize):
			cramped = append(cramped, int32(i))
			r.markRange(b.Addr, b.Addr+ShortJumpSize, markPatched)
		}
	}
	for _, i := range cramped {
		if hop := r.findHop(r.Blocks[i].Addr + ShortJumpSize); hop != 0 {
			r.addPatch(i, hop)
		}
	}
	// The program's entry point and DT_INIT are led to their copies without a patch.
	for _, addr := range r.Image.Starts() {
		if i := r.BlockAt(addr); i != None {
			r.Blocks[i].Entered = true
		}
	}
}

func (r *recovery) addPatch(block int32, hop uint64) {
	r.Patches = append(r.Patches, Patch{block, hop})
	r.Blocks[block].Entered = true
	r.markRange(hop, hop+JumpSize, markPatched)
}

func (r *recovery) patchable(b *Block) bool {
	f := &r.Functions[b.Function]
	if !r.is(b.Addr, markEntry) || f.fragment && b.Addr == f.Start || r.is(b.Addr, markPatched) || !r.plausible(b.Addr) {
		return false
	}
	// An instruction that runs into this one from before would be cut in two.
	if r.is(b.Addr-1, markCode) && r.overlapped(b.Addr) {
		return false
	}
	// Every goroutine returns to goexit+1, an address that the runtime computes.
	return !f.Go || r.Image.At(b.Addr)[0] != 0x90
}

func (r *recovery) overlapped(addr uint64) bool {
	var in x86.Inst
	for at := addr - x86.MaxLen + 1; at < addr; at++ {
		if r.is(at, markStart) && r.decode(&in, at) && in.End() > addr {
			return true
		}
	}
	return false
}

// roomAt reports whether the first size bytes at b can be reached only through b's start.
func (r *recovery) roomAt(b *Block, size uint64) bool {
	end := b.Addr + size
	if r.any(b.Addr+1, end, claimed) {
		return false
	}
	addr := b.Addr
	for addr < end && r.is(addr, markCode) {
		addr++
	}
	return addr == end || r.paddingEnd(addr) >= end
}

// paddingEnd returns the end of the gap that starts at addr, after some code,
// if the gap is all padding that nothing refers to. Otherwise it returns 0.
func (r *recovery) paddingEnd(addr uint64) uint64 {
	const longest = 256 // beyond any alignment of functions
	var in x86.Inst
	for start := addr; addr-start < longest; addr = in.End() {
		if r.is(addr, markCode) || !r.inText(addr) {
			return addr
		}
		if !r.decode(&in, addr) || !in.IsPadding() || r.any(addr, in.End(), claimed&^markPatched|markCode) {
			break
		}
	}
	return 0
}

// findHop returns room for a jump in padding that a short jump ending at from reaches, or 0.
func (r *recovery) findHop(from uint64) uint64 {
	low, high := from-128, from+127
	for addr := low; addr <= high; addr++ {
		if !r.is(addr-1, markCode) || r.is(addr, markCode) {
			continue
		}
		for hop, end := addr, r.paddingEnd(addr); hop <= high && hop+JumpSize <= end; hop++ {
			if !r.any(hop, hop+JumpSize, markPatched) {
				return hop
			}
		}
	}
	return 0
}

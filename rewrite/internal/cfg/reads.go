package cfg

import (
	"maps"
	"slices"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/binary/x86"
)

// Code that checks itself takes a function's address and soon reads through it, or has a helper do so.
const (
	readReach = 96 // instructions from the address on, over all ways
	readDepth = 2  // of calls
)

// findPatchesRead lists the patches that code may read as data. It is a guess, which only a run can bear out.
func (r *recovery) findPatchesRead() {
	patched := map[uint64]bool{}
	for _, p := range r.Patches {
		patched[r.Blocks[p.Block].Addr] = true
	}
	found := make([][]uint64, len(r.Functions))
	parallel.For(len(r.Functions), func(in *x86.Inst, i int) {
		for b := r.Functions[i].First; b < r.Functions[i].Last && !r.Functions[i].Go; b++ {
			for range r.Walk(&r.Blocks[b], in) {
				addr := r.takenAddress(in)
				if in.Is(0x8b) && in.Wide && in.RIPRelative() {
					addr = r.pointerAt(in.RIPTarget())
				}
				if patched[addr] && (&pointerWalk{recovery: r, left: readReach}).reads(in.End(), holders{regs: 1 << in.Reg}, 0) {
					found[i] = append(found[i], addr)
				}
			}
		}
	})
	r.MayBeRead = slices.Compact(slices.Sorted(slices.Values(slices.Concat(found...))))
}

// holders are the registers, and the words of the frame by their offsets, that hold a pointer.
type holders struct {
	regs  x86.RegSet
	slots map[int32]bool
}

type pointerWalk struct {
	*recovery
	left int
}

// reads reports whether the code from addr on may load through the pointer.
func (w *pointerWalk) reads(addr uint64, h holders, depth int) bool {
	const arguments = x86.RegSet(1<<x86.RDI | 1<<x86.RSI | 1<<x86.RDX | 1<<x86.RCX | 3<<x86.R8)
	const scratch = arguments | 1<<x86.RAX | 15<<x86.R8
	var in x86.Inst
	for ; w.left > 0 && (h.regs != 0 || len(h.slots) > 0) && w.decode(&in, addr); w.left-- {
		flow := in.Flow()
		through := in.RM.Memory && (h.regs.Has(in.RM.Base) || h.regs.Has(in.RM.Index))
		// A whole word is loaded where C++ tells a pointer to a member from an offset.
		if through && flow == x86.Next && !in.IsLEA() && !in.IsNop() && (!in.Is(0x8b) || !in.Wide) {
			return true
		}
		switch imp, imported := w.Import(&in); {
		case flow == x86.Next:
			h.follow(&in)
		case imported && h.regs&arguments != 0 && slices.Contains(readers, imp.Name):
			return true
		case flow == x86.Call && !imported && depth < readDepth && w.reads(in.Target(), holders{regs: h.regs & arguments}, depth+1):
			return true
		case flow.Calls():
			h.regs &^= scratch
		case flow == x86.Jump && !imported:
			addr = in.Target()
			continue
		case flow.Conditional():
			if w.left--; w.reads(in.End(), holders{h.regs, maps.Clone(h.slots)}, depth) {
				return true
			}
			addr = in.Target()
			continue
		default:
			return false
		}
		addr = in.End()
	}
	return false
}

var readers = []string{"memcmp", "bcmp", "memcpy", "memmove", "memchr", "crc32", "adler32", "MD5", "SHA1", "SHA256", "EVP_DigestUpdate"}

// follow moves the pointer as an instruction does. Arithmetic leaves it a pointer.
func (h *holders) follow(in *x86.Inst) {
	if a, ok := in.Arithmetic(); ok && !a.A.Memory && !a.B.Memory && !a.Immediate {
		if a.Op == x86.Add && h.regs.Has(a.B.Base) {
			h.regs |= 1 << a.A.Base
		} else if a.Op == x86.Xor || a.Op == x86.Sub {
			h.regs &^= 1 << a.A.Base
		}
	}
	sources, replaced, ok := in.Move()
	if !ok {
		return
	}
	holds, inMemory := sources&h.regs != 0, in.RM.Memory && !in.IsLEA()
	inFrame := inMemory && (in.RM.Base == x86.RBP || in.RM.Base == x86.RSP)
	if replaced == x86.NoReg {
		if delete(h.slots, in.RM.Disp); inFrame && holds {
			if h.slots == nil {
				h.slots = map[int32]bool{}
			}
			h.slots[in.RM.Disp] = true
		}
		return
	}
	if h.regs &^= 1 << replaced; holds && !inMemory || inFrame && h.slots[in.RM.Disp] {
		h.regs |= 1 << replaced
	}
}

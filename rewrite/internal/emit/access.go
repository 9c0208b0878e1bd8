package emit

import (
	"math/bits"
	"slices"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// check is the look at the shadow for one access.
type check struct {
	in     *x86.Inst
	access x86.Access
	// before is the instruction that it precedes: its own, or an earlier one where the flags are dead.
	before     uint64
	keepsFlags bool
}

// checkStub is where a check goes if it sees a mark.
type checkStub struct {
	in           x86.Inst
	access       x86.Access
	before       uint64
	start, after label
	// pushed is set if the check has saved rcx, which it does to keep the flags.
	pushed bool
}

// widestChecked leaves out the instructions that save the processor's state.
const widestChecked = 64

// needsCheck leaves out what cannot be the heap, and what cannot be judged.
func (c *checker) needsCheck(w *writer, in *x86.Inst, a x86.Access) bool {
	im, rm := w.Graph.Image, in.RM
	switch {
	case a.Width == 0 || a.Width > widestChecked || a.Partial || in.APX:
		return false
	case rm.Base == x86.RIP || rm.Prefix&(x86.FS|x86.GS) != 0 || w.inFrame(in):
		return false
	case !im.PositionIndependent() && uint64(rm.Disp) >= im.Base() && uint64(rm.Disp) < w.base:
		return false // an element of one of the program's own arrays
	}
	// The C library's vector code reads whole vectors past a string's end.
	return a.Writes || !c.traits.scans || !w.Checks.HoldsLibc
}

// planChecks goes backwards through the block, to know where the flags are live.
func (c *checker) planChecks(w *writer, b *cfg.Block) {
	live := make([]bool, len(c.insts))
	flags, carry := b.FlagsLiveAfter, b.CarryLiveAfter
	for i := len(c.insts) - 1; i >= 0; i-- {
		flags, carry = c.insts[i].FlagUse().LiveBefore(flags), c.insts[i].CarryUse().LiveBefore(carry)
		live[i] = flags || carry
	}
	c.pending = c.pending[:0]
	for i := range c.insts {
		in := &c.insts[i]
		a := in.Access()
		if !c.needsCheck(w, in, a) {
			continue
		}
		at := i
		for live[at] && at > 0 && keepsAddress(&c.insts[at-1], in.RM) {
			at--
		}
		if live[at] {
			at = i
		}
		c.pending = append(c.pending, check{in, a, c.insts[at].Addr, live[at]})
	}
	slices.SortStableFunc(c.pending, func(a, b check) int { return int(a.before - b.before) })
}

// writtenRegisters knows the moves, the arithmetic and the vector moves and comparisons.
func writtenRegisters(in *x86.Inst) (_ x86.RegSet, known bool) {
	if in.Is(0x58 | in.Op&7) {
		return 1<<in.Reg | 1<<x86.RSP, true
	}
	if _, replaced, moves := in.Move(); moves {
		return 1 << replaced &^ (1 << x86.NoReg), true
	}
	if a, computes := in.Arithmetic(); computes {
		if a.Op == x86.Cmp || a.Op == x86.Test || a.A.Memory {
			return 0, true
		}
		if a.Log2Width == 0 && a.A.HighByte {
			return 1 << (a.A.Base & 3), true
		}
		return 1 << a.A.Base, true
	}
	vector := in.Map == x86.Map0F && (in.Op&0xfe == 0x10 || in.Op&0xfe == 0x28 || in.Op&0xfe == 0x2e || in.Op&0xef == 0x6f)
	stores := in.RM.Memory && (in.Is(0x88) || in.Is(0x89) || in.Is(0xc6) || in.Is(0xc7))
	return 0, vector || stores
}

// keepsAddress reports whether an operand means the same before in as after it.
func keepsAddress(in *x86.Inst, o x86.Operand) bool {
	written, known := writtenRegisters(in)
	return known && !written.Has(o.Base) && !written.Has(o.Index) && !written.Has(x86.RSP)
}

func shadowOf(o x86.Operand, offset int) x86.Operand {
	o.Prefix = x86.GS | x86.AddrSize
	o.Disp += int32(offset)
	return o
}

// pieces covers an access with loads of at most size bytes. It leaves gaps in a
// vector, but none in which a run of the heap's poison would fit.
func pieces(width, size int) (offsets []int, log2Size int) {
	size = min(size, 1<<(bits.Len(uint(width))-1))
	offsets = []int{0}
	if width > 32 {
		offsets = append(offsets, width/2)
	}
	if width > size {
		offsets = append(offsets, width-size)
	}
	return offsets, bits.TrailingZeros(uint(size))
}

const jumpNotEqual = 5

// writeChecks writes those that come before w.in.
func (c *checker) writeChecks(w *writer) {
	for ; len(c.pending) > 0 && c.pending[0].before == w.in.Addr; c.pending = c.pending[1:] {
		k := c.pending[0]
		stub := checkStub{*k.in, k.access, k.before, w.newLabel(), w.newLabel(), k.keepsFlags}
		c.stubs = append(c.stubs, stub)
		w.standFor(k.before, 0)
		offsets, log2Size := pieces(k.access.Width, 8)
		if !k.keepsFlags {
			for _, offset := range offsets {
				w.opOn([...]x86.Form{x86.Cmp8, x86.Cmp16, x86.Cmp32, x86.Cmp64}[log2Size], x86.RAX, k.in, shadowOf(k.in.RM, offset))
				w.bytes(0)
				w.jump(jumpNotEqual, stub.start)
			}
			w.place(stub.after)
			continue
		}
		w.withStack(func() {
			w.push(x86.RCX)
			for i, offset := range offsets {
				if i > 0 {
					w.op(x86.Load64, x86.RCX, x86.At(x86.RSP, 0)) // the address may need it
				}
				w.opOn([...]x86.Form{x86.Load8, x86.Load16, x86.Load32, x86.Load64}[log2Size], x86.RCX, k.in, shadowOf(k.in.RM, offset))
				w.bytes(0xe3, cfg.JumpSize) // jrcxz
				w.longJump(stub.start)
			}
			w.pop(x86.RCX)
		})
		w.place(stub.after)
	}
}

func (c *checker) endFunction(w *writer) {
	for i := range c.stubs {
		s := &c.stubs[i]
		w.standFor(s.before, 0)
		w.place(s.start)
		if s.pushed {
			w.noteStack(w.stackDepth() + 8)
			w.pop(x86.RCX)
			w.reserve(-w.stackDepth())
		} else if !s.access.Reads {
			w.clearFresh(s)
		}
		w.belowStack(func() {
			w.push(x86.RDI)
			w.opOn(x86.LEA, x86.RDI, &s.in, s.in.RM)
			w.pushConstant(c.describe(s.access))
			w.callRoutine(checkAccess)
			w.noteReturn(s.in.Addr)
		})
		w.jump(jumpAlways, s.after)
	}
}

func (c *checker) describe(a x86.Access) int32 {
	word := int32(a.Width)
	if a.Reads {
		word |= abi.AccessReads
	}
	if a.Writes {
		word |= abi.AccessWrites
	} else if c.traits.scans && a.Width >= 4 {
		word |= abi.AccessScans
	}
	return word
}

// clearFresh spares the first store to each part of a block the call of the
// runtime. It falls through if there is any other mark.
func (w *writer) clearFresh(s *checkStub) {
	poisoned := w.newLabel()
	offsets, log2Size := pieces(s.access.Width, 4)
	for _, offset := range offsets {
		w.opOn([...]x86.Form{x86.Test8, x86.Test16, x86.Test32}[log2Size], x86.RAX, &s.in, shadowOf(s.in.RM, offset))
		w.bytes(slices.Repeat([]byte{0xff &^ abi.ShadowFresh}, 1<<log2Size)...)
		w.jump(jumpNotEqual, poisoned)
	}
	_, log2Size = pieces(s.access.Width, 8)
	for offset := 0; offset < s.access.Width; offset += 1 << log2Size {
		w.opOn([...]x86.Form{x86.Set8, x86.Set16, x86.Set32, x86.Set64}[log2Size], x86.RAX, &s.in, shadowOf(s.in.RM, min(offset, s.access.Width-1<<log2Size)))
		w.bytes(make([]byte, min(4, 1<<log2Size))...)
	}
	w.jump(jumpAlways, s.after)
	w.place(poisoned)
}

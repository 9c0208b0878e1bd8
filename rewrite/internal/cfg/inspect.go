package cfg

import (
	"slices"
	"strings"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/x86"
)

// inspector looks through one function for what limits how it may be moved.
type inspector struct {
	frame ehframe.Frame
	in    x86.Inst
}

func (r *recovery) inspectFunctions() {
	taken, protects := make([][]uint64, len(r.Functions)), make([]bool, len(r.Functions))
	parallel.For(len(r.Functions), func(s *inspector, i int) {
		if f := &r.Functions[i]; !f.Go {
			taken[i], protects[i] = r.inspect(s, f)
		}
	})
	r.keepWatched()
	r.keepRestartable()
	// Code may be written to if its address is taken where mprotect is called, or a helper that calls it.
	for i, f := range r.Functions {
		callsHelper := func(b Block) bool { return b.Taken != None && protects[r.Blocks[b.Taken].Function] }
		if protects[i] || slices.ContainsFunc(r.Blocks[f.First:f.Last], callsHelper) {
			for _, addr := range taken[i] {
				r.mark(addr, markData)
			}
		}
	}
}

// inspect returns the addresses in the text that f takes, and whether it changes
// the protection of memory that it did not map.
func (r *recovery) inspect(s *inspector, f *Function) (taken []uint64, protects bool) {
	if f.FDE != nil {
		if s.frame.Evaluate(f.FDE) != nil || r.Image.PositionIndependent() && !f.FDE.PositionIndependent() {
			f.keep = keptUnwind
			return nil, false
		}
		f.fragment = s.frame.Rows[0].CFA != ehframe.EntryRow.CFA
	}
	f.fragment = f.fragment || r.is(f.Start, markBranched) && !r.is(f.Start, markCalled|markTaken)

	in, cfa, row := &s.in, ehframe.EntryRow.CFA, 0
	allocates := false
	for i := f.First; i < f.Last; i++ {
		for range r.Walk(&r.Blocks[i], in) {
			if f.FDE != nil {
				for row+1 < len(s.frame.Rows) && s.frame.Rows[row+1].Addr <= in.Addr {
					row++
				}
				cfa = s.frame.Rows[row].CFA
			}
			f.ReadsReturn = f.ReadsReturn || touchesReturnAddress(in, cfa)
			f.LookUpReturns = f.LookUpReturns || in.Is(0x8b) && in.Reg == x86.RSP && in.RM.Memory // it changes stacks
			if in.Is0F(0x05) && r.is(in.End(), markTaken) && !r.is(in.End(), markEntry) {
				f.keep = keptWatched // musl cancels a thread only if a signal finds it at this system call
			}
			if f.FDE == nil {
				cfa = trackFrame(in, cfa)
			}
			if addr := r.takenAddress(in); r.inText(addr) {
				taken = append(taken, addr)
			}
		}
		if r.Blocks[i].Flow.Calls() {
			imp, _ := r.Import(in)
			protects, allocates = protects || imp.Name == "mprotect", allocates || strings.HasPrefix(imp.Name, "mmap")
		}
		if f.FDE == nil && cfa.Reg == ehframe.RegRSP {
			cfa.IsExpression = true // unknown beyond the first block
		}
	}
	return taken, protects && !allocates
}

func (r *recovery) takenAddress(in *x86.Inst) uint64 {
	switch {
	case in.IsLEA() && in.RIPRelative():
		return in.RIPTarget()
	case in.Is(0xb8|in.Op&7) && !r.Image.PositionIndependent():
		return uint64(in.Imm)
	}
	return 0
}

func touchesReturnAddress(in *x86.Inst, cfa ehframe.CFA) bool {
	base := x86.RSP
	switch {
	case cfa.IsExpression:
		return false
	case cfa.Reg == ehframe.RegRBP:
		base = x86.RBP
	case cfa.Reg != ehframe.RegRSP:
		return false
	case cfa.Offset == 8 && in.Is(0x58|in.Op&7): // pop
		return true
	}
	return in.RM.Memory && in.RM.Base == base && in.RM.Index == x86.NoReg && in.RM.Disp == cfa.Offset-8 &&
		!in.IsLEA() && !in.Vector && in.Map == x86.MapBase && in.Prefix&x86.Lock == 0 // a locked or is a fence
}

// trackFrame follows the usual prologue of a function that has no unwind entry.
func trackFrame(in *x86.Inst, cfa ehframe.CFA) ehframe.CFA {
	if cfa.IsExpression || cfa.Reg != ehframe.RegRSP {
		return cfa
	}
	reads, replaced, moves := in.Move()
	a, computes := in.Arithmetic()
	adjusts := computes && a.Immediate && !a.A.Memory && a.A.Base == x86.RSP
	switch {
	case in.Is(0x50 | in.Op&7): // push
		cfa.Offset += 8
	case in.Is(0x58 | in.Op&7):
		cfa.Offset -= 8
	case moves && replaced == x86.RBP && reads.Has(x86.RSP) && !in.RM.Memory:
		cfa.Reg = ehframe.RegRBP
	case adjusts && a.Op == x86.Sub:
		cfa.Offset += int32(in.Imm)
	case adjusts && a.Op == x86.Add:
		cfa.Offset -= int32(in.Imm)
	}
	return cfa
}

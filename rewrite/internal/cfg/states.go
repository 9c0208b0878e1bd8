package cfg

import (
	"debug/elf"
	"slices"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/binary/x86"
)

// A table-driven lexer or parser runs the same instructions whatever it reads: its
// progress is in the states that it loads, as in next[state][c] or next[base[state]+c].
// Such a load is known by an address that is a fixed table's plus two variables.
// A checksum's table, or one of character classes, is indexed by only one.

// StateRead is an instruction that loads a state from a table into its Reg.
type StateRead struct {
	Addr, Table uint64
	Wide        bool // more than a byte
}

// rowBytes is the least that a variable must be scaled by for a writable array to
// pass for a table. Without it, a buffer that holds the input would.
const rowBytes = 16

// term is what is known of a register: a table's address, if any, plus variables.
type term struct {
	table uint64
	// variable is noVariable, several, or the address at which the one variable arose.
	variable uint64
	scale    uint32 // the largest factor of a variable
}

const noVariable, several = 0, 1

func (t term) times(k uint32) term {
	if k != 1 {
		t.table = 0
	}
	t.scale = uint32(min(uint64(t.scale)*uint64(k), 1<<20))
	return t
}

func (t term) plus(u term) term {
	sum := term{max(t.table, u.table), several, max(t.scale, u.scale)}
	switch {
	case t.variable == noVariable || u.variable == noVariable:
		sum.variable = max(t.variable, u.variable)
	case t.variable == u.variable:
		sum.variable, sum.scale = t.variable, t.scale+u.scale
	}
	return sum
}

// terms holds one for each register.
type terms [x86.RIP]term

// forget makes a register a variable of its own.
func (ts *terms) forget(r x86.Reg, at uint64) { ts[r] = term{variable: at<<4 | uint64(r), scale: 1} }

// stateFinder follows the registers through one function after another.
type stateFinder struct {
	*Graph
	in       x86.Inst
	incoming []uint8
	visited  []bool
	work     []visit
}

type visit struct {
	block int32
	terms terms
}

// StateReads finds the loads of states, in address order.
func (g *Graph) StateReads() []StateRead {
	found := make([][]StateRead, len(g.Functions))
	parallel.For(len(g.Functions), func(s *stateFinder, i int) {
		if s.Graph = g; !g.Functions[i].Go { // a probe's stack is too dear there
			found[i] = s.search(&g.Functions[i])
		}
	})
	return slices.Concat(found...)
}

// search visits each block once, with the registers of the first way found to it.
// A wrong guess costs only counters.
func (s *stateFinder) search(f *Function) (reads []StateRead) {
	local := func(b int32) bool { return f.First <= b && b < f.Last }
	s.incoming, s.visited = append(s.incoming[:0], make([]uint8, f.Last-f.First)...), append(s.visited[:0], make([]bool, f.Last-f.First)...)
	for _, b := range s.Blocks[f.First:f.Last] {
		for _, to := range [...]int32{b.Taken, b.Next} {
			if local(to) {
				s.incoming[to-f.First] = min(s.incoming[to-f.First]+1, 2)
			}
		}
	}
	var atSwitch terms
	for first := f.First; first < f.Last; first++ {
		if !s.visited[first-f.First] {
			s.visited[first-f.First], s.work = true, append(s.work[:0], visit{first, atSwitch})
		}
		for len(s.work) > 0 {
			v := s.work[len(s.work)-1]
			s.work = s.work[:len(s.work)-1]
			b := &s.Blocks[v.block]
			for r, t := range v.terms {
				// Where ways meet, as at the top of a loop, what was a constant may vary.
				if (v.block == first || s.incoming[v.block-f.First] > 1) && t.table == 0 && t.variable != several {
					v.terms.forget(x86.Reg(r), b.Addr)
				}
			}
			for range s.Walk(b, &s.in) {
				reads = s.step(&v.terms, reads)
			}
			if b.Flow == x86.IndirectJump {
				atSwitch = v.terms
			}
			for _, to := range [...]int32{b.Taken, b.Next} {
				if local(to) && !s.visited[to-f.First] {
					s.visited[to-f.First], s.work = true, append(s.work, visit{to, v.terms})
				}
			}
		}
	}
	slices.SortFunc(reads, func(a, b StateRead) int { return int(a.Addr - b.Addr) })
	return reads
}

// constant is the term of a number, which may be a table's address in a file at a fixed place.
func (s *stateFinder) constant(n int64) term {
	if s.Image.PositionIndependent() || uint64(n) < s.Image.Base() {
		return term{}
	}
	return term{table: uint64(n)}
}

func (s *stateFinder) address(ts *terms) term {
	o := s.in.RM
	if o.Base == x86.RIP {
		return term{table: s.in.RIPTarget()}
	}
	t := s.constant(int64(o.Disp))
	if o.Base != x86.NoReg {
		t = t.plus(ts[o.Base])
	}
	if o.Index != x86.NoReg {
		t = t.plus(ts[o.Index].times(1 << o.Scale))
	}
	return t
}

func (s *stateFinder) holdsStates(t term) bool {
	if t.table == 0 || t.variable != several {
		return false
	}
	for _, p := range s.Image.Loads() {
		if t.table-p.Vaddr < p.Memsz {
			return elf.ProgFlag(p.Flags)&elf.PF_W == 0 || t.scale >= rowBytes
		}
	}
	return false
}

func (s *stateFinder) step(ts *terms, reads []StateRead) []StateRead {
	const or, shl = 1, 4
	in := &s.in
	extends := in.Is0F(0xb6) || in.Is0F(0xb7) || in.Is0F(0xbe) || in.Is0F(0xbf)
	copies, register := extends || in.Is(0x63) || in.Is(0x8b), in.HasModRM && !in.RM.Memory
	a, computes := in.Arithmetic()
	switch {
	case in.APX || in.Vector || computes && (a.A.Memory || a.Op == x86.Cmp || a.Op == x86.Test):
	case copies && register:
		ts[in.Reg] = ts[in.RM.Base]
	case copies:
		if at := s.address(ts); (!in.Is(0x8b) || in.Log2Width() == 2) && s.holdsStates(at) {
			reads = append(reads, StateRead{in.Addr, at.table, !extends || in.Op&1 != 0})
		}
		ts.forget(in.Reg, in.End()-1)
	case in.IsLEA():
		ts[in.Reg] = s.address(ts)
	case in.Is(0x89) && register:
		ts[in.RM.Base] = ts[in.Reg]
	case in.Is(0xb8 | in.Op&7):
		ts[in.Reg] = s.constant(in.Imm)
	case computes && (a.Op == x86.Add || a.Op == or || a.Op == x86.Sub):
		other := term{variable: in.Addr << 4, scale: 1}
		if a.Immediate {
			other = s.constant(in.Imm)
		} else if !a.B.Memory {
			other = ts[a.B.Base]
		}
		ts[a.A.Base] = ts[a.A.Base].plus(other)
	case computes:
		ts.forget(a.A.Base, in.End()-1)
	case in.Is(0x69) || in.Is(0x6b):
		if ts.forget(in.Reg, in.End()-1); in.Imm > 0 {
			ts[in.Reg].scale = uint32(min(in.Imm, 1<<20))
		}
	case in.Is(0xc1) && register && in.Ext() == shl:
		ts[in.RM.Base] = ts[in.RM.Base].times(1 << min(in.Imm&63, 20))
	case register && (in.Is(0xc1) || in.Is(0xd1) || in.Is(0xd3) || in.Is(0xf7) && in.Ext() > 1):
		ts.forget(in.RM.Base, in.End()-1)
	case in.Is(0x58 | in.Op&7), in.Is0F(0xaf):
		ts.forget(in.Reg, in.End()-1)
	case in.Flow().Calls():
		for _, r := range [...]x86.Reg{x86.RAX, x86.RCX, x86.RDX, x86.RSI, x86.RDI, x86.R8, x86.R8 + 1, x86.R8 + 2, x86.R8 + 3} {
			ts.forget(r, in.End()-1)
		}
	}
	return reads
}

package order

import (
	"cmp"
	"slices"
	"strings"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// A Watch finds the points of one input. It logs the first few passes of each instruction, as Erickson
// et al.'s DataCollider samples accesses, so its cost follows the size of the code and not the length of the run.
type Watch struct {
	// Halts are to be the run's first.
	Halts []abi.Halt
	sites []site
}

// A site is an instruction at which a thread may meet another.
type site struct {
	Place
	halt abi.Halt
	// operand is in memory, and relative to the module if its base is rip. It is zero for a call.
	operand x86.Operand
	target  uint64
	access  x86.Access
}

// A thread's passes are logged up to a number between these, by how many instructions there are.
const fewestPasses, mostPasses = 4, 32

// Watch takes the edges of a run. If they have too many instructions, it takes a stretch of those that starts at a share of them.
func (c *Code) Watch(build abi.Build, edges []uint32, share float64) (*Watch, error) {
	type block struct {
		module int
		index  uint32
	}
	w, seen := new(Watch), map[block]bool{}
	for _, edge := range edges {
		index, own := c.manifest.ModuleOf(edge)
		if c.manifest.Modules[index].Helper {
			continue
		}
		m, err := c.open(index, build)
		if err != nil {
			return nil, err
		}
		if int(own) < len(m.table.Edges) && !seen[block{index, m.table.Edges[own].To}] {
			seen[block{index, m.table.Edges[own].To}] = true
			w.addBlock(m, index, &m.table.Blocks[m.table.Edges[own].To], build)
		}
	}
	slices.SortFunc(w.sites, func(a, b site) int {
		return cmp.Or(cmp.Compare(a.halt.Module, b.halt.Module), cmp.Compare(a.halt.Addr, b.halt.Addr))
	})
	const room = abi.MaxHalts - 64 // the rest is for the input's own switches
	if len(w.sites) > room {
		w.sites = slices.Concat(w.sites, w.sites)[int(share*float64(len(w.sites))):][:room]
	}
	for _, s := range w.sites {
		s.halt.Pass = uint32(min(max(abi.MaxPasses/len(w.sites), fewestPasses), mostPasses))
		w.Halts = append(w.Halts, s.halt)
	}
	return w, nil
}

func (w *Watch) addBlock(m *module, index int, b *target.Block, build abi.Build) {
	f := m.table.Functions[b.Function]
	if strings.HasPrefix(f.Name, "runtime.") || strings.HasPrefix(f.Name, "internal/runtime/") { // Go's is sound, and goes by the clock
		return
	}
	for in, moved := range m.walk(b, build) {
		s := site{Place: Place{m.name, in.Addr}, halt: abi.Halt{Addr: moved, Module: uint32(index)}}
		isTailCall := in.Flow() == x86.Jump && in.Target()-f.Addr >= uint64(f.Size) || in.Flow() == x86.IndirectJump && in.RIPRelative()
		switch rm := in.RM; {
		case in.Flow().Calls() || isTailCall:
			s.halt.Registers = [2]uint32{uint32(x86.RDI), uint32(x86.RSI)}
		case in.Access().Width == 0 || in.APX || rm.Prefix&(x86.FS|x86.GS) != 0:
			continue
		case rm.Base == x86.RSP || rm.Base == x86.RBP && rm.Disp < 0: // where rbp is no frame pointer, offsets are seldom negative
			continue
		default:
			s.operand, s.target, s.access, s.halt.Registers = rm, in.RIPTarget(), in.Access(), [2]uint32{uint32(rm.Base), uint32(rm.Index)}
		}
		w.sites = append(w.sites, s)
	}
}

// A touch is the use of one aligned word.
type touch struct {
	word   uint64
	writes bool
}

// touches takes a call to write at its first argument and read at its second, as a lock, free and memcpy do.
func (s *site) touches(logged *abi.Pass) (all []touch) {
	const (
		lowestPointer = 1 << 16
		objectSize    = 64 // how far a call is taken to reach: a mutex has 40 bytes
	)
	add := func(addr uint64, size int, writes bool) {
		for word := addr / 8; addr >= lowestPointer && word <= (addr+uint64(min(size, objectSize))-1)/8; word++ {
			all = append(all, touch{word, writes})
		}
	}
	switch {
	case !s.operand.Memory:
		add(logged.Values[0], objectSize, true)
		add(logged.Values[1], objectSize, false)
	case s.operand.Base == x86.RIP:
		add(logged.Bias+s.target, s.access.Width, s.access.Writes)
	default:
		add(logged.Values[0]+logged.Values[1]<<s.operand.Scale+uint64(s.operand.Disp), s.access.Width, s.access.Writes)
	}
	return all
}

// Passes reads the log of the run, which the program may have spoiled.
func (w *Watch) Passes(log []abi.Pass) (passes []Pass) {
	type users struct{ readers, writers uint32 } // a bit for each thread
	words := map[uint64]users{}
	var touched [][]touch
	for i := range log {
		logged := &log[i]
		if int(logged.Halt) >= len(w.sites) || logged.Thread-1 >= abi.MaxWatchedThreads || logged.Number == 0 {
			continue
		}
		s := &w.sites[logged.Halt]
		passes = append(passes, Pass{Point: Point{int(logged.Thread), s.Place, int(logged.Number)}, More: uint32(logged.Number) == w.Halts[logged.Halt].Pass})
		touched = append(touched, s.touches(logged))
		for _, t := range touched[len(touched)-1] {
			u := words[t.word]
			if u.readers |= 1 << logged.Thread; t.writes {
				u.writers |= 1 << logged.Thread
			}
			words[t.word] = u
		}
	}
	for i := range passes {
		var rivals uint32
		for _, t := range touched[i] {
			if rivals |= words[t.word].writers; t.writes {
				rivals |= words[t.word].readers
			}
		}
		for thread := 1; rivals>>thread != 0; thread++ {
			if rivals>>thread&1 != 0 && thread != passes[i].Thread {
				passes[i].Rivals = append(passes[i].Rivals, thread)
			}
		}
	}
	return passes
}

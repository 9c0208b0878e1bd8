package unwind

import (
	"slices"

	"spotfuzz/internal/binary/isa"
)

// Most code for ARM and MIPS has no unwind table, and ARM's own index covers little but C++. The code itself
// tells, in two ways. Running on to a return needs no start of the function, and is right in assembly and halfway
// through a prologue, but not in a function that never returns. Running from the prologue to the site is.

// A recipe gives each register of the caller in terms of those at a site.
type recipe struct {
	values       [len(isa.Registers{})]isa.Value
	fromPrologue bool
}

// recipes has those that may be right at the site, the likeliest first.
func (s *Site) recipes(interrupted bool) []recipe {
	if s.derived == nil {
		onward, tailCalls := s.toReturns(interrupted)
		prologue := s.fromPrologue(interrupted)
		if s.derived = new(slices.Concat(prologue, onward, tailCalls)); interrupted {
			*s.derived = slices.Concat(onward, prologue, tailCalls)
		}
	}
	return *s.derived
}

// toReturns runs on from the site. A jump through a register may be a tail call, or else a switch.
func (s *Site) toReturns(interrupted bool) (returns, tailCalls []recipe) {
	const enough, farthest = 3, 4000 // recipes, and instructions
	m, p := s.module, s.module.processor
	from, state, count := p.Begin(m.code(), s.Addr+s.set), p.NewState(m.code()), 0
	if !interrupted {
		from = s.Addr + 1 + s.set
		state.Called()
	}
	for in := range m.explore(from, state, 0) {
		if count++; count > farthest || len(returns) == enough {
			break
		}
		r, list := recipe{values: in.after.Values}, &returns
		if to := r.values[p.PC]; in.Flow == isa.IndirectJump && (!to.Loaded || p != isa.ARM) { // old ARM code returns by pop {r3}; bx r3
			in.after.Leave()
			r.values, list = in.after.Values, &tailCalls
		} else if in.Flow != isa.Return && in.Flow != isa.IndirectJump {
			continue
		}
		isSame := func(other recipe) bool {
			return other.values[p.PC] == r.values[p.PC] && other.values[p.SP] == r.values[p.SP]
		}
		if to := r.values[p.PC]; (to.Loaded || to == isa.Value{Base: p.Link}) && state.InFrame(r.values[p.SP]) && !slices.ContainsFunc(*list, isSame) {
			*list = append(*list, r)
		}
	}
	return returns, tailCalls
}

// fromPrologue runs to the site from its function's start. Where no symbol gives that, it sets Start to the
// nearest instruction before the site that takes room on the stack and leads to it with the return address saved.
func (s *Site) fromPrologue(interrupted bool) []recipe {
	const farthest, mostTries, longestPrologue, longestEnding = 64 << 10, 8, 24, 128 // bytes, prologues, bytes, bytes
	m, p := s.module, s.module.processor
	if s.Start != 0 {
		return s.fromEntry(s.start(), interrupted)
	}
	var found, doubtful []recipe
	reach := uint64(farthest)
	if p.Link == isa.None {
		reach /= 16 // each push takes a search
	}
	size, tries := p.Align>>s.set, 0
	for addr := s.Addr &^ (size - 1); addr <= s.Addr && s.Addr-addr < reach && tries < mostTries && (found == nil || s.Start-addr < longestPrologue && p.Link != isa.None); addr -= size {
		in, state := m.decode(addr+s.set), p.NewState(m.code())
		if in == nil {
			continue
		}
		if state.Run(in); in.Flow != isa.Next && found != nil && addr+in.Len <= s.Start && !in.Chooses() {
			break // the end of the function before
		}
		if sp := state.Values[p.SP]; sp.Base != p.SP || sp.Off >= 0 {
			continue
		}
		if p.Link == isa.None && !m.isBalanced(addr) { // a push may as well be of an argument
			// But a way that never returns may take its own room. That comes before any for arguments.
			if s.Addr-addr < longestEnding {
				doubtful = append(s.fromEntry(addr, false), doubtful...)
			}
			continue
		}
		if r := s.fromEntry(addr+s.set, false); r != nil {
			found, s.Start = r, addr
		} else if state.Saves(p.Link) {
			tries++
		}
	}
	return append(found, doubtful...)
}

// isBalanced reports whether a return after addr finds the stack as it was there.
func (m *Module) isBalanced(addr uint64) bool {
	for in := range m.reachable(addr, 0) {
		if in.Flow == isa.Return && in.before.IsUntouched() {
			return true
		}
	}
	return false
}

// fromEntry has a recipe for the stack pointer and for each frame pointer, if the code at entry leads to the site.
func (s *Site) fromEntry(entry uint64, interrupted bool) (recipes []recipe) {
	p := s.module.processor
	var state *isa.State
	for in := range s.module.reachable(entry, s.Addr) {
		if s.isAt(in) {
			if state = new(in.before); !interrupted {
				state = new(in.after) // a delay slot has run
			}
			break
		}
		if state == nil && s.mayFollow(in) && in.before.Values[p.SP].Off != 0 {
			state = new(in.before)
		}
	}
	for _, anchor := range append([]isa.Reg{p.SP}, p.Frames...) {
		if state == nil {
			break
		}
		if values, ok := state.Undo(anchor); ok && (values[p.PC].Loaded || interrupted) {
			recipes = append(recipes, recipe{values, true})
		}
	}
	return recipes
}

// isFirst reports the code at the program's entry point, which has no caller.
func (s *Site) isFirst() bool {
	const longest = 128
	return s.Addr-s.module.image.Header.Entry&^1 < longest
}

func (s *Space) follow(recipe *recipe, r *isa.Registers, read memory) (up ascent) {
	p := s.Processor
	up.caller, up.found = *r, true
	for n := range p.Names {
		v := recipe.values[n]
		if int(v.Base) >= len(p.Names) {
			continue
		}
		if up.caller[n] = p.Wrap(r[v.Base] + uint64(v.Off)); v.Loaded {
			slot, readable := up.caller[n], false
			if up.caller[n], readable = read(slot); isa.Reg(n) == p.PC {
				up.slot, up.found = slot, readable
			}
		}
	}
	const largestFrame = 16 << 20
	up.found = up.found && up.caller[p.SP]-r[p.SP] < largestFrame
	return up
}

// byCode takes the first recipe that the caller's own code bears out best. A return address
// after no call is believed only if both ways of reading the function agree on it.
func (s *Space) byCode(site *Site, r *isa.Registers, interrupted bool, read memory) (best ascent) {
	if site.isFirst() && !interrupted {
		return best
	}
	p, most := s.Processor, 0
	agreed := map[[2]uint64]bool{}
	if framed := s.byFramePointer(r, read); framed.found {
		agreed[[2]uint64{framed.slot, framed.caller[p.SP]}] = true
	}
	recipes := site.recipes(interrupted)
	for i := range recipes {
		up := s.follow(&recipes[i], r, read)
		if !up.found {
			continue
		}
		key := [2]uint64{up.slot, up.caller[p.SP]}
		other, seen := agreed[key]
		up.sure, agreed[key] = seen && other != recipes[i].fromPrologue && up.slot != 0, recipes[i].fromPrologue
		if weight := s.weigh(site, up); weight > most {
			best, most = up, weight
		}
	}
	return best
}

func (s *Space) weigh(site *Site, up ascent) (weight int) {
	from := s.siteBefore(s.Processor.Unsigned(up.caller[s.Processor.PC]), 1)
	if up.sure {
		weight = 3
	}
	switch entry, direct := from.callee(); {
	case from.call() == nil:
		return weight
	case !direct:
		return weight + 2
	case from.module == site.module && site.isReachedFrom(entry):
		return weight + 3
	}
	return weight + 1 // the callee may have jumped on through a pointer
}

// pointer is the program counter with the bit of its instruction set. QEMU does not show MIPS's, so the stack must tell.
func (s *Space) pointer(r isa.Registers, read memory) uint64 {
	const hasMIPS16 = 0x04000000 // a flag of the file
	pc, weights := r[s.Processor.PC], [2]int{}
	if m := s.Site(pc).module; m == nil || m.processor.Name != isa.MIPS.Name || m.image.Header.Flags&hasMIPS16 == 0 {
		return pc
	}
	for set := range uint64(2) {
		site := s.siteBefore(pc|set, 0)
		if up := s.byCode(site, &r, true, read); up.found {
			weights[set] = s.weigh(site, up)
		}
	}
	if weights[1] > weights[0] || pc&2 != 0 {
		return pc | 1
	}
	return pc
}

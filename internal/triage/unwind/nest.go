package unwind

import (
	"slices"

	"spotfuzz/internal/binary/isa"
)

// graph is the flow of control in one function, between the indexes of its instructions. Compilers lay a loop out in
// any order and give it several backward branches, so only this shows that two paths are rounds of one loop.
type graph struct {
	addrs      []uint64
	next, prev [][]int
}

func newGraph(f Frame) *graph {
	g, p := new(graph), f.module.processor
	var code []*isa.Inst
	for in := f.module.decode(f.Start + f.set); in != nil; in = f.module.decode(in.End()) {
		addr, _ := p.Split(in.Addr)
		if addr >= f.end {
			break
		}
		code, g.addrs = append(code, in), append(g.addrs, addr)
	}
	g.next, g.prev = make([][]int, len(code)), make([][]int, len(code))
	var switches []int
	for i, in := range code {
		targets := []uint64{in.Else}
		if in.Flow.Continues() {
			targets = append(targets, in.End())
		}
		if in.Flow == isa.Jump || in.Flow == isa.Branch {
			targets = append(targets, in.Target)
		} else if in.Flow == isa.IndirectJump && in.Slot == 0 {
			switches = append(switches, i)
		}
		for _, target := range targets {
			addr, _ := p.Split(target)
			if to, found := slices.BinarySearch(g.addrs, addr); found {
				g.link(i, to)
			}
		}
	}
	g.linkCases(switches)
	return g
}

func (g *graph) link(from, to int) {
	g.next[from], g.prev[to] = append(g.next[from], to), append(g.prev[to], from)
}

// linkCases takes code that nothing leads to for a case of the last switch before it, or else of the first.
func (g *graph) linkCases(switches []int) {
	for i := 1; i < len(g.addrs) && len(switches) > 0; i++ {
		if len(g.prev[i]) == 0 {
			after, _ := slices.BinarySearch(switches, i)
			g.link(switches[max(after-1, 0)], i)
		}
	}
}

// set has some of the instructions.
type set map[int]bool

// reach is those of a set that one or more links lead to.
func (within set) reach(from int, links [][]int) set {
	reached := set{}
	for todo := slices.Clone(links[from]); len(todo) > 0; {
		i := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; within[i] && !reached[i] {
			reached[i], todo = true, append(todo, links[i]...)
		}
	}
	return reached
}

// loopAround is the largest loop within a set that has enough of some instructions, or nil.
func (g *graph) loopAround(within set, at []int, need int) set {
	tried := set{}
	for _, i := range at {
		if tried[i] || !within[i] {
			continue
		}
		loop, held := within.reach(i, g.next).reach(i, g.prev), 0
		for _, j := range at {
			if loop[j] {
				tried[j], held = true, held+1
			}
		}
		if tried[i] = true; held >= need {
			return loop
		}
	}
	return nil
}

// loopHead is where the innermost loop is entered that has enough of the frames, which are of one function.
func loopHead(frames []Frame, need int) uint64 {
	g, head, all := newGraph(frames[0]), frames[0].Start, set{}
	if len(g.addrs) == 0 {
		return head
	}
	var at []int
	for _, f := range frames {
		after, _ := slices.BinarySearch(g.addrs, f.Addr+1)
		at = append(at, max(after-1, 0))
	}
	for i := range g.addrs {
		all[i] = true
	}
	live := all.reach(0, g.next) // and not padding
	live[0] = true
	for loop := g.loopAround(live, at, need); loop != nil; loop = g.loopAround(loop, at, need) {
		var entries []int
		for i := range loop {
			if i == 0 || slices.ContainsFunc(g.prev[i], func(from int) bool { return live[from] && !loop[from] }) {
				entries = append(entries, i)
			}
		}
		// Without its entries, a loop falls apart into those that it holds.
		head = g.addrs[slices.Min(entries)]
		for _, i := range entries {
			delete(loop, i)
		}
	}
	return head
}

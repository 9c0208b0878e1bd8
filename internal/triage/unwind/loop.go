package unwind

import (
	"cmp"
	"math"
	"slices"

	"spotfuzz/internal/binary/isa"
)

// Loop names the place that a thread has kept to in some share of its stacks: the head of the smallest loop, in the
// innermost function outside the runtime, that so many are in. Without such a loop, as in a recursion, it is the function's start.
func Loop(stacks []Stack, share float64) (_ Frame, found bool) {
	need := int(math.Ceil(share * float64(len(stacks))))
	type function struct {
		module *Module
		start  uint64
	}
	// places has a function's innermost frame of each stack.
	places, depths := map[function][]Frame{}, map[function]int{}
	for _, stack := range stacks {
		seen := map[function]bool{}
		for depth, f := range stack.Frames {
			if in := (function{f.module, f.Start}); f.module != nil && !seen[in] {
				seen[in], places[in] = true, append(places[in], f)
				depths[in] += depth
			}
		}
	}
	var best []Frame
	var bestDepth float64
	for in, frames := range places {
		depth := float64(depths[in]) / float64(len(frames))
		if frames[0].InRuntime() {
			depth += MaxFrames
		}
		if len(frames) >= need && (best == nil || cmp.Or(cmp.Compare(depth, bestDepth), cmp.Compare(in.start, best[0].Start)) < 0) {
			best, bestDepth = frames, depth
		}
	}
	if best == nil {
		return Frame{}, false
	}
	loop := best[0]
	loop.PC = loopHead(best, int(math.Ceil(share*float64(len(best)))))
	return loop, true
}

// loopHead is the target of the shortest backward branch that spans enough of the frames, which are of one function.
func loopHead(frames []Frame, need int) uint64 {
	f := frames[0]
	if f.end == 0 {
		return slices.MinFunc(frames, func(a, b Frame) int { return cmp.Compare(a.Addr, b.Addr) }).PC
	}
	p, head, shortest := f.module.processor, f.Start, uint64(math.MaxUint64)
	for addr := f.Start + f.set; addr < f.end; {
		in := f.module.decode(addr)
		if in == nil {
			break
		}
		addr = in.End()
		from, _ := p.Split(in.Target)
		to, _ := p.Split(in.End())
		if in.Flow != isa.Jump && in.Flow != isa.Branch || from < f.Start || from >= to || to-from >= shortest {
			continue
		}
		spanned := 0
		for _, f := range frames {
			if from <= f.Addr && f.Addr < to {
				spanned++
			}
		}
		if spanned >= need {
			head, shortest = from, to-from
		}
	}
	return head
}

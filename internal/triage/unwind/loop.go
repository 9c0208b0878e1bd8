package unwind

import (
	"cmp"
	"math"
	"slices"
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
	if loop.end == 0 {
		loop.PC = slices.MinFunc(best, func(a, b Frame) int { return cmp.Compare(a.Addr, b.Addr) }).PC
	} else {
		loop.PC = loopHead(best, int(math.Ceil(share*float64(len(best)))))
	}
	return loop, true
}

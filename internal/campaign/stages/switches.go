package stages

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"spotfuzz/internal/target/order"
)

// threadStudy has the points of one seed.
type threadStudy struct {
	threads int // the highest number
	// shared and all have, by thread, the passes of each instruction: those that meet another thread's, and any.
	shared, all [][][]order.Pass
	// singles are still to be tried alone.
	singles []order.Switch
}

func newThreadStudy(passes []order.Pass) *threadStudy {
	s := new(threadStudy)
	for _, p := range passes {
		s.threads = max(s.threads, p.Thread, 2) // the second may never have run
	}
	s.all = byInstruction(passes, s.threads)
	s.shared = byInstruction(slices.DeleteFunc(slices.Clone(passes), func(p order.Pass) bool { return p.Rivals == nil }), s.threads)
	return s
}

func byInstruction(passes []order.Pass, threads int) [][][]order.Pass {
	lists, at := make([][][]order.Pass, threads+1), map[order.Point]int{}
	for _, p := range passes {
		key := order.Point{Thread: p.Thread, Place: p.Place}
		if _, seen := at[key]; !seen {
			at[key], lists[p.Thread] = len(lists[p.Thread]), append(lists[p.Thread], nil)
		}
		lists[p.Thread][at[key]] = append(lists[p.Thread][at[key]], p)
	}
	return lists
}

// planSingles puts shared points first, of those the new ones, and of those the early passes. Other points
// are tried once in a campaign, since the log misses some sharing: in libc, and in code that only a switch leads to.
func (s *threadStudy) planSingles(passes []order.Pass, tried map[order.Point]bool) {
	const mostRivals = 2 // more are mostly a pool's, and alike
	passes = slices.DeleteFunc(slices.Clone(passes), func(p order.Pass) bool { return p.Rivals == nil && tried[p.Point] })
	rank := func(p order.Pass) int {
		switch {
		case p.Rivals == nil:
			return 2
		case tried[p.Point]:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(passes, func(a, b order.Pass) int { return cmp.Or(rank(a)-rank(b), a.Pass-b.Pass) })
	for _, p := range passes {
		if p.Rivals == nil {
			p.Rivals = []int{p.Thread%s.threads + 1}
		}
		for _, next := range p.Rivals[:min(len(p.Rivals), mostRivals)] {
			s.singles = append(s.singles, order.Switch{Point: p.Point, Next: next})
		}
	}
}

// draw makes a chain of switches. Mostly, each stops the thread that the last has let go on.
func (s *threadStudy) draw(rng *rand.Rand, count int) (chain []order.Switch) {
	const unusualEvery = 4
	unusual := func() bool { return rng.IntN(unusualEvery) == 0 }
	for thread := 0; len(chain) < count; {
		for len(s.all[thread]) == 0 || unusual() {
			thread = 1 + rng.IntN(s.threads)
		}
		lists := s.shared[thread]
		if len(lists) == 0 || unusual() {
			lists = s.all[thread]
		}
		passes := lists[rng.IntN(len(lists))]
		p := passes[rng.IntN(1+rng.IntN(len(passes)))]
		if last := passes[len(passes)-1]; last.More && unusual() { // each pass on the way costs two traps, so few go far
			const mostDoublings = 7
			p.Pass = last.Pass + rng.IntN(last.Pass<<rng.IntN(1+rng.IntN(mostDoublings)))
		}
		if thread = (p.Thread+rng.IntN(s.threads-1))%s.threads + 1; p.Rivals != nil && !unusual() {
			thread = p.Rivals[rng.IntN(len(p.Rivals))]
		}
		chain = append(chain, order.Switch{Point: p.Point, Next: thread})
	}
	return chain
}

package cost

import (
	"time"

	"spotfuzz/exec"
)

const (
	// smallestFrame is a return address and its alignment, on a 32-bit processor.
	smallestFrame = 8
	// usualStack is Linux's default limit.
	usualStack = 8 << 20
)

// deepen grows a pump whose stack has grown from half of n repeats to n, until that runs out. It reports whether the program crashed.
func (s *Search) deepen(p *Pump, n int, half, full Run) (crashed bool, _ error) {
	deepest, found := deepening(half, full, n-n/2)
	if !found {
		return false, nil
	}
	tries, granted := s.Peaks.claim(reading{depth, deepest.Edge}, s.Rand)
	if !granted {
		return false, nil
	}
	// An edge that two callers reach at different depths may also seem to sink, but not by kilobytes.
	more := min(max(4*n, 1024), p.most(s.Form, s.MaxLen))
	further, err := s.count(p, more, false)
	if deepest, found = deepening(full, further, more-n); err != nil || !found {
		return false, err
	}
	perRepeat := float64(deepest.Depth) / float64(more)
	// A parser that limits its depth mostly stops there, so even the longest input is quick. One that also
	// takes quadratic time needs long to get to the stack's end, and has more with each try.
	limit, most := time.Second/2<<min(tries, 5), p.most(s.Form, s.MaxGrownLen)
	// A first, shorter run shows whether the work still grows. The last allows for a larger stack.
	var before time.Duration
	for _, share := range []float64{1.0 / 8, 1.25, 5} {
		n = min(int(share*usualStack/perRepeat), most)
		run, err := s.Lab.Time(p.Seed, s.build(p, n, s.MaxGrownLen), limit)
		if err != nil || run.Status != exec.Exited || n == most || run.Duration < 2*before {
			return run.Status == exec.Crashed, err
		}
		before = run.Duration
	}
	return false, nil
}

// deepening finds an edge whose depth has grown in step, from one run to another with so many more repeats.
func deepening(shorter, longer Run, added int) (deepest exec.EdgeTime, found bool) {
	for before, e := range common(shorter.Edges, longer.Edges) {
		grows := before.Depth > 0 && 2*e.Depth >= 3*before.Depth && e.Depth-before.Depth >= uint64(added)*smallestFrame/2
		// Of the edges of one recursion, the first stands for all.
		if grows && e.Depth > deepest.Depth+deepest.Depth/4 {
			deepest, found = e, true
		}
	}
	return deepest, found
}

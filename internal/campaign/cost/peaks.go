package cost

import (
	"iter"
	"math/rand/v2"
	"slices"
	"sync"

	"spotfuzz/internal/store/workspace"
)

// gauge is something that a run has more or less of. Peaks keeps maxima, so one for which less is better is offered as its inverse.
type gauge uint8

const (
	count gauge = iota
	cycles
	depth
	memory
	// explosion is added to a gauge, which is then tried apart, so that a square does not hide a doubling in the same loop.
	explosion gauge = 1 << 7
)

// reading names one gauge at one edge, or at 0 if it is the whole run's.
type reading struct {
	gauge gauge
	edge  uint32
}

// growthOf is the reading to claim for an edge whose gauge grows with an exponent.
func growthOf(g gauge, edge uint32, exponent float64) reading {
	if exponent > explosive {
		g |= explosion
	}
	return reading{g, edge}
}

// readings yields those of a run, for each byte of its input.
func (r *Run) readings(size int) iter.Seq2[reading, float64] {
	// Repeats have not driven an edge that is taken less often than there are of them.
	const leastCount = fewestRepeats
	return func(yield func(reading, float64) bool) {
		for _, e := range r.Edges {
			if e.Count < leastCount {
				continue
			}
			if !yield(reading{count, e.Edge}, float64(e.Count)/float64(size)) ||
				e.Depth >= leastCount*smallestFrame && !yield(reading{depth, e.Edge}, float64(e.Depth)/float64(size)) {
				return
			}
		}
		if r.Memory > 0 {
			yield(reading{gauge: memory}, float64(r.Memory)/float64(size))
		}
	}
}

// Peaks keeps the pump with the highest value of each reading, and what has come of growing each edge. Any goroutine may use it.
type Peaks struct {
	mu    sync.Mutex
	peaks map[reading]peak
	// held counts each holder's peaks. holders lists them, and some that have lost their last.
	held    map[*Pump]int
	holders []*Pump
	tries   map[reading]int
}

type peak struct {
	value  float64
	holder *Pump
}

// explained stands for the tries of an edge whose cost has been found.
const explained = -1

// NewPeaks takes the costs that are known.
func NewPeaks(known []workspace.Cost) *Peaks {
	p := &Peaks{peaks: map[reading]peak{}, held: map[*Pump]int{}, tries: map[reading]int{}}
	for _, c := range known {
		p.explain(c)
	}
	return p
}

// offer reports whether a pump has raised any peak.
func (p *Peaks) offer(pump *Pump, readings iter.Seq2[reading, float64]) (raised bool) {
	const margin = 1.25 // a peak's holder is timed, which every small gain would not be worth
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, value := range readings {
		if old := p.peaks[r]; value > margin*old.value {
			if p.held[old.holder]--; p.held[old.holder] <= 0 {
				delete(p.held, old.holder)
			}
			p.peaks[r], raised = peak{value, pump}, true
			p.held[pump]++
		}
	}
	if raised {
		p.holders = append(p.holders, pump)
	}
	return raised
}

// pick returns a random holder, or nil.
func (p *Peaks) pick(rng *rand.Rand) *Pump {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.holders) > 0 {
		i := rng.IntN(len(p.holders))
		if p.held[p.holders[i]] > 0 {
			return p.holders[i]
		}
		p.holders = slices.Delete(p.holders, i, i+1)
	}
	return nil
}

// claim reports whether a reading is to be grown once more, and how often it has been. Those that have come to
// nothing get ever fewer tries: most are capped, but another pump may get round the cap.
func (p *Peaks) claim(r reading, rng *rand.Rand) (tries int, granted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	tries = p.tries[r]
	odds := tries * tries * tries
	if r.gauge&explosion != 0 { // few pumps explode, and one may fail only for its uneven steps
		odds = tries
	}
	if granted = tries != explained && rng.IntN(1+odds) == 0; granted {
		p.tries[r]++
	}
	return tries, granted
}

// explain ends the tries of a cost's edges. It reports whether the first was still open, which another worker may have seen to.
func (p *Peaks) explain(c workspace.Cost) (isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isNew = len(c.Edges) > 0 && p.tries[growthOf(count, c.Edges[0], c.Exponent)] != explained
	for _, edge := range c.Edges {
		for _, g := range []gauge{count, cycles} {
			p.tries[reading{g, edge}], p.tries[growthOf(g, edge, c.Exponent)] = explained, explained
		}
	}
	return isNew
}

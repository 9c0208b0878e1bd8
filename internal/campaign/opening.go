package campaign

import (
	"time"

	"spotfuzz/sched"
)

// A campaign opens with a rush of new edges that plain mutation finds by itself. Studying
// a seed's structure then costs seconds, in which havoc would double the coverage.
const (
	// The opening is over once so many of havoc's runs have gone by with fewer than openingFinds inputs with a new edge.
	openingRuns  = 10000
	openingFinds = 2
	// longestOpening is for large programs, in which havoc finds something for hours.
	longestOpening = time.Minute
)

// opening tells when that rush is over.
type opening struct {
	over        bool
	runs, finds int // in the present stretch
}

func (o *opening) countEdge() { o.finds++ }

func (o *opening) countRuns(n int) {
	o.runs += n
	if o.runs >= openingRuns {
		*o = opening{over: o.over || o.finds < openingFinds}
	}
}

func (o *opening) lasts(elapsed time.Duration) bool { return !o.over && elapsed < longestOpening }

// returns gives extra turns to the first few given seeds: one each as the opening ends, and then
// one turn in so many. Their mutants share all their edges, so a schedule seldom comes back to them.
// But they are whole where most mutants are broken, which makes them the best to study and to reshape.
type returns struct {
	off          bool
	turns, given int
}

func (r *returns) next(seeds []*seed) (_ sched.Turn, due bool) {
	const mostSeeds, every, runs = 16, 32, 320
	for r.given < min(len(seeds), mostSeeds) && seeds[r.given].parent == nil {
		r.given++
	}
	turn := r.turns
	r.turns++
	if r.off || r.given == 0 || turn >= r.given && turn%every != 0 {
		return sched.Turn{}, false
	}
	if turn >= r.given {
		turn /= every
	}
	return sched.Turn{Seed: turn % r.given, Runs: runs, Multiplier: 1}, true
}

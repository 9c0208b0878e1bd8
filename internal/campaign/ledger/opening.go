package ledger

import "time"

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

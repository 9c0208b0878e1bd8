package heat

import (
	"cmp"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/places"
)

// Savings is what shortcuts take off the timed runs of a sample of seeds.
type Savings struct {
	Seeds int `json:"seeds"`
	// Share is of the cycles on the full path.
	Share float64  `json:"share"`
	Edges []Saving `json:"edges"` // the largest first

	cycles map[uint32]Saving
}

// Saving is one edge's cycles over the sample, each way.
type Saving struct {
	ID    uint32  `json:"id"`
	Place string  `json:"place"`
	Full  int     `json:"full_cycles"`
	Short int     `json:"short_cycles"`
	Share float64 `json:"share"`
}

// Add takes the two profiles of one seed.
func (s *Savings) Add(full, short []exec.EdgeTime) {
	if s.Seeds++; s.cycles == nil {
		s.cycles = map[uint32]Saving{}
	}
	for _, e := range full {
		sum := s.cycles[e.Edge]
		sum.Full += int(e.Cycles)
		s.cycles[e.Edge] = sum
	}
	for _, e := range short {
		sum := s.cycles[e.Edge]
		sum.Short += int(e.Cycles)
		s.cycles[e.Edge] = sum
	}
}

// Finish lists the edges that have lost more than noise would take. Names may be nil.
func (s *Savings) Finish(names *places.Edges) {
	const leastShare, leastCycles = 0.001, 2000
	total := 0
	for _, e := range s.cycles {
		total += e.Full
	}
	s.Edges = []Saving{}
	for id, e := range s.cycles {
		saved := float64(e.Full - e.Short)
		if e.ID, e.Share = id, saved/float64(total); 3*e.Short > 2*e.Full || e.Share < leastShare || saved < leastCycles {
			continue
		}
		if named, ok := names.Lookup(id); ok {
			e.Place = named.To.String()
		}
		s.Share, s.Edges = s.Share+e.Share, append(s.Edges, e)
	}
	slices.SortFunc(s.Edges, func(a, b Saving) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.ID, b.ID)) })
}

package finds

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
)

// profiles is the queue's state of the timed runs. One costs as much as a hundred
// ordinary runs, so they trail the queue while it grows fast.
type profiles struct {
	nextProfile int // no seed before it is waiting
	profiled    int
	edgeCycles  []uint64 // over all profiles, by edge
	slowest     Slowest
}

// Slowest is the seed that takes the most edges in all. Its Seed is nil until one has a profile.
type Slowest struct {
	Seed *Seed
	Work uint64
	// Loop is the edge that it takes most.
	Loop exec.EdgeTime
}

// ClaimProfile returns a seed for the caller to profile: preferred if it has not
// been, or else the oldest such seed, or nil.
func (q *Queue) ClaimProfile(preferred *Seed) *Seed {
	q.mu.Lock()
	defer q.mu.Unlock()
	s := preferred
	for s.profiled {
		if q.nextProfile == len(q.seeds) {
			return nil
		}
		s = q.seeds[q.nextProfile]
		q.nextProfile++
	}
	s.profiled = true
	return s
}

// SaveProfile hands a profile to the model and logs it.
func (q *Queue) SaveProfile(s *Seed, edges []exec.EdgeTime) error {
	q.setProfile(s, edges)
	return q.Archive.Log(&corpus.Record{Kind: corpus.Profiled, ID: s.ID, Profile: edges})
}

func (q *Queue) setProfile(s *Seed, edges []exec.EdgeTime) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.profiled = true
	q.profiled++
	q.schedule.SetProfile(s.Index, edges)
	own := Slowest{Seed: s}
	for _, e := range edges {
		if own.Work += e.Count; e.Count > own.Loop.Count {
			own.Loop = e
		}
		if grow := int(e.Edge) + 1 - len(q.edgeCycles); grow > 0 {
			q.edgeCycles = append(q.edgeCycles, make([]uint64, grow)...)
		}
		q.edgeCycles[e.Edge] += e.Cycles
	}
	if own.Work > q.slowest.Work {
		q.slowest = own
	}
}

// CyclesByEdge sums the profiles.
func (q *Queue) CyclesByEdge() []uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.edgeCycles)
}

// Slowest goes by the profiles so far.
func (q *Queue) Slowest() Slowest {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.slowest
}

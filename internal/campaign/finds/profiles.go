package finds

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/sched"
)

// profiles is the queue's state of the timed runs. One costs as much as a hundred
// ordinary runs, so they trail the queue while it grows fast.
type profiles struct {
	nextProfile int // no seed before it is waiting
	profiled    int
	edgeCycles  []uint64 // over all profiles, by edge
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
	for _, e := range edges {
		if grow := int(e.Edge) + 1 - len(q.edgeCycles); grow > 0 {
			q.edgeCycles = append(q.edgeCycles, make([]uint64, grow)...)
		}
		q.edgeCycles[e.Edge] += e.Cycles
	}
}

// CyclesByEdge sums the profiles.
func (q *Queue) CyclesByEdge() []uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.edgeCycles)
}

// Surpasses reports whether a run takes some edge more often than factor times any seed does.
func (q *Queue) Surpasses(edges []exec.EdgeTime, factor float64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.schedule.Surpasses(edges, factor)
}

// Hottest is the seed that does the most work, under a schedule that climbs.
func (q *Queue) Hottest() sched.Peak {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.schedule.Hottest()
}

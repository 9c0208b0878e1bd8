package campaign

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

// claimProfile returns a seed for the caller to profile: preferred if it has not
// been, or else the oldest such seed, or nil.
func (q *queue) claimProfile(preferred *seed) *seed {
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

// saveProfile hands a profile to the model and logs it.
func (q *queue) saveProfile(s *seed, edges []exec.EdgeTime) error {
	q.setProfile(s, edges)
	return q.archive.log(&corpus.Record{Kind: corpus.Profiled, ID: s.id, Profile: edges})
}

func (q *queue) setProfile(s *seed, edges []exec.EdgeTime) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.profiled = true
	q.profiled++
	q.schedule.SetProfile(s.index, edges)
	for _, e := range edges {
		if grow := int(e.Edge) + 1 - len(q.edgeCycles); grow > 0 {
			q.edgeCycles = append(q.edgeCycles, make([]uint64, grow)...)
		}
		q.edgeCycles[e.Edge] += e.Cycles
	}
}

// cyclesByEdge sums the profiles.
func (q *queue) cyclesByEdge() []uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.edgeCycles)
}

// surpasses reports whether a run takes some edge more often than factor times any seed does.
func (q *queue) surpasses(edges []exec.EdgeTime, factor float64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.schedule.Surpasses(edges, factor)
}

// hottest is the seed that does the most work, under a schedule that climbs.
func (q *queue) hottest() sched.Peak {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.schedule.Hottest()
}

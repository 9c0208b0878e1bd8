package finds

import (
	"slices"
	"strings"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/workspace"
)

// SlowLabel marks a queue entry that takes longer than the automatic time-out.
const SlowLabel = "+slow"

func IsSlow(entry workspace.Entry) bool { return strings.Contains(entry.Name, SlowLabel+",") }

// slowSeeds has those entries. The schedule and the other stages never see them, and their edges
// do not count as reached, so that a quick input with the same edges is still new. Any goroutine may use it.
type slowSeeds struct {
	mu    sync.Mutex
	seeds []*SlowSeed
	edges map[uint32]bool
	// untraced are hangs that the original has finished, in their Duration.
	untraced []Finding
}

type SlowSeed struct {
	*Seed
	Hits   []exec.Hit
	Visits int
}

func (s *slowSeeds) add(entry *Seed, hits []exec.Hit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.edges == nil {
		s.edges = map[uint32]bool{}
	}
	for _, hit := range hits {
		s.edges[hit.Edge] = true
	}
	s.seeds = append(s.seeds, &SlowSeed{Seed: entry, Hits: hits})
}

// HasNewEdge reports whether hits has an edge that no entry takes, slow or not.
func (q *Queue) HasNewEdge(hits []exec.Hit) bool {
	q.Slow.mu.Lock()
	hits = slices.DeleteFunc(slices.Clone(hits), func(hit exec.Hit) bool { return q.Slow.edges[hit.Edge] })
	q.Slow.mu.Unlock()
	return q.Reached.Judge(hits) == coverage.NewEdge
}

// Next returns the newest of the seeds with the fewest visits, as it was before this one.
func (s *slowSeeds) Next() (SlowSeed, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return visitNext(s.seeds, func(one *SlowSeed) *int { return &one.Visits })
}

func (s *slowSeeds) Retire(entry *Seed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seeds = slices.DeleteFunc(s.seeds, func(other *SlowSeed) bool { return other.Seed == entry })
}

func (s *slowSeeds) AddUntraced(f Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untraced = append(s.untraced, f)
}

func (s *slowSeeds) NextUntraced() (f Finding, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok = len(s.untraced) > 0; ok {
		f, s.untraced = s.untraced[0], s.untraced[1:]
	}
	return f, ok
}

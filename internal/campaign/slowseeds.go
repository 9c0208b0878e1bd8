package campaign

import (
	"slices"
	"strings"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// slowLabel marks a queue entry that takes longer than the automatic time-out.
const slowLabel = "+slow"

func isSlow(entry workspace.Entry) bool { return strings.Contains(entry.Name, slowLabel+",") }

// slowSeeds has those entries. The schedule and the other stages never see them, and their edges
// do not count as reached, so that a quick input with the same edges is still new. Any goroutine may use it.
type slowSeeds struct {
	mu    sync.Mutex
	seeds []*slowSeed
	edges map[uint32]bool
	// untraced are hangs that the original has finished, in their Duration.
	untraced []finding
}

type slowSeed struct {
	*seed
	hits   []exec.Hit
	visits int
}

func (s *slowSeeds) add(entry *seed, hits []exec.Hit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.edges == nil {
		s.edges = map[uint32]bool{}
	}
	for _, hit := range hits {
		s.edges[hit.Edge] = true
	}
	s.seeds = append(s.seeds, &slowSeed{seed: entry, hits: hits})
}

// hasNewEdge reports whether hits has an edge that no entry takes, slow or not.
func (q *queue) hasNewEdge(hits []exec.Hit) bool {
	q.slow.mu.Lock()
	hits = slices.DeleteFunc(slices.Clone(hits), func(hit exec.Hit) bool { return q.slow.edges[hit.Edge] })
	q.slow.mu.Unlock()
	return q.reached.judge(hits) == coverage.NewEdge
}

// next returns the newest of the seeds with the fewest visits, as it was before this one.
func (s *slowSeeds) next() (next slowSeed, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.seeds) == 0 {
		return next, false
	}
	least := s.seeds[0]
	for _, other := range s.seeds {
		if other.visits <= least.visits {
			least = other
		}
	}
	next = *least
	least.visits++
	return next, true
}

func (s *slowSeeds) retire(entry *seed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seeds = slices.DeleteFunc(s.seeds, func(other *slowSeed) bool { return other.seed == entry })
}

func (s *slowSeeds) addUntraced(f finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untraced = append(s.untraced, f)
}

func (s *slowSeeds) nextUntraced() (f finding, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok = len(s.untraced) > 0; ok {
		f, s.untraced = s.untraced[0], s.untraced[1:]
	}
	return f, ok
}

// keepSlow queues an input that has exited after the time-out, if it has a new edge. A time-out
// that the user has set is a limit on what is wanted.
func (j *judge) keepSlow(f finding) error {
	if !j.keepsSlow || !canBeSeed(f.input) || !j.queue.hasNewEdge(f.Hits) {
		return nil
	}
	f.from.label = slowLabel
	_, err := j.queue.admit(f.asSlow(candidate{merit: addsCoverage, finder: j.clock.doing}))
	return err
}

func (f finding) asSlow(c candidate) candidate {
	c.input, c.from = f.input, f.from
	c.record = &corpus.Record{Kind: corpus.Calibrated, Depth: f.from.depth(), Hits: f.Hits, Time: f.Duration, Path: f.Path}
	return c
}

// patienceFor is the time-out for the mutants of an input that takes so long. They may go further on its path.
func patienceFor(took time.Duration) time.Duration { return 3*took + 100*time.Millisecond }

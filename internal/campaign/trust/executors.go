package trust

import (
	"cmp"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/stats"
)

// executors is what the workers' executors have in common. Any goroutine may use it.
type executors struct {
	mu      sync.Mutex
	infos   []exec.Info // by worker
	timeout time.Duration
	// runs counts those of the fast build, traces aside, and forked those of them that took a new process.
	runs, forked uint64
}

// report fills in the executors' part of a status, where it is still empty.
func (e *executors) report(s *stats.Status) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s.Workers, s.Executor, s.Timeout = len(e.infos), e.infos[0].Name, e.timeout
	s.TotalEdges = cmp.Or(s.TotalEdges, e.infos[0].Edges)
	s.ForkedShare = float64(e.forked) / float64(max(e.runs, 1))
	for _, info := range e.infos {
		s.Fallbacks += info.Fallbacks
		s.Note = cmp.Or(s.Note, info.Note)
	}
}

// note takes what a worker's executor says of itself after so many such runs.
func (e *executors) note(worker int, info exec.Info, runs int, fresh bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	forked := uint64(runs)
	if !fresh {
		forked = min(forked, info.Fallbacks-e.infos[worker].Fallbacks)
	}
	e.runs, e.forked, e.infos[worker] = e.runs+uint64(runs), e.forked+forked, info
}

package finds

import (
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/target/abi"
)

// Reached is the coverage of the queue's inputs. Any goroutine may use it.
type Reached struct {
	mu    sync.Mutex
	m     *coverage.Map
	cells []abi.Span
}

// Resize empties the map, and sizes it for an executor's edge ids.
func (r *Reached) Resize(edges int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.m = coverage.NewMap(edges)
}

func (r *Reached) Judge(hits []exec.Hit) coverage.Novelty {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Judge(hits)
}

func (r *Reached) IsNovel(hits []exec.Hit) bool { return r.Judge(hits) != coverage.Known }

// CountNewEdges is how many of hits' edges have not been reached.
func (r *Reached) CountNewEdges(hits []exec.Hit) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.CountNewEdges(hits)
}

// Novel lists the edges on which hits would add something.
func (r *Reached) Novel(hits []exec.Hit) []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Novel(hits)
}

// Differences lists the stable edges whose buckets differ between two runs.
func (r *Reached) Differences(a, b []exec.Hit) []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Differences(a, b)
}

// Steady reports whether hits holds no edge that is known to be unstable.
func (r *Reached) Steady(hits []exec.Hit) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Steady(hits)
}

// Since returns hits that cover the buckets reached after the first n.
func (r *Reached) Since(n int) []exec.Hit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Since(n)
}

func (r *Reached) add(hits []exec.Hit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.m.Add(hits)
}

func (r *Reached) addUnstable(edges ...uint32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.m.AddUnstable(edges)
}

// Edges is how many edges have been reached, and the share of them that is stable.
func (r *Reached) Edges() (count int, stability float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count = r.m.Edges()
	for _, span := range r.cells {
		count -= r.m.ReachedIn(span.Offset, span.Size)
	}
	return count, r.m.Stability()
}

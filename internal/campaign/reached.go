package campaign

import (
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/target/abi"
)

// reached is the coverage of the queue's inputs. Any goroutine may use it.
type reached struct {
	mu    sync.Mutex
	m     *coverage.Map
	cells []abi.Span
}

// resize empties the map, and sizes it for an executor's edge ids.
func (r *reached) resize(edges int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.m = coverage.NewMap(edges)
}

func (r *reached) judge(hits []exec.Hit) coverage.Novelty {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Judge(hits)
}

func (r *reached) isNovel(hits []exec.Hit) bool { return r.judge(hits) != coverage.Known }

// novel lists the edges on which hits would add something.
func (r *reached) novel(hits []exec.Hit) []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Novel(hits)
}

// differences lists the stable edges whose buckets differ between two runs.
func (r *reached) differences(a, b []exec.Hit) []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Differences(a, b)
}

// steady reports whether hits holds no edge that is known to be unstable.
func (r *reached) steady(hits []exec.Hit) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Steady(hits)
}

// since returns hits that cover the buckets reached after the first n.
func (r *reached) since(n int) []exec.Hit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.m.Since(n)
}

func (r *reached) add(hits []exec.Hit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.m.Add(hits)
}

func (r *reached) addUnstable(edges ...uint32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.m.AddUnstable(edges)
}

// edges is how many edges have been reached, and the share of them that is stable.
func (r *reached) edges() (count int, stability float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count = r.m.Edges()
	for _, span := range r.cells {
		count -= r.m.ReachedIn(span.Offset, span.Size)
	}
	return count, r.m.Stability()
}

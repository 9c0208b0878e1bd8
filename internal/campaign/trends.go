package campaign

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"spotfuzz/internal/campaign/stats"
)

// trends is what the screen shows of a session over time. Any goroutine may use it.
type trends struct {
	started time.Time

	mu          sync.Mutex // guards all below
	samples     []sample   // one a second, for the last minute
	edgeHistory []int
	historyStep int // seconds between its points
	hot         []stats.HotEdge
}

type sample struct {
	at   time.Time
	runs uint64
}

// report fills in the trends' part of a status that has its Now and SessionExecs.
func (t *trends) report(s *stats.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	rate := func(seconds int) float64 {
		from := sample{at: t.started}
		if len(t.samples) > seconds {
			from = t.samples[len(t.samples)-1-seconds]
		}
		return float64(s.SessionExecs-from.runs) / max(s.Now.Sub(from.at).Seconds(), 1e-3)
	}
	s.Rate, s.MinuteRate, s.EdgeHistory, s.Hot = rate(3), rate(60), slices.Clone(t.edgeHistory), t.hot
}

// takeSample notes the numbers of the session's nth second.
func (t *trends) takeSample(second int, runs uint64, edges int) {
	const samples, historyPoints = 61, 128
	t.mu.Lock()
	defer t.mu.Unlock()
	t.samples = append(t.samples[max(len(t.samples)+1-samples, 0):], sample{time.Now(), runs})
	if second%t.historyStep != 0 {
		return
	}
	if len(t.edgeHistory) == historyPoints {
		for i := range historyPoints / 2 {
			t.edgeHistory[i] = t.edgeHistory[2*i]
		}
		t.edgeHistory, t.historyStep = t.edgeHistory[:historyPoints/2], 2*t.historyStep
	}
	t.edgeHistory = append(t.edgeHistory, edges)
}

// findHotEdges updates the few places that the screen names.
func (t *trends) findHotEdges(edgeCycles []uint64, nameEdge func(uint32) string) {
	const shown, candidates = 5, 32 // several edges may lead to one place
	type use struct{ edge, cycles uint64 }
	var top []use
	var total uint64
	for edge, cycles := range edgeCycles {
		total += cycles
		if cycles > 0 && (len(top) < candidates || cycles > top[candidates-1].cycles) {
			at, _ := slices.BinarySearchFunc(top, cycles, func(u use, cycles uint64) int { return cmp.Compare(cycles, u.cycles) })
			top = slices.Insert(top, at, use{uint64(edge), cycles})[:min(len(top)+1, candidates)]
		}
	}
	var hot []stats.HotEdge
	for _, u := range top {
		name := nameEdge(uint32(u.edge))
		i := slices.IndexFunc(hot, func(h stats.HotEdge) bool { return h.Name == name })
		if i < 0 {
			i, hot = len(hot), append(hot, stats.HotEdge{Name: name})
		}
		hot[i].Share += float64(u.cycles) / float64(total)
	}
	slices.SortStableFunc(hot, func(a, b stats.HotEdge) int { return cmp.Compare(b.Share, a.Share) })
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hot = hot[:min(len(hot), shown)]
}

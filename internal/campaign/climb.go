package campaign

import (
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

const (
	// A mutant that does less in all is kept if it raises some edge's peak by
	// sidePeak. Keeping every small gain would flood the queue.
	sidePeak = 1.25
	// maxClimb ends a turn once the inputs have become slow.
	maxClimb = 2 * time.Second
)

// counter is a profiler that is quicker when no times are needed.
type counter interface {
	Count(input []byte) ([]exec.EdgeTime, exec.Result, error)
}

// climb changes a seed step by step, and goes on from each mutant that takes more edges in all.
func (w *worker) climb(t *turn) error {
	if !t.Climb {
		return nil
	}
	if _, err := w.pickOther(); err != nil {
		return err
	}
	best := slices.Clone(t.data)
	bestEdges, most, err := w.count(t, best)
	bestEdges = slices.Clone(bestEdges)
	for n, began := 0, time.Now(); err == nil && n < t.Runs && time.Since(began) < maxClimb; n++ {
		if _, done := w.allowed(1); done != nil {
			break // what has been gained is still saved
		}
		w.blend = w.mutator.Nudge(w.blend, best, w.other)
		mutant := w.blend[:min(len(w.blend), w.config.MaxLen)]
		var edges []exec.EdgeTime
		var work uint64
		if edges, work, err = w.count(t, mutant); err != nil {
			break
		}
		// Level steps cross plateaus, as long as they add no ballast.
		if work > most || work == most && len(mutant) <= len(best) {
			best, bestEdges, most = append(best[:0], mutant...), append(bestEdges[:0], edges...), work
		} else {
			err = w.keepPeak(t, mutant, edges, sidePeak)
		}
	}
	if err != nil {
		return err
	}
	return w.keepPeak(t, best, bestEdges, 1)
}

// count returns an input's exact counts and their sum. A crash or a hang has none, and is dealt with as any other.
func (w *worker) count(t *turn, input []byte) (edges []exec.EdgeTime, work uint64, err error) {
	if quick, ok := w.profiler.(counter); ok && !w.noProfiler {
		var result exec.Result
		edges, result, err = quick.Count(input)
		if w.countRuns(1); result.Status != exec.Exited {
			edges = nil
		}
	} else {
		edges, err = w.profile(input)
	}
	if err == nil && len(edges) == 0 {
		_, err = w.try(origin{op: "climb", parent: t.seed}, [][]byte{input})
	}
	for _, e := range edges {
		work += e.Count
	}
	return edges, work, err
}

// keepPeak queues an input that takes some edge more often than factor times any seed does.
func (w *worker) keepPeak(t *turn, input []byte, edges []exec.EdgeTime, factor float64) error {
	surpasses := false
	if w.locked(func() { surpasses = canBeSeed(input) && w.queue.Surpasses(edges, factor) }); !surpasses {
		return nil
	}
	traced, err := w.trace(input)
	if err != nil {
		return err
	}
	f := finding{input, origin{op: "climb", parent: t.seed}, traced}
	if f.Status != exec.Exited {
		return w.keep(w.doing, f)
	}
	record, err := w.calibrate(f)
	if err != nil {
		return err
	}
	if edges, err = w.profile(input); err != nil || len(edges) == 0 {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	entry, err := w.store.Save(workspace.Queue, w.describe(f.from)+",+max", input)
	if err != nil {
		return err
	}
	w.doing.finds++
	w.lastFind, w.cycleOfLastFind = time.Now(), w.cycles()
	if err := w.enqueue(entry, len(input), record); err != nil {
		return err
	}
	w.setProfile(len(w.seeds)-1, edges)
	return w.store.Log(&corpus.Record{Kind: corpus.Profiled, ID: entry.ID, Profile: edges})
}

// noteSlowest names the result of a climb, and the loop that is responsible.
func (c *Campaign) noteSlowest() {
	if peak := c.queue.Hottest(); peak.Count > 0 {
		c.notef("the slowest input is %s\nits hottest loop runs %d times, at %s", c.seeds[peak.Seed].path, peak.Count, c.config.Target.NameEdge(peak.Edge))
	}
}

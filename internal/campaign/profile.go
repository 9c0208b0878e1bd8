package campaign

import (
	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
)

// profiles is the state of the timed runs. One costs as much as a hundred
// ordinary runs, so they trail the queue while it grows fast.
type profiles struct {
	nextProfile int // no seed before it is waiting
	profiled    int
	edgeCycles  []uint64 // over all profiles, by edge
	multiplier  float64  // of the latest turn
}

// profileBacklog times seeds for the model: the turn's own first, then the oldest.
func (w *worker) profileBacklog(t *turn) error {
	for w.inBudget() && w.ctx.Err() == nil {
		index, s := w.claimProfile(t.Seed)
		if s == nil {
			break
		}
		var err error
		if w.other, _, err = corpus.ReadInput(w.other, s.path, w.config.MaxLen); err != nil {
			return err
		}
		edges, err := w.profile(w.other)
		if err != nil {
			return err
		}
		if len(edges) == 0 {
			continue
		}
		w.locked(func() {
			w.setProfile(index, edges)
			err = w.store.Log(&corpus.Record{Kind: corpus.Profiled, ID: s.id, Profile: edges})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Campaign) claimProfile(preferred int) (int, *seed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	index := preferred
	for ; index < len(c.seeds) && c.seeds[index].profiled; index = c.nextProfile {
		if index == c.nextProfile {
			c.nextProfile++
		}
	}
	if index == len(c.seeds) {
		return 0, nil
	}
	c.seeds[index].profiled = true
	return index, c.seeds[index]
}

// profile returns nothing for a run that was cut short. Once the profiler has
// failed, the executor's counters stand in for it.
func (w *worker) profile(input []byte) ([]exec.EdgeTime, error) {
	if !w.noProfiler {
		edges, err := w.timeEdges(input)
		if err == nil {
			return edges, nil
		}
		w.noProfiler = true
		w.notef("cannot time edges, so the model goes by hit counts alone: %v", err)
	}
	traced, err := w.trace(input)
	if err != nil || traced.Status != exec.Exited {
		return nil, err
	}
	edges := make([]exec.EdgeTime, len(traced.Hits))
	for i, hit := range traced.Hits {
		edges[i] = exec.EdgeTime{Edge: hit.Edge, Count: uint64(hit.Count)}
	}
	return edges, nil
}

func (w *worker) timeEdges(input []byte) ([]exec.EdgeTime, error) {
	if w.profiler == nil {
		profiler, err := w.config.Target.StartProfiler()
		if err != nil {
			return nil, err
		}
		w.profiler = profiler
	}
	edges, result, err := w.profiler.Profile(input)
	w.countRuns(1)
	if result.Status != exec.Exited {
		return nil, err
	}
	return edges, err
}

// setProfile hands a profile to the model. The caller holds the lock.
func (c *Campaign) setProfile(index int, edges []exec.EdgeTime) {
	c.seeds[index].profiled = true
	c.profiled++
	c.queue.SetProfile(index, edges)
	for _, e := range edges {
		if grow := int(e.Edge) + 1 - len(c.edgeCycles); grow > 0 {
			c.edgeCycles = append(c.edgeCycles, make([]uint64, grow)...)
		}
		c.edgeCycles[e.Edge] += e.Cycles
	}
}

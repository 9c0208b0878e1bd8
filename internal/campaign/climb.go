package campaign

import (
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
)

const (
	// A mutant that does less in all is kept if it raises some edge's peak by
	// sidePeak. Keeping every small gain would flood the queue.
	sidePeak = 1.25
	// maxClimb ends a turn once the inputs have become slow.
	maxClimb = 2 * time.Second
)

// climbStage changes a seed step by step, and goes on from each mutant that takes more edges in all.
type climbStage struct {
	clock    *clock
	queue    *queue
	runner   *runner
	profiler *profiler
	judge    *judge
	mutator  editor
	fixups   *fixups
	rng      *rand.Rand
}

func newClimbStage(w *worker) stage {
	if !w.config.Schedule.Climbs() {
		return nil
	}
	return &climbStage{w.clock, w.queue, w.runner, w.profiler, w.judge, w.editor, w.fixups, w.rng}
}

func (c *climbStage) run(t *turn) error {
	if !t.Climb {
		return nil
	}
	_, other, err := c.queue.readRandom(nil, c.rng)
	if err != nil {
		return err
	}
	from := origin{op: "climb", parent: t.seed}
	best := slices.Clone(t.data)
	bestEdges, most, err := c.count(best, from)
	if err != nil {
		return err
	}
	bestEdges = slices.Clone(bestEdges)
	var mutant []byte
	for n, began := 0, time.Now(); n < t.Runs && time.Since(began) < maxClimb; n++ {
		if _, done := c.clock.allowed(1); done != nil {
			break // what has been gained is still saved
		}
		mutant, err = c.fixups.apply(c.mutator.Nudge(mutant, best, other))
		if err != nil {
			return err
		}
		edges, work, err := c.count(mutant, from)
		if err != nil {
			return err
		}
		// A step that gains nothing may cross a plateau, so it is taken unless the input grows.
		if work > most || work == most && len(mutant) <= len(best) {
			best, bestEdges, most = append(best[:0], mutant...), append(bestEdges[:0], edges...), work
			continue
		}
		if err := c.keepPeak(mutant, from, edges, sidePeak); err != nil {
			return err
		}
	}
	return c.keepPeak(best, from, bestEdges, 1)
}

// count returns an input's exact counts and their sum. A crash or a hang has none, and is dealt with as any other.
func (c *climbStage) count(input []byte, from origin) (edges []exec.EdgeTime, work uint64, err error) {
	edges, err = c.profiler.count(input)
	if err == nil && len(edges) == 0 {
		_, err = c.judge.try(from, [][]byte{input})
	}
	for _, e := range edges {
		work += e.Count
	}
	return edges, work, err
}

// keepPeak queues an input that takes some edge more often than factor times any seed does.
func (c *climbStage) keepPeak(input []byte, from origin, edges []exec.EdgeTime, factor float64) error {
	if !canBeSeed(input) || !c.queue.surpasses(edges, factor) {
		return nil
	}
	traced, err := c.runner.trace(input)
	if err != nil {
		return err
	}
	f := finding{input, from, traced}
	if f.Status != exec.Exited {
		return c.judge.keep(f)
	}
	edges, err = c.profiler.profile(input)
	if err != nil || len(edges) == 0 {
		return err
	}
	s, err := c.judge.admit(f, candidate{merit: raisesPeak, finder: c.clock.doing})
	if err != nil {
		return err
	}
	return c.queue.saveProfile(s, edges)
}

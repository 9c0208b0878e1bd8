package stages

import (
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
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
	*breeder
	queue    *finds.Queue
	judge    *trust.Judge
	profiler *profiler
}

func (c *climbStage) run(t *turn) error {
	if !t.Climb {
		return nil
	}
	_, other, err := c.reader.random(c.rng)
	if err != nil {
		return err
	}
	from := finds.Origin{Op: "climb", Parent: t.seed}
	c.focus(&t.subject, input.Input{})
	best := t.in
	bestEdges, most, err := c.count(best, from)
	if err != nil {
		return err
	}
	bestEdges = slices.Clone(bestEdges)
	for n, began := 0, time.Now(); n < t.Runs && time.Since(began) < maxClimb; n++ {
		if _, done := c.clock.Allowed(1); done != nil {
			break // what has been gained is still saved
		}
		c.batch.reset(1, 0)
		mutant := c.cut(c.editor.Nudge(&c.batch.arena, best, other))
		edges, work, err := c.count(mutant, from)
		if err != nil {
			return err
		}
		// A step that gains nothing may cross a plateau, so it is taken unless the input grows.
		if work > most || work == most && c.queue.Form.Size(mutant) <= c.queue.Form.Size(best) {
			best, bestEdges, most = mutant.Clone(), append(bestEdges[:0], edges...), work
			continue
		}
		if err := c.keepPeak(mutant, from, edges, sidePeak); err != nil {
			return err
		}
	}
	return c.keepPeak(best, from, bestEdges, 1)
}

// count returns an input's exact counts and their sum. A crash or a hang has none, and is dealt with as any other.
func (c *climbStage) count(in input.Input, from finds.Origin) (edges []exec.EdgeTime, work uint64, err error) {
	edges, err = c.profiler.profile(in, 0)
	if err == nil && len(edges) == 0 {
		_, err = c.judge.Try(from, 0, in)
	}
	for _, e := range edges {
		work += e.Count
	}
	return edges, work, err
}

// keepPeak queues an input that takes some edge more often than factor times any seed does.
func (c *climbStage) keepPeak(in input.Input, from finds.Origin, edges []exec.EdgeTime, factor float64) error {
	if !c.queue.CanBeSeed(in) || !c.queue.Surpasses(edges, factor) {
		return nil
	}
	traced, err := c.judge.Runner.Trace(in)
	if err != nil {
		return err
	}
	f := finds.Finding{Input: in, From: from, Result: traced}
	if f.Status != exec.Exited {
		return c.judge.Keep(f)
	}
	edges, err = c.profiler.profile(in, exec.Cycles)
	if err != nil || len(edges) == 0 {
		return err
	}
	s, err := c.judge.Admit(finds.Candidate{Finding: f, Merit: finds.RaisesPeak, Finder: c.clock.Doing})
	if err != nil {
		return err
	}
	return c.queue.SaveProfile(s, edges)
}

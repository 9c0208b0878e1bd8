package stages

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// climbSteps is as many as a turn of AFL's has.
const climbSteps = 256

// climbStage seeks costs for most of a campaign's time. Two thirds of that go to pumps. The rest changes a seed
// byte by byte, which finds the worst order of a few elements where no repeat does.
type climbStage struct {
	*costStage
	// ahead is the time that pumps are owed.
	ahead time.Duration
}

func newClimbStage(p *Pipeline) stage {
	if !p.Climbs {
		return nil
	}
	return (&climbStage{costStage: p.newCostSearch("costs")}).run
}

func (c *climbStage) run(t *turn) (err error) {
	for err == nil && c.clock.GoesOn() {
		began, runs := time.Now(), c.clock.Accounts.SessionRuns()
		if c.ahead > 0 {
			err = c.costStage.run(t)
			if c.ahead -= time.Since(began); c.clock.Accounts.SessionRuns() == runs { // no repeats fit
				c.ahead = 0
			}
		} else {
			err = c.climb(t)
			c.ahead += 2 * time.Since(began)
		}
		if err == nil {
			_, err = c.clock.Allowed(1)
		}
	}
	return err
}

// climb goes on from each mutant that takes more edges in all. It mostly starts from the slowest seed, but another may overtake that.
func (c *climbStage) climb(t *turn) error {
	start := &t.subject
	if slowest := c.queue.Slowest().Seed; slowest != nil && c.rng.IntN(4) > 0 {
		in, err := c.queue.Read(&c.reader.parent, slowest)
		if err != nil {
			return err
		}
		start = c.reader.open(slowest, in)
	}
	_, other, err := c.reader.random(c.rng)
	if err != nil {
		return err
	}
	best, from := start.in, finds.Origin{Op: "climb", Parent: start.seed}
	c.breeder.focus(start, input.Input{})
	most, err := c.work(best, from)
	for n := 0; err == nil && n < climbSteps && c.clock.InBudget(); n++ {
		if _, done := c.clock.Allowed(1); done != nil {
			break // what has been gained is still saved
		}
		c.batch.reset(1, 0)
		mutant, work := c.breeder.cut(c.breeder.editor.Nudge(&c.batch.arena, best, other)), uint64(0)
		// A step that gains nothing may cross a plateau, so it is taken unless the input grows.
		if work, err = c.work(mutant, from); work > most || work == most && c.queue.Form.Size(mutant) <= c.queue.Form.Size(best) {
			best, most = mutant.Clone(), work
		}
	}
	if err != nil || most <= c.queue.Slowest().Work || !c.queue.CanBeSeed(best) || best.Equal(start.in) {
		return err
	}
	return c.keep(best, from)
}

// work is how many edges an input takes. A crash or a hang has none, and is dealt with as any other.
func (c *climbStage) work(in input.Input, from finds.Origin) (work uint64, _ error) {
	edges, err := c.profiler.profile(in, exec.Usage)
	if err == nil && len(edges) == 0 {
		_, err = c.judge.Try(from, 0, in)
	}
	for _, e := range edges {
		work += e.Count
	}
	return work, err
}

// keep queues the slowest input so far.
func (c *climbStage) keep(in input.Input, from finds.Origin) error {
	traced, err := c.judge.Runner.Trace(in)
	if err != nil {
		return err
	}
	f := finds.Finding{Input: in, From: from, Result: traced}
	if f.Status != exec.Exited {
		return c.judge.Keep(f)
	}
	edges, err := c.profiler.profile(in, exec.Cycles)
	if err != nil || len(edges) == 0 {
		return err
	}
	s, err := c.judge.Admit(finds.Candidate{Finding: f, Merit: finds.RaisesPeak, Finder: c.clock.Doing})
	if err != nil {
		return err
	}
	return c.queue.SaveProfile(s, edges)
}

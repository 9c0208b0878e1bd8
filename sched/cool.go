package sched

import (
	"container/heap"
	"math"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/geomean"
)

const (
	// coolRuns is how many runs of a typical seed a turn's time is worth. Turns
	// are short, so that the next choice can use what this one found.
	coolRuns = 320
	// Where the typical run is shorter than quickRun, beginning a turn costs a good part of it.
	// There a seed's later turns, which find little, are up to maxStretch times as long.
	quickRun, maxStretch = 16 * time.Microsecond, 4
	// ownWeight is what a seed is worth by itself, against an edge that only it
	// takes. It is all that a seed with new counts and no new edge has.
	ownWeight = 0.1
	// hopefulRuns is the least that a turn is allowed. A slow seed has no time for them unless its mutants are quicker.
	hopefulRuns = coolRuns / 2
	// maxRescores bounds the time that one choice takes.
	maxRescores = 24
)

// cool gives each turn to the seed whose edges have had the least attention, for
// a fixed time instead of a fixed number of runs.
type cool struct {
	q      *Queue
	effort []float32 // by edge: turns of the seeds that take it
	seeds  []*coolSeed
	ranked ranking
	last   *coolSeed // whose turn began last
	turns  int       // since the last cycle ended

	size geomean.Mean
}

type coolSeed struct {
	id, rank int
	score    float64 // when it was last computed; effort since then can only lower it
	finds    int
	left     time.Duration // of its turn
	// These are of all its mutants.
	runs  int
	spent time.Duration
}

// cost is the time of a run. A slow seed's mutants may be far quicker, since they fail early or are cut short.
func (cs *coolSeed) cost(s *seed, typical time.Duration) time.Duration {
	return min(s.time, max((s.time+cs.spent)/time.Duration(1+cs.runs), typical))
}

func (c *cool) add(id int, in Seed) {
	s := &c.q.seeds[id]
	c.effort = append(c.effort, make([]float32, len(c.q.slots.byEdge)-len(c.effort))...)
	c.size.Add(float64(s.size))
	if in.Mutant {
		c.seeds[in.Parent].finds++
	}
	added := &coolSeed{id: id}
	added.score = c.score(added)
	c.seeds = append(c.seeds, added)
	heap.Push(&c.ranked, added)
}

func (c *cool) attend(id, turns int) {
	for edge := range c.q.seeds[id].edges.All() {
		c.effort[edge] += float32(turns)
	}
}

func (c *cool) setProfile(int, []exec.EdgeTime) {}

// score is what a turn promises. An edge's worth falls with the square of the
// turns that it has had, so the edges that all seeds share count for nothing.
func (c *cool) score(cs *coolSeed) float64 {
	s := &c.q.seeds[cs.id]
	var fresh float32
	for edge := range s.edges.All() {
		turns := 1 + c.effort[edge]
		fresh += 1 / (turns * turns)
	}
	turns := float64(1 + s.turns)
	worth := float64(fresh) + ownWeight/(turns*turns)
	// A slow seed gets fewer runs from its turn, and in a long one a change seldom hits what matters.
	// Steeper powers than these reached fewer edges on readelf, tcpdump and xmllint.
	speed := min(math.Sqrt(float64(c.q.runTime.Value())/float64(cs.cost(s, c.q.TypicalTime()))), 2)
	focus := min(math.Pow(float64(c.size.Value())/float64(max(s.size, 1)), 0.25), 2)
	yield := min(float64(1+cs.finds)/turns, 2)
	return worth * speed * focus * math.Sqrt(yield)
}

func (c *cool) rescore(s *coolSeed) {
	s.score = c.score(s)
	heap.Fix(&c.ranked, s.rank)
}

func (c *cool) next() Turn {
	if c.last != nil {
		c.rescore(c.last)
	}
	best := c.ranked[0]
	for range maxRescores {
		if c.rescore(best); c.ranked[0] == best {
			break
		}
		best = c.ranked[0]
	}
	c.last = best
	turn := c.q.begin(best.id)
	s := &c.q.seeds[best.id]
	if c.turns++; c.turns >= len(c.seeds) {
		c.turns = 0
		c.q.stats.Cycles++
	}
	typical := float64(c.q.runTime.Value())
	runs := coolRuns * max(min(float64(quickRun)/typical, float64(s.turns), maxStretch), 1)
	best.left = time.Duration(runs * typical)
	turn.Runs = min(max(int(best.left/s.time), hopefulRuns), int(2*runs))
	// Mutants run for longer than their seed; the turn is cut short only when they take far longer.
	best.left *= 2
	return turn
}

func (c *cool) observe(id int, results []exec.Result) bool {
	s := c.seeds[id]
	for i := range results {
		s.left -= results[i].Duration
		s.spent += results[i].Duration
	}
	s.runs += len(results)
	return s.left > 0
}

// ranking is a heap with the best score on top.
type ranking []*coolSeed

func (r ranking) Len() int           { return len(r) }
func (r ranking) Less(i, j int) bool { return r[i].score > r[j].score }
func (r ranking) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].rank, r[j].rank = i, j
}

func (r *ranking) Push(x any) {
	s := x.(*coolSeed)
	s.rank, *r = len(*r), append(*r, s)
}

func (r *ranking) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}

package sched

import (
	"math/rand/v2"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/edgeset"
	"spotfuzz/internal/base/geomean"
)

// Seed is what a schedule knows about an input. The queue keeps none of its slices.
type Seed struct {
	Size  int
	Time  time.Duration // of one run
	Depth int           // generations since an initial seed
	// Parent is the seed that it was made from, if Mutant is set.
	Parent int
	Mutant bool
	// Random is set if havoc or splicing made it.
	Random bool
	Path   uint64
	Hits   []exec.Hit
}

// Turn is a seed's share of the campaign.
type Turn struct {
	Seed    int
	Runs    int // how many random mutants to try
	Favored bool
	// Multiplier is the schedule's factor on the seed's energy.
	Multiplier float64
}

// Stats counts the seeds by state.
type Stats struct {
	Favored        int
	Pending        int // seeds that have had no turn
	PendingFavored int
	Cycles         int // finished passes over the queue
}

// Queue schedules seeds. They are numbered from 0 as they are added.
type Queue struct {
	policy   policy
	rng      *rand.Rand
	seeds    []seed
	stats    Stats
	slots    slots
	pathRuns map[uint64]*uint64 // nil unless the policy asks for it

	runTime    geomean.Mean
	totalTime  time.Duration
	totalEdges int
	runs       uint64

	scratch edgeset.Set
}

type seed struct {
	edges    edgeset.Set
	numEdges int
	size     int
	time     time.Duration
	depth    int
	handicap int // passes that it missed
	turns    int
	profiled bool
	pathRuns *uint64
	luck     float64 // uniform in [0, 1)
	favored  bool
}

// NewQueue returns an empty queue. Its choices follow from randSeed and what it is told.
func NewQueue(s Schedule, randSeed uint64) *Queue {
	q := &Queue{rng: rand.New(rand.NewPCG(randSeed, 0))}
	q.policy = s.start(q)
	return q
}

// Add enters a seed and returns its number.
func (q *Queue) Add(in Seed) int {
	for _, h := range in.Hits {
		q.scratch.Add(h.Edge)
	}
	if q.pathRuns != nil && q.pathRuns[in.Path] == nil {
		q.pathRuns[in.Path] = new(uint64(1))
	}
	id := len(q.seeds)
	q.seeds = append(q.seeds, seed{
		edges: q.scratch.Take(), numEdges: len(in.Hits), size: in.Size, time: max(in.Time, 1), depth: in.Depth,
		handicap: q.stats.Cycles, pathRuns: q.pathRuns[in.Path], luck: q.rng.Float64(),
	})
	q.totalTime += q.seeds[id].time
	q.runTime.Add(float64(q.seeds[id].time))
	q.totalEdges += len(in.Hits)
	q.stats.Pending++
	q.compete(id)
	q.policy.add(id, in)
	return id
}

// SetProfile gives the schedule a seed's exact counts and cycles, once.
// Cycles may be 0 where edges cannot be timed.
func (q *Queue) SetProfile(id int, profile []exec.EdgeTime) {
	if s := &q.seeds[id]; !s.profiled {
		s.profiled = true
		q.policy.setProfile(id, profile)
	}
}

// Resize notes a seed's size after trimming.
func (q *Queue) Resize(id, size int) {
	q.seeds[id].size = size
	q.compete(id)
}

// Next begins the next turn. The queue must hold a seed.
func (q *Queue) Next() Turn {
	q.cull()
	return q.policy.next()
}

// begin counts a turn for a seed. The policy fills in its energy.
func (q *Queue) begin(id int) Turn {
	s := &q.seeds[id]
	q.countTurns(id, 1)
	return Turn{Seed: id, Favored: s.favored, Multiplier: 1}
}

// Observe takes the results of a batch of a seed's mutants, and reports whether its turn should go on.
func (q *Queue) Observe(id int, results []exec.Result) bool {
	q.runs += uint64(len(results))
	for i := range results {
		if runs := q.pathRuns[results[i].Path]; runs != nil {
			*runs++
		}
	}
	return q.policy.observe(id, results)
}

// MarkFuzzed notes the turns, one or more, that a seed had in an earlier campaign.
func (q *Queue) MarkFuzzed(id, turns int) { q.countTurns(id, turns) }

func (q *Queue) countTurns(id, turns int) {
	q.policy.attend(id, turns)
	s := &q.seeds[id]
	if s.turns += turns; s.turns > turns {
		return
	}
	q.stats.Pending--
	if s.favored {
		q.stats.PendingFavored--
	}
}

// TypicalTime is the geometric mean of the seeds' times.
func (q *Queue) TypicalTime() time.Duration { return time.Duration(q.runTime.Value()) }

// Exact reports whether the schedule is a published one, or a control for one. Its caller must
// then add no turns, and give each turn just its Runs, or a comparison would measure something else.
func (q *Queue) Exact() bool {
	_, adapts := q.policy.(*cool)
	return !adapts
}

// Favored reports whether a seed is among the few that together take every edge.
func (q *Queue) Favored(id int) bool { return q.seeds[id].favored }

// Stats describes the queue as the last turn began.
func (q *Queue) Stats() Stats { return q.stats }

package finds

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// extraPatience is how many times as long as their seed an extra turn's mutants may take, on average.
const extraPatience = 2

// Visit is one turn's hold on a seed.
type Visit struct {
	sched.Turn
	// Exact is as in sched.Queue.
	Exact bool
	Entry *Seed
	// EarlierRuns counts the mutants of the seed's earlier turns.
	EarlierRuns uint64
	// Owner is set if no other worker is at this seed, and all of it has been read.
	Owner   bool
	Trimmed bool
}

// BeginTurn asks the schedule for the next seed, and reads it into a buffer. Call EndTurn afterwards.
func (q *Queue) BeginTurn(b *corpus.Buffer) (*Visit, input.Input, error) {
	opened := q.Accounts.Opened()
	q.mu.Lock()
	next, chosen := q.Aim.next()
	if !chosen && len(q.urgent) > 0 {
		next, chosen, q.urgent = extraTurn(q.urgent[0]), true, q.urgent[1:]
	}
	if !chosen && opened && !q.schedule.Exact() {
		next, chosen = q.returns.next(q.seeds)
	}
	if !chosen {
		next = q.schedule.Next()
	}
	t := &Visit{Turn: next, Exact: q.schedule.Exact()}
	t.Entry = q.seeds[t.Seed]
	t.EarlierRuns, t.Trimmed = t.Entry.Runs, t.Entry.Trimmed
	t.Entry.Turns++
	t.Entry.extra, t.Entry.extraLeft = chosen, extraPatience*time.Duration(t.Runs)*t.Entry.RunTime
	t.Owner, t.Entry.claimed = !t.Entry.claimed, true
	q.current, q.multiplier = t.Entry.ID, t.Multiplier
	q.mu.Unlock()

	in, cut, err := q.readUpTo(b, t.Entry, q.MaxLen)
	t.Owner = t.Owner && !cut
	return t, in, err
}

// EndTurn lets another turn own the seed.
func (q *Queue) EndTurn(t *Visit) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.Owner {
		t.Entry.claimed, t.Entry.Trimmed = false, t.Trimmed
	}
}

// Observe counts runs of a seed's mutants, and reports whether the schedule wants its turn to go on.
func (q *Queue) Observe(s *Seed, results []exec.Result) (goOn bool) {
	var spent time.Duration
	for i := range results {
		spent += results[i].Duration
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	s.Runs += uint64(len(results))
	s.Spent += spent
	s.extraLeft -= spent
	if goOn = q.schedule.Observe(s.Index, results); s.extra {
		return s.extraLeft > 0
	}
	return goOn
}

// returns gives extra turns to the first few given seeds: one each as the opening ends, and then
// one turn in so many. Their mutants share all their edges, so a schedule seldom comes back to them.
// But they are whole where most mutants are broken, which makes them the best to study and to reshape.
type returns struct {
	off          bool
	turns, given int
}

func (r *returns) next(seeds []*Seed) (_ sched.Turn, due bool) {
	const mostSeeds, every = 16, 32
	for r.given < min(len(seeds), mostSeeds) && seeds[r.given].Parent == nil {
		r.given++
	}
	turn := r.turns
	r.turns++
	if r.off || r.given == 0 || turn >= r.given && turn%every != 0 {
		return sched.Turn{}, false
	}
	if turn >= r.given {
		turn /= every
	}
	return extraTurn(turn % r.given), true
}

func extraTurn(seed int) sched.Turn {
	const runs = 320 // as in a typical turn
	return sched.Turn{Seed: seed, Runs: runs, Multiplier: 1}
}

func (q *Queue) hurry(s *Seed) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.urgent = append(q.urgent, s.Index)
}

// visitNext counts a visit to the last of those that have had the fewest, and returns it as it was before.
func visitNext[T any](all []*T, visits func(*T) *int) (next T, ok bool) {
	if len(all) == 0 {
		return next, false
	}
	least := all[0]
	for _, other := range all {
		if *visits(other) <= *visits(least) {
			least = other
		}
	}
	next = *least
	*visits(least)++
	return next, true
}

package sched

import (
	"time"

	"spotfuzz/exec"
)

// The figures in this file are AFL 2.57b's, on which the paper builds.
const (
	baseScore = 100
	maxScore  = 1600
	baseRuns  = 256 // for a score of 100
	minRuns   = 16
)

// passes is AFL's schedule, with a factor on its performance score.
type passes struct {
	q     *Queue
	boost func(id int) float64

	cursor  int     // where the pass over the queue stands
	current int     // whose turn it is
	score   float64 // the turn's performance score, doubled with each find
	bonus   float64 // what the doubling has added and no turn has used yet
}

// add doubles the length of the turn whose random mutants have found a seed.
func (p *passes) add(_ int, in Seed) {
	if in.Random && in.Parent == p.current && p.score <= maxScore {
		p.bonus += p.score
		p.score *= 2
	}
}

func (p *passes) attend(int, int)                 {}
func (p *passes) setProfile(int, []exec.EdgeTime) {}
func (p *passes) observe(int, []exec.Result) bool { return true }

func (p *passes) next() Turn {
	q, bonus := p.q, p.bonus
	if bonus > 0 {
		p.bonus = 0
		return Turn{Seed: p.current, Runs: q.havocRuns(bonus), Favored: q.Favored(p.current), Multiplier: p.boost(p.current)}
	}
	p.current = p.choose()
	boost := p.boost(p.current)
	p.score = min(q.performanceScore(p.current)*boost, maxScore)
	turn := q.begin(p.current)
	turn.Runs, turn.Multiplier = q.havocRuns(p.score), boost
	return turn
}

// choose walks the queue in order, and mostly skips the seeds that are not favored.
func (p *passes) choose() int {
	for q := p.q; ; {
		if p.cursor == len(q.seeds) {
			p.cursor = 0
			q.stats.Cycles++
		}
		id := p.cursor
		p.cursor++
		if q.rng.IntN(100) >= q.skipPercent(&q.seeds[id]) {
			return id
		}
	}
}

func (q *Queue) skipPercent(s *seed) int {
	switch {
	case q.stats.PendingFavored > 0 && (s.turns > 0 || !s.favored):
		return 99
	case s.favored || len(q.seeds) <= 10:
		return 0
	case q.stats.Cycles > 0 && s.turns == 0:
		return 75
	}
	return 95
}

func (q *Queue) performanceScore(id int) float64 {
	s, n := &q.seeds[id], float64(len(q.seeds))
	score := baseScore * speedFactor(float64(s.time)*n/float64(q.totalTime)) *
		breadthFactor(float64(s.numEdges)*n/float64(max(q.totalEdges, 1))) * depthFactor(s.depth)
	switch {
	case s.handicap >= 4:
		score, s.handicap = score*4, s.handicap-4
	case s.handicap > 0:
		score, s.handicap = score*2, s.handicap-1
	}
	return score
}

// speedFactor takes a seed's run time over the mean.
func speedFactor(r float64) float64 {
	switch {
	case r > 10:
		return 0.1
	case r > 4:
		return 0.25
	case r > 2:
		return 0.5
	case r > 4.0/3:
		return 0.75
	case r < 1.0/4:
		return 3
	case r < 1.0/3:
		return 2
	case r < 1.0/2:
		return 1.5
	}
	return 1
}

// breadthFactor takes a seed's number of edges over the mean.
func breadthFactor(r float64) float64 {
	switch {
	case r > 10.0/3:
		return 3
	case r > 2:
		return 2
	case r > 4.0/3:
		return 1.5
	case r < 1.0/3:
		return 0.25
	case r < 1.0/2:
		return 0.5
	case r < 2.0/3:
		return 0.75
	}
	return 1
}

func depthFactor(depth int) float64 {
	switch {
	case depth > 25:
		return 5
	case depth > 13:
		return 4
	case depth > 7:
		return 3
	case depth > 3:
		return 2
	}
	return 1
}

// havocRuns turns a score into runs. Slow programs get shorter turns.
func (q *Queue) havocRuns(score float64) int {
	runs := int(baseRuns * score / baseScore)
	switch mean := q.totalTime / time.Duration(len(q.seeds)); {
	case mean > 50*time.Millisecond:
		runs /= 10
	case mean > 20*time.Millisecond:
		runs /= 5
	case mean > 10*time.Millisecond:
		runs /= 2
	}
	return max(runs, minRuns)
}

package sched

import (
	"testing"
	"time"

	"spotfuzz/exec"
)

// Each case has two seeds with one edge of their own, which differ in one factor of the score.
func TestEachFactorOfCoolsScore(t *testing.T) {
	const ms = time.Millisecond
	for factor, better := range map[string]func(q *Queue) int{
		"speed": func(q *Queue) int {
			add(q, 10, 16*ms, 1)
			return add(q, 10, ms, 0, 1)
		},
		"size": func(q *Queue) int {
			add(q, 10_000, ms, 1)
			return add(q, 10, ms, 0, 1)
		},
		"yield": func(q *Queue) int {
			add(q, 10, ms, 1)
			parent := add(q, 10, ms, 0, 1)
			for range 20 {
				q.Add(Seed{Size: 10, Time: ms, Mutant: true, Parent: parent, Hits: []exec.Hit{{Edge: 2, Count: 1}}})
			}
			return parent
		},
	} {
		q := newQueue(t, "cool")
		id, turns := better(q), map[int]int{}
		for range 400 {
			turns[q.Next().Seed]++
		}
		if 10*turns[id] < 12*turns[id-1] {
			t.Errorf("%s: the better seed had %d turns, and the other %d", factor, turns[id], turns[id-1])
		}
	}
}

func TestOnlyQuickProgramsGetLongerTurns(t *testing.T) {
	for runTime, stretch := range map[time.Duration]int{time.Microsecond: maxStretch, quickRun / 2: 2, time.Millisecond: 1} {
		q := newQueue(t, "cool")
		add(q, 10, runTime, 1)
		first := q.Next().Runs
		q.MarkFuzzed(0, 10)
		if later := q.Next().Runs; (later+first/2)/first != stretch {
			t.Errorf("with runs of %v, the first turn has %d and a later one %d", runTime, first, later)
		}
	}
}

func TestTrimmedSeedCompetesAgain(t *testing.T) {
	q := newQueue(t, "cool")
	long, short := add(q, 100, time.Millisecond, 1), add(q, 50, time.Millisecond, 1)
	q.Resize(long, 10)
	if q.Next(); !q.Favored(long) || q.Favored(short) {
		t.Error("the trimmed seed is now the cheaper, and should be the favored one")
	}
}

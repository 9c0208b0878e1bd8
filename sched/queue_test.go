package sched

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spotfuzz/exec"
)

func newQueue(t interface{ Fatal(...any) }, name string) *Queue {
	s, err := Parse(name)
	if err != nil {
		t.Fatal(err)
	}
	return NewQueue(s, 1)
}

// add enters a seed that takes edge i counts[i] times, at 10 cycles each.
func add(q *Queue, size int, runTime time.Duration, counts ...uint64) int {
	in := Seed{Size: size, Time: runTime, Path: uint64(len(q.seeds))}
	var profile []exec.EdgeTime
	for edge, n := range counts {
		if n > 0 {
			in.Hits = append(in.Hits, exec.Hit{Edge: uint32(edge), Count: uint8(n)})
			profile = append(profile, exec.EdgeTime{Edge: uint32(edge), Count: n, Cycles: 10 * n})
		}
	}
	id := q.Add(in)
	q.SetProfile(id, profile)
	return id
}

// energy sums each seed's runs over many turns.
func energy(q *Queue, turns int) []int {
	runs := make([]int, len(q.seeds))
	for range turns {
		turn := q.Next()
		runs[turn.Seed] += turn.Runs
		q.Observe(turn.Seed, make([]exec.Result, turn.Runs))
	}
	return runs
}

func TestUnknownScheduleListsTheChoices(t *testing.T) {
	if _, err := Parse("explore"); err == nil || !strings.Contains(err.Error(), "spot-h") {
		t.Errorf("error = %v", err)
	}
}

func TestEveryScheduleKeepsItsBooks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := newQueue(t, rapid.SampledFrom(Names()).Draw(t, "schedule"))
		var paths [][]uint64
		visited := map[int]bool{}
		for range rapid.IntRange(1, 30).Draw(t, "seeds") {
			counts := rapid.SliceOfN(rapid.Uint64Range(0, 3), 0, 70).Draw(t, "counts")
			paths = append(paths, counts)
			add(q, rapid.IntRange(0, 99).Draw(t, "size"), time.Duration(rapid.IntRange(0, 1e8).Draw(t, "time")), counts...)
			turn := q.Next()
			if turn.Runs < minRuns || turn.Runs > 2*baseRuns*maxScore/baseScore*2 {
				t.Fatalf("turn = %+v", turn)
			}
			visited[turn.Seed] = true
		}
		want, covered := Stats{Cycles: q.Stats().Cycles, Pending: len(paths) - len(visited)}, map[int]bool{}
		for id, counts := range paths {
			if !q.Favored(id) {
				continue
			}
			if want.Favored++; !visited[id] {
				want.PendingFavored++
			}
			for edge, n := range counts {
				covered[edge] = covered[edge] || n > 0
			}
		}
		if q.Stats() != want {
			t.Fatalf("stats = %+v, want %+v", q.Stats(), want)
		}
		for _, counts := range paths {
			for edge, n := range counts {
				if n > 0 && !covered[edge] {
					t.Fatalf("no favored seed takes edge %d", edge)
				}
			}
		}
	})
}

func TestHotSeedTakesNoSlot(t *testing.T) {
	for name, want := range map[string]int{"afl": 1, "spot-h": 0} {
		q := newQueue(t, name)
		add(q, 20, time.Millisecond, 1, 1)
		add(q, 10, time.Millisecond, 9, 9) // cheaper, but hotter
		if q.Next(); !q.Favored(want) || q.Favored(1-want) {
			t.Errorf("%s: seed %d should be the only favored one", name, want)
		}
	}
}

func TestEnergyOfCoolAndHotSeed(t *testing.T) {
	for name, want := range map[string][2]int{"afl": {256, 256}, "spot-h": {3 * 256, 102}, "spot-t": {256, 256}} {
		q := newQueue(t, name)
		add(q, 10, time.Millisecond, 1, 1)
		add(q, 10, time.Millisecond, 9, 9)
		if got := energy(q, 2); !slices.Equal(got, want[:]) {
			t.Errorf("%s: runs = %v, want %v", name, got, want)
		}
	}
}

func TestSpotGoesByHitsUntilTheProfileComes(t *testing.T) {
	q := newQueue(t, "spot-h")
	for _, count := range []uint8{1, 9} {
		q.Add(Seed{Size: 10, Time: time.Millisecond, Hits: []exec.Hit{{Edge: 0, Count: count}}})
	}
	if got, want := energy(q, 3), 102; got[1] < want || got[1]%want != 0 {
		t.Errorf("runs = %v, want turns of %d for the hot seed", got, want)
	}
}

func TestFindDoublesTheTurn(t *testing.T) {
	q := newQueue(t, "afl")
	add(q, 10, time.Millisecond, 1)
	first := q.Next()
	q.Add(Seed{Size: 10, Time: time.Millisecond, Mutant: true, Random: true, Parent: first.Seed, Hits: []exec.Hit{{Edge: 1, Count: 1}}})
	q.Add(Seed{Size: 10, Time: time.Millisecond, Mutant: true, Parent: first.Seed, Hits: []exec.Hit{{Edge: 2, Count: 1}}}) // another stage's
	if more := q.Next(); more.Seed != 0 || more.Runs != first.Runs {
		t.Errorf("after %+v came %+v", first, more)
	}
	if next := q.Next(); next.Seed != 1 {
		t.Errorf("then came %+v", next)
	}
}

func TestFastStarvesCommonPaths(t *testing.T) {
	q := newQueue(t, "fast")
	add(q, 10, time.Millisecond, 1)
	add(q, 10, time.Millisecond, 0, 1)
	q.Observe(0, make([]exec.Result, 10000)) // all on path 0
	if got, want := energy(q, 4), []int{2 * minRuns, 256 + 512}; !slices.Equal(got, want) {
		t.Errorf("runs = %v, want %v", got, want)
	}
}

func TestCoolPrefersRareEdges(t *testing.T) {
	q := newQueue(t, "cool")
	for range 9 {
		add(q, 10, time.Millisecond, 1, 1, 1)
	}
	rare := add(q, 10, time.Millisecond, 1, 0, 0, 1, 1)
	if runs := energy(q, 200); runs[rare] < 2*slices.Max(runs[:rare]) || slices.Min(runs) == 0 {
		t.Errorf("runs = %v", runs)
	}
}

func TestCoolEndsATurnOfSlowMutants(t *testing.T) {
	q := newQueue(t, "cool")
	add(q, 10, time.Millisecond, 1)
	q.Next()
	if !q.Observe(0, []exec.Result{{Duration: time.Millisecond}}) || q.Observe(0, []exec.Result{{Duration: time.Second}}) {
		t.Error("the turn should end with the slow run, and not before")
	}
}

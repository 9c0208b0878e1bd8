package coverage

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
)

const testEdges = 5

func TestBuckets(t *testing.T) {
	for count, want := range map[uint8]uint8{0: 0, 1: 1, 2: 2, 3: 4, 4: 8, 7: 8, 8: 16, 15: 16, 16: 32, 31: 32, 32: 64, 127: 64, 128: 128, 255: 128} {
		if got := hitcount.Bucket(count); got != want {
			t.Errorf("Bucket(%d) = %d, want %d", count, got, want)
		}
	}
}

// runs draws whole maps, as AFL has them, for the sparse code to be checked against.
var runs = rapid.SliceOf(rapid.SliceOfN(rapid.SampledFrom([]uint8{0, 0, 1, 2, 5, 6, 200}), testEdges, testEdges))

func sparse(counts []uint8) (hits []exec.Hit) {
	for edge, count := range counts {
		if count > 0 {
			hits = append(hits, exec.Hit{Edge: uint32(edge), Count: count})
		}
	}
	return hits
}

func TestMapAgreesWithADenseOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, follower, told := NewMap(testEdges), NewMap(testEdges), 0
		seen, last := make([]uint8, testEdges), make([]uint8, testEdges)
		for _, counts := range runs.Draw(t, "runs") {
			want := Known
			var novel, differ []uint32
			for edge, count := range counts {
				if hitcount.Bucket(count)&^seen[edge] != 0 {
					want, novel = max(want, NewCount), append(novel, uint32(edge))
				}
				if count > 0 && seen[edge] == 0 {
					want = NewEdge
				}
				if hitcount.Bucket(count) != hitcount.Bucket(last[edge]) {
					differ = append(differ, uint32(edge))
				}
				seen[edge] |= hitcount.Bucket(count)
			}
			hits := sparse(counts)
			if m.Judge(hits) != want || follower.Judge(hits) != want || !slices.Equal(m.Novel(hits), novel) ||
				!slices.Equal(m.Differences(hits, sparse(last)), differ) {
				t.Fatalf("wrong about %v after %v", counts, last)
			}
			m.Add(hits)
			follower.Add(m.Since(told))
			told, last = len(m.Since(0)), counts
		}
	})
}

func TestUnstableEdgesAreNeverNew(t *testing.T) {
	m := NewMap(testEdges)
	m.Add(sparse([]uint8{1, 1, 1, 1}))
	m.AddUnstable([]uint32{1, 1})
	other := sparse([]uint8{1, 200, 1, 1})
	if m.Judge(other) != Known || m.Steady(other) || m.Stability() != 0.75 || m.Differences(other, sparse([]uint8{1, 0, 1, 1})) != nil {
		t.Errorf("%+v", m)
	}
}

func TestFaultsAgreeWithAFLsRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type state struct {
			edge  int
			taken bool
		}
		var faults Faults
		seen := map[state]bool{}
		for _, counts := range runs.Draw(t, "runs") {
			before := len(seen)
			for edge, count := range counts {
				seen[state{edge, count > 0}] = true
			}
			if got, want := faults.IsNew(sparse(counts)), len(seen) > before; got != want {
				t.Fatalf("IsNew(%v) = %v", counts, got)
			}
			faults.Add(sparse(counts))
		}
	})
}

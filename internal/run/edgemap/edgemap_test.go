package edgemap

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/exec"
)

const size = 16 * Line

func collect(m *Map, counts map[int]byte) (r exec.Result, counters []byte) {
	counters = make([]byte, size)
	for edge, count := range counts {
		counters[edge] = count
	}
	m.Collect(counters, &r, true)
	return r, counters
}

func TestCollect(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.MapOf(rapid.IntRange(0, size-1), rapid.ByteMin(1)).Draw(t, "counts")
		var want []exec.Hit
		for _, edge := range slices.Sorted(maps.Keys(counts)) {
			want = append(want, exec.Hit{Edge: uint32(edge), Count: counts[edge]})
		}
		m := New(size)
		first, left := collect(m, counts)
		if !slices.Equal(first.Hits, want) || first.New != (len(want) > 0) || slices.Max(left) != 0 {
			t.Fatalf("got %+v, leaving %v", first, left)
		}
		m.Ignore(want)
		if again, _ := collect(m, counts); again.New || again.Path != first.Path {
			t.Fatalf("after Ignore: %+v", again)
		}
		for edge := range counts {
			left[edge] = 1
		}
		if got, want := skipZeroLines(left), skipZeroLinesPortable(left); got != want {
			t.Fatalf("the vector scan stops at %d, the portable one at %d", got, want)
		}
	})
}

func TestPathFollowsBuckets(t *testing.T) {
	paths := map[uint64]bool{}
	for edge := range size {
		for count := 1; count < 256; count++ {
			r, _ := collect(New(size), map[int]byte{edge: byte(count)})
			paths[r.Path] = true
		}
	}
	if len(paths) != 8*size {
		t.Errorf("%d paths for %d buckets", len(paths), 8*size)
	}
}

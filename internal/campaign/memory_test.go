package campaign

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/exec"
)

func TestLongSeedIsHeldOnlyAFewTimes(t *testing.T) {
	const size, few = longSeed, 8
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	seed := bytes.Repeat([]byte("0123456789abcdef"), size/16)
	for name, needed := range map[string]int{"that trimming shortens": 0, "that it cannot shorten": size} {
		var peak uint64
		runs := 0
		r := newRig(t, func(input []byte, res *exec.Result) {
			if hit(res, 0); len(input) >= needed {
				hit(res, 1)
			}
			if runs++; runs%8 == 0 {
				peak = max(peak, heap())
			}
		}).withSeeds(string(seed))
		r.MaxLen, r.MaxExecs = size, 600
		r.Target.StartLogger = func() (CompareLogger, error) { return wordLogger{100}, nil }
		before := heap()
		if r.mustRun(); peak > before+few*size {
			t.Errorf("a seed %s takes %d times its size", name, (peak-before)/size)
		}
	}
}

func TestRemnantKnowsWhatHasGone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed := make([]byte, 200)
		for i := range seed {
			seed[i] = byte(i)
		}
		r := remnant{data: slices.Clone(seed)}
		for n := 0; n < 10 && len(r.data) > 0; n++ {
			from := rapid.IntRange(0, len(r.data)-1).Draw(t, "from")
			r.cut(from, min(from+rapid.IntRange(1, 30).Draw(t, "length"), len(r.data)))
		}
		for _, c := range slices.Backward(r.gone) {
			seed = slices.Delete(seed, c.From, c.To)
		}
		if !bytes.Equal(seed, r.data) {
			t.Fatalf("%v is left after %v", r.data, r.gone)
		}
	})
}

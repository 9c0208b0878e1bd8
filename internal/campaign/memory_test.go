package campaign

import (
	"bytes"
	"runtime"
	"testing"

	"spotfuzz/exec"
)

func TestLongSeedIsHeldOnlyAFewTimes(t *testing.T) {
	const size, few = 4 << 20, 8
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
		r.withCompares(compareWord)
		before := heap()
		if r.mustRun(); peak > before+few*size {
			t.Errorf("a seed %s takes %d times its size", name, (peak-before)/size)
		}
	}
}

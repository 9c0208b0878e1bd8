package hotspot

import (
	"math"
	"testing"
)

func TestHeatIsTheShareOfCyclesInHotSpots(t *testing.T) {
	var h Heat
	for range 10 {
		h.Learn([]Edge{{0, 1, 10}, {1, 4, 40}, {2, 1, 50}})
	}
	for name, c := range map[string]struct {
		path []Edge
		want float64
	}{
		"typical":             {[]Edge{{0, 1, 10}, {1, 4, 40}, {2, 1, 50}}, 0},
		"a long loop":         {[]Edge{{0, 1, 10}, {1, 14, 140}, {2, 1, 50}}, 0.5},
		"the same, not timed": {[]Edge{{0, 1, 0}, {1, 14, 0}, {2, 1, 0}}, 0.5},
		"a rare slow edge":    {[]Edge{{0, 1, 1000}, {7, 1, 9000}}, 0.9},
		"a common slow edge":  {[]Edge{{0, 1, 9000}}, 0},
	} {
		if got := h.Of(c.path); math.Abs(got-c.want) > 1e-4 {
			t.Errorf("%s: heat %v, want %v", name, got, c.want)
		}
	}
}

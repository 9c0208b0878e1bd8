package triage

import "testing"

func TestCostsMustBeLargeAndSteepOnTheOriginal(t *testing.T) {
	for name, c := range map[string]struct {
		seconds []float64 // at 1, 1000, 2000, 4000... repeats
		capped  bool
		want    int // points in the cost
	}{
		"a square":              {seconds: []float64{0, 0.15, 0.6, 2.4}, want: 4},
		"a small square":        {seconds: []float64{0, 0.04, 0.16, 0.64}},
		"a line":                {seconds: []float64{0, 0.6, 1.2, 2.4}},
		"a line, to the cap":    {seconds: []float64{0, 1.5, 3, 5}, capped: true},
		"a square, to the cap":  {seconds: []float64{0, 0.5, 1.9, 5}, capped: true, want: 4},
		"a loop that is capped": {seconds: []float64{0, 0.15, 0.6, 1.3, 2.7}},
		"a slow start":          {seconds: []float64{1.5, 1.55, 1.7, 2.3}},
		"a full buffer":         {seconds: []float64{0, 0.2, 0.8, 1.5, 1.5}, want: 4},
	} {
		var points []Point
		for i, seconds := range c.seconds {
			points = append(points, Point{Seconds: seconds, repeats: max(500<<i*min(i, 1), 1)})
		}
		points[len(points)-1].Capped = c.capped
		got := 0
		if cost, _ := judgeCost(points); cost != nil {
			got = len(cost.Points)
		}
		if got != c.want {
			t.Errorf("%s gives a cost of %d points, want %d", name, got, c.want)
		}
	}
}

package stats

import (
	"math"
	"math/bits"
	"testing"

	"pgregory.net/rapid"
)

func near(a, b float64) bool { return math.Abs(a-b) < 5e-5 }

func TestPublishedExamples(t *testing.T) {
	for _, test := range []struct {
		source    string
		a, b      []float64
		u, p, a12 float64
	}{
		{"ages at diagnosis, Shier (2004), as worked in SciPy's manual",
			[]float64{19, 22, 16, 29, 24}, []float64{20, 11, 17, 12}, 17, 0.1111, 0.85},
		{"placental permeability, Hollander and Wolfe (1973), as worked in R's manual",
			[]float64{0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46},
			[]float64{1.15, 0.88, 0.90, 0.74, 1.21}, 35, 0.2544, 0.7},
		{"tortoises and hares, Wikipedia's Mann-Whitney U test",
			[]float64{12, 6, 5, 4, 3, 2}, []float64{11, 10, 9, 8, 7, 1}, 11, 0.3095, 11.0 / 36},
	} {
		got := Compare(test.a, test.b)
		if got.U != test.u || !near(got.P, test.p) || !near(got.A12, test.a12) {
			t.Errorf("%s: got %+v, want U %v, p %v, A12 %v", test.source, got, test.u, test.p, test.a12)
		}
	}
}

// pairsWon is U by its definition, for the values that mask puts in the first sample.
func pairsWon(values []float64, mask uint) (u float64) {
	for i, x := range values {
		for j, y := range values {
			if mask>>i&1 == 1 && mask>>j&1 == 0 && x >= y {
				u += min(1, 0.5+x-y)
			}
		}
	}
	return u
}

func TestTiesAgreeWithEveryPermutation(t *testing.T) {
	sample := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 4), func(i int) float64 { return float64(i) }), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		a, b := sample.Draw(t, "a"), sample.Draw(t, "b")
		got := Compare(a, b)
		values := append(a[:len(a):len(a)], b...)
		u := pairsWon(values, 1<<len(a)-1)
		var all, atMost, atLeast float64
		for mask := range uint(1) << len(values) {
			if bits.OnesCount(mask) != len(a) {
				continue
			}
			all++
			other := pairsWon(values, mask)
			if other <= u {
				atMost++
			}
			if other >= u {
				atLeast++
			}
		}
		if p := min(1, 2*atMost/all, 2*atLeast/all); got.U != u || !near(got.P, p) {
			t.Fatalf("got %+v, want U %v and p %v", got, u, p)
		}
	})
}

func TestTooFewTrials(t *testing.T) {
	if c := Compare([]float64{7, 8, 9}, []float64{1, 2, 3}); c.Enough || c.Significant() {
		t.Errorf("three trials each: %+v", c)
	}
	if c := Compare([]float64{6, 7, 8, 9}, []float64{1, 2, 3, 4}); !c.Enough || !c.Significant() {
		t.Errorf("four trials each: %+v", c)
	}
}

// The ranks and levels are those of the sign test's tables.
func TestMedianInterval(t *testing.T) {
	for n, want := range map[int]Summary{
		1:  {1, 1, 1, 0},
		5:  {3, 1, 5, 0.9375},
		6:  {3.5, 1, 6, 0.96875},
		10: {5.5, 2, 9, 0.97852},
		20: {10.5, 6, 15, 0.95861},
	} {
		var sample []float64
		for i := n; i > 0; i-- {
			sample = append(sample, float64(i))
		}
		got := Summarize(sample)
		if got.Median != want.Median || got.Low != want.Low || got.High != want.High || !near(got.Confidence, want.Confidence) {
			t.Errorf("%d values: got %+v, want %+v", n, got, want)
		}
	}
}

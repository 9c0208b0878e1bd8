// Package stats summarizes and compares the results of repeated trials without
// assuming a distribution for them.
package stats

import (
	"slices"

	"github.com/aclements/go-moremath/mathx"
	more "github.com/aclements/go-moremath/stats"
)

// Alpha is the p value below which a difference is called significant.
const Alpha = 0.05

// Summary is the median of a sample, and an interval around it.
type Summary struct {
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// Confidence is the chance that such an interval holds the true median. It
	// is 95% or more from six values on; with fewer, the interval is their range.
	Confidence float64 `json:"confidence"`
}

// Summarize describes a sample of at least one value.
func Summarize(sample []float64) Summary {
	x := slices.Sorted(slices.Values(sample))
	n := len(x)
	// The true median lies beyond the k-th value from either end only if fewer
	// than k values fall on that side of it.
	below := more.BinomialDist{N: n, P: 0.5}
	k := 1
	for 2*below.CDF(float64(k)) <= Alpha {
		k++
	}
	return Summary{
		Median:     (x[(n-1)/2] + x[n/2]) / 2,
		Low:        x[k-1],
		High:       x[n-k],
		Confidence: 1 - 2*below.CDF(float64(k-1)),
	}
}

// Comparison says how one sample differs from another.
type Comparison struct {
	// U is Mann and Whitney's: the pairs in which the first sample's value is
	// the larger, with a tie counting half.
	U float64 `json:"u"`
	// P is U's two-sided p value.
	P float64 `json:"p"`
	// A12 is Vargha and Delaney's effect size: U as a share of all pairs.
	A12 float64 `json:"a12"`
	// Enough is false if the samples are so small that no outcome at all would
	// bring P below Alpha.
	Enough bool `json:"enough_trials"`
}

// Significant reports whether the samples differ by more than chance explains.
func (c Comparison) Significant() bool { return c.P < Alpha }

// Compare tests two samples of at least one value each.
func Compare(a, b []float64) Comparison {
	pairs := float64(len(a) * len(b))
	c := Comparison{U: pairs / 2, P: 1, A12: 0.5, Enough: 2/mathx.Choose(len(a)+len(b), len(a)) < Alpha}
	// Ties make U's distribution lopsided, so each tail is taken by itself.
	less, err := more.MannWhitneyUTest(a, b, more.LocationLess)
	if err != nil {
		return c // all values are equal
	}
	greater, err := more.MannWhitneyUTest(b, a, more.LocationLess)
	if err != nil {
		return c
	}
	c.U, c.A12, c.P = less.U, less.U/pairs, min(1, 2*less.P, 2*greater.P)
	return c
}

// GeoMean returns the geometric mean of positive values.
func GeoMean(values []float64) float64 { return more.GeoMean(values) }

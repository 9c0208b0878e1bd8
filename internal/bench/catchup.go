package bench

import (
	"slices"

	"spotfuzz/internal/output/page"
)

// CatchUp has the median time that each of two contenders takes to reach the
// other's median final edges. It is nil for one that does not get there.
type CatchUp struct {
	Subject *float64 `json:"subject_reaches_this_seconds"`
	Row     *float64 `json:"this_reaches_subject_seconds"`
}

func newCatchUp(subject, row Row, seconds int) *CatchUp {
	if subject.Edges == nil || row.Edges == nil {
		return nil
	}
	return &CatchUp{subject.timeTo(row.Edges.Median, seconds), row.timeTo(subject.Edges.Median, seconds)}
}

func (row Row) timeTo(edges float64, seconds int) *float64 {
	var times []float64
	for _, trial := range row.Trials {
		step := slices.IndexFunc(trial.Edges, func(reached int) bool { return float64(reached) >= edges })
		if step >= 0 {
			times = append(times, float64(step*seconds)/curveSteps)
		}
	}
	return medianTime(times, len(row.Trials))
}

// String gives the subject's time, and then the row's.
func (c *CatchUp) String() string {
	if c == nil {
		return ""
	}
	text := func(seconds *float64) string {
		if seconds == nil {
			return "never"
		}
		return page.Number(*seconds) + " s"
	}
	return text(c.Subject) + " / " + text(c.Row)
}

package report

import (
	"spotfuzz/internal/output/page"
	"spotfuzz/internal/triage"
)

// CostChart plots a cost against the input's size.
func CostChart(c triage.Cost) page.Chart {
	label, unit := "seconds", 1.0
	if c.Kind == triage.MemoryCost {
		label, unit = "MiB", 1<<20
	}
	var points []page.Point
	for _, p := range c.Points {
		points = append(points, page.Point{X: float64(p.Size), Y: p.Of(c.Kind) / unit})
	}
	return page.Chart{XLabel: "bytes of input", YLabel: label, Series: []page.Series{{Points: points}, {Points: points, Dots: true}}}
}

// CostChart is the same, for the template.
func (*view) CostChart(c triage.Cost) page.Chart { return CostChart(c) }

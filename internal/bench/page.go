package bench

import (
	_ "embed"
	"fmt"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/bench/stats"
	"spotfuzz/internal/output/page"
)

//go:embed page.html
var pageTemplate string

// EdgesChart plots each contender's median edges over time, with the interval.
func (t TargetResult) EdgesChart(seconds int) page.Chart {
	var all []page.Series
	for _, row := range t.Rows {
		if row.Edges == nil {
			continue
		}
		series := page.Series{Color: row.Series}
		for step := range curveSteps + 1 {
			var values []float64
			for _, trial := range row.Trials {
				values = append(values, float64(trial.Edges[step]))
			}
			s, x := stats.Summarize(values), float64(seconds*step)/curveSteps
			series.Points = append(series.Points, page.Point{X: x, Y: s.Median})
			series.Low = append(series.Low, page.Point{X: x, Y: s.Low})
			series.High = append(series.High, page.Point{X: x, Y: s.High})
		}
		all = append(all, series)
	}
	return page.OverTime("edges", all...)
}

// SpeedChart plots a dot for each trial.
func (t TargetResult) SpeedChart() page.Chart {
	chart := page.Chart{XLabel: "runs a second"}
	for i, row := range t.Rows {
		series := page.Series{Color: row.Series, Dots: true}
		for _, trial := range row.Trials {
			series.Points = append(series.Points, page.Point{X: trial.rate(), Y: float64(i)})
		}
		chart.Rows = append(chart.Rows, fmt.Sprintf("%.32s", safetext.Terminal(row.Contender)))
		chart.Series = append(chart.Series, series)
	}
	return chart
}

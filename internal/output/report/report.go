// Package report shows a campaign as one HTML page.
package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"spotfuzz/hotspot"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/output/blockers"
	"spotfuzz/internal/output/heat"
	"spotfuzz/internal/output/page"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/fleet"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/triage"
)

//go:embed report.html
var pageTemplate string

const maxHotEdges = 12

// Campaign is what a report shows.
type Campaign struct {
	Command  []string
	Instance workspace.Instance
	History  *corpus.History
	// TargetDir holds the tables that name History's edges. It is empty if there are none.
	TargetDir string
	// Uncovered names the libraries that run without probes.
	Uncovered     []string
	Bugs, Ignored []triage.Bug
	Costs         []triage.Cost
	Hangs         []triage.Hang
	// Blockers is nil where edges have no addresses.
	Blockers *blockers.Report
	// Savings is nil if the campaign took no shortcuts.
	Savings *heat.Savings
	// Fleet is nil for a campaign that does not sync.
	Fleet *fleet.View
}

// view is the data of the page's template.
type view struct {
	Campaign
	Name, CommandLine     string
	Date                  time.Time
	Stats                 workspace.Stats
	RunTime               time.Duration
	Speed                 float64
	Edges, Rate           page.Chart
	HitRatios, TimeRatios *ratios
	Profiled              int
	Energy                energy
	Timed                 bool // whether edges have cycles, and not only counts
	Hot                   []hotEdge
	Coverage              *coverage
}

// Write writes the page of a campaign.
func Write(path string, c Campaign) error {
	stats, err := c.Instance.Stats()
	if err != nil {
		return err
	}
	points, err := c.Instance.Plot()
	if err != nil {
		return err
	}
	h, edges := c.History, c.History.Model.Edges()
	v := &view{
		Campaign: c, Name: filepath.Base(c.Command[0]), CommandLine: safetext.Shell(c.Command...), Date: time.Now(),
		Stats: stats, RunTime: time.Duration(stats.Number("run_time")) * time.Second, Speed: stats.Number("execs_per_sec"),
		Edges:      timeline(points, "edges", 0, func(p workspace.Point) float64 { return float64(p.Edges) }),
		Rate:       timeline(points, "runs a second", seedColor, func(p workspace.Point) float64 { return p.ExecsPerSec }),
		HitRatios:  ratiosOf(h, "% of edges taken unusually often", func(r hotspot.Ratios) float64 { return r.PE }),
		TimeRatios: ratiosOf(h, "% of edges that are slow", func(r hotspot.Ratios) float64 { return r.PT }),
		Energy:     energyOf(h),
		Timed:      slices.ContainsFunc(edges, func(e hotspot.EdgeStats) bool { return e.Cycles > 0 }),
	}
	if v.HitRatios != nil {
		v.Profiled = len(v.HitRatios.Chart.Series[0].Points)
	}
	var code *program
	if c.TargetDir != "" && len(edges) > 0 {
		if code, err = openProgram(c.TargetDir); err != nil {
			return err
		}
		edges = slices.DeleteFunc(edges, func(e hotspot.EdgeStats) bool { return !code.has(e.ID) })
		v.Coverage = code.coverage(edges)
	}
	v.Hot = hottest(edges, v.Timed, code)
	return page.Write(path, pageTemplate, v)
}

// LargestSavings returns as many as the page lists.
func (v *view) LargestSavings() []heat.Saving {
	return v.Savings.Edges[:min(len(v.Savings.Edges), maxHotEdges)]
}

// FirstSeen returns how far into the campaign a bug was first saved.
func (*view) FirstSeen(bug triage.Bug) time.Duration {
	entry, _ := workspace.ParseName(filepath.Base(bug.Files[0]))
	return entry.Time.Round(100 * time.Millisecond)
}

func timeline(points []workspace.Point, label string, color int, value func(workspace.Point) float64) page.Chart {
	series := page.Series{Color: color}
	for _, p := range points {
		series.Points = append(series.Points, page.Point{X: p.Time.Seconds(), Y: value(p)})
	}
	// Times are whole seconds, so a very short campaign would have no line.
	if n := len(points); n > 0 && points[0].Time == points[n-1].Time {
		last := series.Points[n-1]
		series.Points = []page.Point{{Y: last.Y}, {X: max(last.X, 1), Y: last.Y}}
	}
	return page.OverTime(label, series)
}

type hotEdge struct {
	hotspot.EdgeStats
	Share           float64
	PerSeed         float64 // traversals
	Function, Place string
	Listing         string
}

// hottest ranks edges by their cycles over the whole queue or, if those were
// not measured, by their traversals. Code may be nil.
func hottest(edges []hotspot.EdgeStats, timed bool, code *program) (hot []hotEdge) {
	cost := func(e hotspot.EdgeStats) uint64 {
		if timed {
			return e.Cycles
		}
		return e.Count
	}
	var total uint64
	for _, e := range edges {
		total += cost(e)
	}
	for _, e := range top(edges, maxHotEdges, cost) {
		row := hotEdge{EdgeStats: e, Share: share(cost(e), total), PerSeed: share(e.Count, uint64(e.Seeds)), Function: fmt.Sprintf("edge %d", e.ID)}
		if code != nil {
			edge, _ := code.names.Lookup(e.ID)
			row.Function, row.Listing = edge.To.FunctionName(), code.listing(e.ID)
			row.Place = fmt.Sprintf("%s+%#x", edge.To.Module, edge.To.Addr)
		}
		hot = append(hot, row)
	}
	return hot
}

// top sorts items by falling value, and returns the first n.
func top[T any, V cmp.Ordered](items []T, n int, value func(T) V) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(value(b), value(a)) })
	return items[:min(n, len(items))]
}

func share[T ~int | ~int64 | ~uint64](part, whole T) float64 {
	return float64(part) / float64(max(whole, 1))
}

// Listing is the view with other bugs in place of its own, for their table.
func (v *view) Listing(bugs []triage.Bug) *view {
	listing := *v
	listing.Bugs = bugs
	return &listing
}

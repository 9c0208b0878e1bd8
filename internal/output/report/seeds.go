package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"spotfuzz/hotspot"
	"spotfuzz/internal/output/page"
	"spotfuzz/internal/store/corpus"
)

const maxSeeds = 10

// The colors of a ratio chart, as in the paper's Figure 6.
const seedColor, averageColor = 1, 4

// ratios is one ratio of every profiled seed, against the average.
type ratios struct {
	Average float64 // percent
	Chart   page.Chart
}

func ratiosOf(h *corpus.History, label string, ratio func(hotspot.Ratios) float64) *ratios {
	seeds := page.Series{Color: seedColor, Dots: true}
	sum := 0.0
	for _, s := range h.Seeds {
		if s.Model >= 0 {
			value := 100 * ratio(h.Model.Ratios(s.Model))
			sum += value
			seeds.Points = append(seeds.Points, page.Point{X: float64(s.ID), Y: value})
		}
	}
	if len(seeds.Points) == 0 {
		return nil
	}
	average, last := sum/float64(len(seeds.Points)), seeds.Points[len(seeds.Points)-1].X
	line := page.Series{Color: averageColor, Points: []page.Point{{Y: average}, {X: max(last, 1), Y: average}}}
	return &ratios{average, page.Chart{XLabel: "seed", YLabel: label, Series: []page.Series{seeds, line}}}
}

// spending is what went into some seeds, and what came of it.
type spending struct {
	Name         string
	Seeds, Finds int
	Runs         int
	Spent        time.Duration
	// TimeShare is their part of the time spent on all seeds.
	TimeShare float64
	// These are set for a single seed.
	Size       int
	Multiplier float64
}

func (s *spending) add(other spending) {
	s.Seeds, s.Finds, s.Runs, s.Spent = s.Seeds+other.Seeds, s.Finds+other.Finds, s.Runs+other.Runs, s.Spent+other.Spent
	s.TimeShare += other.TimeShare
}

// stage is a way of making inputs, and its part of the queue.
type stage struct {
	Name string
	Kept tally
}

type energy struct {
	Bands  []spending // by the model's multiplier
	Seeds  []spending // that took the most time
	Stages []stage
}

func energyOf(h *corpus.History) energy {
	e := energy{Bands: []spending{
		{Name: "cool: above ×2"}, {Name: "×1 to ×2"}, {Name: "×0.7 to ×1"}, {Name: "hot: below ×0.7"}, {Name: "not profiled"},
	}}
	finds, stages := map[int]int{}, map[string]int{}
	var total time.Duration
	for _, s := range h.Seeds {
		finds[s.Parent]++
		stages[stageOf(s)]++
		total += s.Spent
	}
	for _, s := range h.Seeds {
		one := spending{Name: s.Name, Seeds: 1, Finds: finds[s.ID], Runs: int(s.Runs), Spent: s.Spent, TimeShare: share(s.Spent, total), Size: s.Size}
		if s.Model >= 0 {
			one.Multiplier = h.Multiplier(s)
		}
		band := slices.IndexFunc([]float64{2, 1, 0.7, 0, -1}, func(above float64) bool { return one.Multiplier > above })
		e.Bands[band].add(one)
		if s.Runs > 0 {
			e.Seeds = append(e.Seeds, one)
		}
	}
	e.Bands = slices.DeleteFunc(e.Bands, func(band spending) bool { return band.Seeds == 0 })
	e.Seeds = top(e.Seeds, maxSeeds, func(s spending) time.Duration { return s.Spent })
	for _, name := range slices.Sorted(maps.Keys(stages)) {
		e.Stages = append(e.Stages, stage{name, tally{stages[name], len(h.Seeds)}})
	}
	e.Stages = top(e.Stages, maxSeeds, func(s stage) int { return s.Kept.Reached })
	return e
}

func stageOf(s corpus.Seed) string {
	if s.Peer != "" {
		return "imported"
	}
	return cmp.Or(s.Op, "first seeds")
}

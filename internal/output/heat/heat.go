// Package heat presents the hot-spot model of a campaign: as tables, JSON and a pprof profile.
package heat

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/places"
)

// Report is the model over a whole queue.
type Report struct {
	// Threshold is the cycles per traversal above which an edge is a time hot-spot.
	Threshold float64 `json:"threshold"`
	Seeds     []Seed  `json:"seeds"` // in queue order
	Edges     []Edge  `json:"edges"` // slowest traversal first
	// Savings is nil if the campaign took no shortcuts.
	Savings *Savings `json:"savings,omitempty"`
}

// Seed is the paper's view of one queue entry.
type Seed struct {
	File       string  `json:"file"`
	Edges      int     `json:"edges"`
	PE         float64 `json:"pe"`
	PT         float64 `json:"pt"`
	Multiplier float64 `json:"multiplier"`
	Runs       uint64  `json:"runs"`
}

// Edge is one edge over all seeds. Its cycles are those of the block that it leads to.
type Edge struct {
	ID       uint32 `json:"id"`
	Module   string `json:"module,omitempty"`
	From     string `json:"from,omitempty"`
	Address  string `json:"address,omitempty"`
	Function string `json:"function,omitempty"`

	Seeds        int     `json:"seeds"`
	MeanHits     float64 `json:"mean_hits"`
	Count        uint64  `json:"count"`
	Cycles       uint64  `json:"cycles"`
	PerTraversal float64 `json:"cycles_per_traversal"`
	TimeHot      bool    `json:"time_hot"`

	to symbols.Place
}

// New describes the seeds of history that have been profiled. Names may be nil.
func New(history *corpus.History, names *places.Edges) Report {
	model := history.Model
	model.Refresh()
	r := Report{Threshold: model.Threshold(), Seeds: []Seed{}, Edges: []Edge{}}
	for _, s := range history.Seeds {
		if s.Model >= 0 {
			ratios := model.Ratios(s.Model)
			r.Seeds = append(r.Seeds, Seed{s.Path, ratios.Edges, ratios.PE, ratios.PT, history.Multiplier(s), s.Runs})
		}
	}
	for _, e := range model.Edges() {
		edge := Edge{ID: e.ID, Seeds: e.Seeds, MeanHits: e.MeanHits, Count: e.Count, Cycles: e.Cycles, PerTraversal: e.Time, TimeHot: e.TimeHot}
		if named, ok := names.Lookup(e.ID); ok {
			edge.to, edge.Module, edge.Function = named.To, named.To.Module, named.To.Function
			edge.Address = fmt.Sprintf("%#x", named.To.Addr)
			if named.From.Module != "" {
				edge.From = fmt.Sprintf("%#x", named.From.Addr)
			}
		}
		r.Edges = append(r.Edges, edge)
	}
	slices.SortStableFunc(r.Edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(b.PerTraversal, a.PerTraversal), cmp.Compare(b.Count, a.Count))
	})
	return r
}

func (e Edge) place() string {
	if e.Module == "" {
		return "-"
	}
	return safetext.Terminal(e.to.String())
}

// WriteText prints the top edges by each measure, and then every seed.
func (r Report) WriteText(out io.Writer, top int) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	printf := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format, args...) } // Flush has the error
	var total uint64
	for _, e := range r.Edges {
		total += e.Cycles
	}
	list := func(title string, edges []Edge) {
		printf("%s\nedge\tcycles each\ttraversals\tshare\tseeds\t  leads to\n", title)
		for _, e := range edges[:min(len(edges), top)] {
			printf("%d\t%.0f\t%d\t%.1f%%\t%d\t  %s\n", e.ID, e.PerTraversal, e.Count, 100*float64(e.Cycles)/float64(max(total, 1)), e.Seeds, e.place())
		}
		printf("\n")
	}
	if total == 0 {
		list("Most traversed edges (this executor cannot time them)", r.Edges)
	} else {
		list(fmt.Sprintf("Slowest edges (hot above %.0f cycles each)", r.Threshold), r.Edges)
		list("Edges that take the most time", slices.SortedStableFunc(slices.Values(r.Edges), func(a, b Edge) int { return cmp.Compare(b.Cycles, a.Cycles) }))
	}
	if s := r.Savings; s != nil && len(s.Edges) > 0 {
		printf("Shortcuts save %.0f%% of the cycles of %d seeds\nedge\tshare\tfull path\tshortcut\t  leads to\n", 100*s.Share, s.Seeds)
		for _, e := range s.Edges[:min(len(s.Edges), top)] {
			printf("%d\t%.1f%%\t%d\t%d\t  %s\n", e.ID, 100*e.Share, e.Full, e.Short, safetext.Terminal(e.Place))
		}
		printf("\n")
	}
	printf("Seeds\nedges\tpe\tpt\tmultiplier\truns\t  file\n")
	for _, s := range r.Seeds {
		printf("%d\t%.4f\t%.4f\t%.2f\t%d\t  %s\n", s.Edges, s.PE, s.PT, s.Multiplier, s.Runs, safetext.Terminal(filepath.Base(s.File)))
	}
	return table.Flush()
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spotfuzz/hotspot"
	"spotfuzz/internal/target"
)

// These keep the page to a size that a browser opens at once.
const (
	maxFunctions = 500
	maxBranches  = 25 // of one function
	maxUnreached = 20
	// shownFunctions are listed outright, and the rest behind a click.
	shownFunctions = 20
)

// tally is how much of some code was reached.
type tally struct{ Reached, Total int }

func (t *tally) count(reached bool) {
	t.Total++
	if reached {
		t.Reached++
	}
}

// Share is the part reached, from 0 to 1.
func (t tally) Share() float64 { return share(t.Reached, t.Total) }

type moduleCoverage struct {
	Name              string
	Functions, Blocks tally
	// EdgeShare and TimeShare are its parts of all edges reached, and of all cycles spent in them.
	EdgeShare, TimeShare float64
}

type functionCoverage struct {
	Name, Module string
	Blocks       tally
	// Untaken counts the ways out of reached blocks that no input took.
	Untaken  int
	Branches string // the first of them, as a listing

	module  *module
	edge    uint32   // the id of one that leads into the function, to name it by
	untaken []uint32 // indexes of edges in the module
}

type coverage struct {
	Modules []moduleCoverage
	// Functions and then More hold those that were entered, most untaken branches first.
	Functions, More []functionCoverage
	Entered         int
	// Unreached holds the largest that were never entered.
	Unreached []functionCoverage
}

func (p *program) coverage(edges []hotspot.EdgeStats) *coverage {
	taken := make([]bool, p.manifest.MapSize())
	for _, e := range edges {
		taken[e.ID] = true
	}
	edgeShares := p.shares(edges, func(hotspot.EdgeStats) uint64 { return 1 })
	timeShares := p.shares(edges, func(e hotspot.EdgeStats) uint64 { return e.Cycles })
	c := new(coverage)
	var entered []functionCoverage
	for i := range p.modules {
		total, functions := p.modules[i].coverage(taken[p.modules[i].FirstEdge:])
		total.EdgeShare, total.TimeShare = edgeShares[i], timeShares[i]
		c.Modules = append(c.Modules, total)
		for _, f := range functions {
			if f.Blocks.Reached > 0 {
				entered = append(entered, f)
			} else if f.module != nil {
				c.Unreached = append(c.Unreached, f)
			}
		}
	}
	c.Entered = len(entered)
	entered = top(entered, maxFunctions, func(f functionCoverage) int { return f.Untaken })
	c.Unreached = top(c.Unreached, maxUnreached, func(f functionCoverage) int { return f.Blocks.Total })
	p.describe(entered)
	p.describe(c.Unreached)
	shown := min(len(entered), shownFunctions)
	c.Functions, c.More = entered[:shown], entered[shown:]
	return c
}

// shares divides the edges' total weight among the modules.
func (p *program) shares(edges []hotspot.EdgeStats, weight func(hotspot.EdgeStats) uint64) []float64 {
	shares, total := make([]float64, len(p.modules)), 0.0
	for _, e := range edges {
		module, _ := p.manifest.ModuleOf(e.ID)
		shares[module] += float64(weight(e))
		total += float64(weight(e))
	}
	for i := range shares {
		shares[i] /= max(total, 1)
	}
	return shares
}

func (m *module) coverage(taken []bool) (moduleCoverage, []functionCoverage) {
	total := moduleCoverage{Name: m.Name}
	reached := make([]bool, len(m.table.Blocks))
	for i, e := range m.table.Edges {
		reached[e.To] = reached[e.To] || taken[i]
	}
	functions := make([]functionCoverage, len(m.table.Functions))
	for i, b := range m.table.Blocks {
		total.Blocks.count(reached[i])
		functions[b.Function].Blocks.count(reached[i])
	}
	for i, e := range m.table.Edges {
		to := &functions[m.table.Blocks[e.To].Function]
		to.module, to.edge = m, m.FirstEdge+uint32(i)
		if e.IsBranch() && !taken[i] && reached[e.From] {
			from := &functions[m.table.Blocks[e.From].Function]
			from.untaken = append(from.untaken, uint32(i))
			from.Untaken++
		}
	}
	for _, f := range functions {
		total.Functions.count(f.Blocks.Reached > 0)
	}
	return total, functions
}

// describe adds the names and listings, which are too dear to make for every function.
func (p *program) describe(functions []functionCoverage) {
	for i := range functions {
		f := &functions[i]
		edge, _ := p.names.Lookup(f.edge)
		f.Name, f.Module = edge.To.FunctionName(), edge.To.Module
		table := f.module.table
		slices.SortFunc(f.untaken, func(a, b uint32) int { return cmp.Compare(table.Edges[a].From, table.Edges[b].From) })
		var parts []string
		for _, index := range f.untaken[:min(len(f.untaken), maxBranches)] {
			e := table.Edges[index]
			never := "never jumps"
			if e.Kind == target.NotTaken {
				never = "never falls through"
			}
			verdict := fmt.Sprintf("    ← %s to %#x", never, table.Blocks[e.To].Addr)
			parts = append(parts, strings.Join(f.module.lastLines(e.From), "\n")+verdict)
		}
		if more := len(f.untaken) - len(parts); more > 0 {
			parts = append(parts, fmt.Sprintf("and %d more", more))
		}
		f.Branches = strings.Join(parts, "\n\n")
	}
}

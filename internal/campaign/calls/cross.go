package calls

import (
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// Crossing is a list that is to be tried with the queue's data.
type Crossing struct {
	plan plan
	// IsBest is set for one of the library's Lists.
	IsBest bool
	// Done counts the data that it has had.
	Done int
}

// Crossings has the best lists, those that the Grower has been told of, and its walks.
func (g *Grower) Crossings() []*Crossing {
	g.start()
	return g.crossings
}

// Note takes the list of an entry that has reached a new edge.
func (g *Grower) Note(in input.Input) {
	if g.start(); !g.crossed[calllist.TextOf(in)] {
		p, _ := g.planOf(in)
		g.cross(p, false)
	}
}

func (g *Grower) cross(p plan, isBest bool) {
	if text := g.listOf(p).String(); len(p) > 0 && !g.crossed[text] {
		g.crossed[text], g.crossings = true, append(g.crossings, &Crossing{plan: p, IsBest: isBest})
	}
}

// Blank returns an input with no data, and with a crossing's calls but for those that have turned out to be misused.
func (g *Grower) Blank(c *Crossing) input.Input {
	return g.input(g.fewer(c.plan, func(f *function, _, _ plan) bool { return f.isMisused.Load() }), nil)
}

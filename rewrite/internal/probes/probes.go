// Package probes numbers the edges of a graph, and chooses which of them the
// fast build counts.
//
// An edge goes without a probe only if its count is a sum of probed edges'
// counts. A spanning tree would drop more, but its counts are differences, and
// a new edge could then hide behind counters that had all been seen before.
package probes

import (
	"spotfuzz/internal/target"
	"spotfuzz/rewrite/internal/cfg"
)

// NoEdge stands for a transfer that has no id, because it leaves the moved code.
const NoEdge = ^uint32(0)

// Plan is the edges of one module.
type Plan struct {
	Edges []target.Edge
	// Probed is how many edges, from the first on, the fast build counts.
	Probed uint32
	// Cells is how many of those are no edges, but count the values in Reads, which is by address.
	Cells uint32
	Reads map[uint64]Cells
	// Blocks has the ids of each block's edges.
	Blocks []BlockEdges
}

// BlockEdges is the edge by which a block is entered from an unknown place,
// and those by which it is left.
type BlockEdges struct{ Entry, Taken, Next uint32 }

// Place makes the plan for a graph.
func Place(g *cfg.Graph) *Plan {
	p := &Plan{Blocks: make([]BlockEdges, len(g.Blocks))}
	incoming := make([]uint32, len(g.Blocks))
	switches := make([]bool, len(g.Blocks))
	total := 0
	for i := range p.Blocks {
		p.Blocks[i] = BlockEdges{NoEdge, NoEdge, NoEdge}
	}
	p.each(g, func(e target.Edge, _ *uint32) {
		incoming[e.To]++
		total++
		if e.Kind == target.Case {
			switches[e.From] = true
		}
	})
	probed := func(e target.Edge) bool {
		if e.Kind == target.Jump || e.Kind == target.Call || e.Kind == target.Return {
			return false // the sum of the edges into its block
		}
		to := &g.Blocks[e.To]
		forks := switches[e.To] || to.Flow.Conditional() && to.Taken != cfg.None && to.Next != cfg.None
		return incoming[e.To] > 1 || !forks // else the sum of the edges out of its destination
	}
	p.Edges = make([]target.Edge, 0, total)
	p.placeCells(g)
	for _, wanted := range []bool{true, false} {
		p.Probed = uint32(len(p.Edges))
		p.each(g, func(e target.Edge, id *uint32) {
			if probed(e) == wanted {
				*id = uint32(len(p.Edges))
				p.Edges = append(p.Edges, e)
			}
		})
	}
	return p
}

// each visits every edge in address order, with the place for its id.
func (p *Plan) each(g *cfg.Graph, visit func(target.Edge, *uint32)) {
	for i := range g.Blocks {
		b, ids, from := &g.Blocks[i], &p.Blocks[i], uint32(i)
		if b.Switch != cfg.None {
			visit(target.Edge{From: uint32(b.Switch), To: from, Kind: target.Case}, &ids.Entry)
		} else if b.Entered {
			visit(target.Edge{From: target.Outside, To: from, Kind: target.Entry}, &ids.Entry)
		}
		taken, next := target.Jump, target.Jump
		if b.Flow.Conditional() {
			taken, next = target.Taken, target.NotTaken
		} else if b.Flow.Calls() {
			taken, next = target.Call, target.Return
		}
		if b.Taken != cfg.None {
			visit(target.Edge{From: from, To: uint32(b.Taken), Kind: taken}, &ids.Taken)
		}
		if b.Next != cfg.None {
			visit(target.Edge{From: from, To: uint32(b.Next), Kind: next}, &ids.Next)
		}
	}
}

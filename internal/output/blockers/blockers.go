// Package blockers finds the branches that many inputs reach and none has passed.
package blockers

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target"
)

// maxBehind is where counting the code behind a branch stops, which keeps a large program's list quick.
const maxBehind = 10_000

// Blocker is a branch, or a switch, with a way out that no input has taken.
type Blocker struct {
	Module   string `json:"module"`
	Function string `json:"function"`
	// Block ends in the branch, and Target is where it never goes. Both can be given to --target.
	Block  string `json:"block"`
	Target string `json:"target"`
	// Inputs is how many of the queue's reach it.
	Inputs int `json:"inputs"`
	// Behind is how many blocks that no input has reached can follow it.
	Behind int `json:"blocks_behind"`
	// Compared holds some pairs of values on which it has been decided.
	Compared []string `json:"compared"`

	module int
	// deciders are the blocks in which to look for its comparison, the likeliest first.
	deciders []decider
}

// Report lists the blockers, the one with the most code behind it first.
type Report struct {
	// Inputs is how many were profiled.
	Inputs   int        `json:"inputs"`
	Total    int        `json:"total"`
	Blockers []*Blocker `json:"blockers"`

	manifest *target.Manifest
}

// Find lists at most limit blockers. Taken has, for each edge id, how many of the inputs take it.
func Find(manifest *target.Manifest, taken map[uint32]int, inputs, limit int) (*Report, error) {
	r := &Report{Inputs: inputs, Blockers: []*Blocker{}, manifest: manifest}
	for i, m := range manifest.Modules {
		table, err := manifest.Table(i)
		if err != nil {
			return nil, err
		}
		g := newGraph(table, func(edge int) int { return taken[m.FirstEdge+uint32(edge)] })
		for block := range table.Blocks {
			// A branch counts if 1% of the queue reaches it. That is many runs, since each entry stands for a path.
			if b := g.blockerAt(uint32(block), m.Name); b != nil && 100*b.Inputs >= inputs {
				b.module, r.Blockers = i, append(r.Blockers, b)
			}
		}
	}
	slices.SortStableFunc(r.Blockers, func(a, b *Blocker) int { return cmp.Or(b.Behind-a.Behind, b.Inputs-a.Inputs) })
	r.Total, r.Blockers = len(r.Blockers), r.Blockers[:min(len(r.Blockers), limit)]
	return r, nil
}

// graph is one module's blocks, with what the inputs did there.
type graph struct {
	*target.Table
	taken   func(edge int) int
	in, out [][]int // edges, by block
	inputs  []int   // at least how many reach each block
	seenBy  []uint32
}

func newGraph(table *target.Table, taken func(edge int) int) *graph {
	n := len(table.Blocks)
	g := &graph{table, taken, make([][]int, n), make([][]int, n), make([]int, n), make([]uint32, n)}
	for i, e := range table.Edges {
		if !e.IsTransfer() {
			continue
		}
		g.in[e.To], g.inputs[e.To] = append(g.in[e.To], i), max(g.inputs[e.To], taken(i))
		if e.From != target.Outside {
			g.out[e.From], g.inputs[e.From] = append(g.out[e.From], i), max(g.inputs[e.From], taken(i))
		}
	}
	return g
}

func (g *graph) blockerAt(block uint32, module string) *Blocker {
	var closed []uint32
	for _, i := range g.out[block] {
		if e := g.Edges[i]; g.inputs[block] > 0 && e.IsBranch() && g.inputs[e.To] == 0 {
			closed = append(closed, e.To)
		}
	}
	if closed == nil {
		return nil
	}
	function := g.Functions[g.Blocks[block].Function]
	place := func(b uint32) string { return fmt.Sprintf("%s+%#x", module, g.Blocks[b].Addr) }
	return &Blocker{
		Module: module, Function: symbols.Place{Function: symbols.Readable(function.Name), Start: function.Addr}.FunctionName(),
		Block: place(block), Target: place(closed[0]), Inputs: g.inputs[block], Behind: g.behind(block, closed),
		Compared: []string{}, deciders: g.deciders(block),
	}
}

// behind counts the blocks that can be reached from work without passing one that an input has.
func (g *graph) behind(blocker uint32, work []uint32) (count int) {
	for len(work) > 0 && count < maxBehind {
		block := work[len(work)-1]
		work = work[:len(work)-1]
		if g.inputs[block] > 0 || g.seenBy[block] == blocker+1 {
			continue
		}
		g.seenBy[block], count = blocker+1, count+1
		for _, i := range g.out[block] {
			work = append(work, g.Edges[i].To)
		}
	}
	return count
}

// WriteText prints the list for a person.
func (r *Report) WriteText(w io.Writer) error {
	text := fmt.Sprintf("%s reached by many and passed by none, in a queue of %d.\n", english.Plural(r.Total, "branch", "branches"), r.Inputs)
	for _, b := range r.Blockers {
		text += fmt.Sprintf("\n%s in %s never goes to %s\n  behind it  %s\n  reached by %s\n",
			b.Block, b.Function, b.Target, english.Plural(b.Behind, "block", ""), english.Plural(b.Inputs, "input", ""))
		for _, pair := range b.Compared {
			text += "  compares   " + pair + "\n"
		}
	}
	_, err := io.WriteString(w, safetext.Lines(text))
	return err
}

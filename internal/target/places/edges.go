// Package places goes between what a rewritten target counts, edge ids and blocks, and what users call them.
package places

import (
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target"
)

// Edge is what an edge id stands for. An entry edge has a zero From.
type Edge struct {
	From, To symbols.Place
	Kind     target.EdgeKind
}

// Edges names the edges of a rewritten target. One goroutine uses it at a time.
type Edges struct {
	manifest *target.Manifest
	tables   []*target.Table
}

// OpenEdges reads the tables in a target folder.
func OpenEdges(dir string) (*Edges, error) {
	manifest, err := target.Open(dir)
	if err != nil {
		return nil, err
	}
	e := &Edges{manifest: manifest}
	for module := range manifest.Modules {
		table, err := manifest.Table(module)
		if err != nil {
			return nil, err
		}
		e.tables = append(e.tables, table)
	}
	return e, nil
}

// Lookup names an edge. A nil Edges knows none, which suits executors whose ids are hashes.
func (e *Edges) Lookup(id uint32) (Edge, bool) {
	if e == nil {
		return Edge{}, false
	}
	module, index := e.manifest.ModuleOf(id)
	if int(index) >= len(e.tables[module].Edges) {
		return Edge{}, false
	}
	edge := e.tables[module].Edges[index]
	named := Edge{To: e.block(module, edge.To), Kind: edge.Kind}
	if edge.From != target.Outside {
		named.From = e.block(module, edge.From)
	}
	return named, true
}

func (e *Edges) block(module int, index uint32) symbols.Place {
	table := e.tables[module]
	block := table.Blocks[index]
	function := table.Functions[block.Function]
	return symbols.Place{Module: e.manifest.Modules[module].Name, Addr: block.Addr, Function: symbols.Readable(function.Name), Start: function.Addr}
}

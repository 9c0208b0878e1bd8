// Package symbols names edges and addresses of the original program.
package symbols

import (
	"fmt"

	"github.com/ianlancetaylor/demangle"

	"spotfuzz/internal/target"
)

// Place is an address in a module's own ELF addresses, as a disassembler shows it.
type Place struct {
	Module string
	Addr   uint64
	// Function is demangled, and empty where the file has no name for it.
	Function string
	// Start is the function's address, or 0 if that is not known.
	Start uint64
}

// String gives "libz.so.1+0x4f20 inflate+0x90", or less where less is known.
func (p Place) String() string {
	s := fmt.Sprintf("%#x", p.Addr)
	if p.Module != "" {
		s = p.Module + "+" + s
	}
	if p.Function != "" {
		s += fmt.Sprintf(" %s+%#x", p.Function, p.Addr-p.Start)
	}
	return s
}

// FunctionName is Function, or a name made from its address as IDA makes them.
func (p Place) FunctionName() string {
	if p.Function == "" {
		return fmt.Sprintf("sub_%x", p.Start)
	}
	return p.Function
}

// maxNameBits bounds a demangled name at 4 KiB: a short symbol can expand exponentially.
const maxNameBits = 12

func readable(name string) string {
	return demangle.Filter(name, demangle.NoParams, demangle.MaxLength(maxNameBits))
}

// Edge is what an edge id stands for. An entry edge has a zero From.
type Edge struct {
	From, To Place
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

func (e *Edges) block(module int, index uint32) Place {
	table := e.tables[module]
	block := table.Blocks[index]
	function := table.Functions[block.Function]
	return Place{e.manifest.Modules[module].Name, block.Addr, readable(function.Name), function.Addr}
}

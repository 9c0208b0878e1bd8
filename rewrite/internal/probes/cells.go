package probes

import (
	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/target"
	"spotfuzz/rewrite/internal/cfg"
)

// A table of states has a counter for each value that its cells may hold. Counting
// the cells themselves would make news of every wrong byte in every state.
const (
	ByteCells = 1 << 8
	// WideCellBits is the size of the hash of a wider value. Some 600 states in a row get a counter each.
	WideCellBits = 10
	// maxCells bounds what a module's tables add to each scan of the map, at about 0.3 µs.
	maxCells = 24 << 10
)

// Cells is the counters of one load from a table.
type Cells struct {
	First uint32
	Wide  bool
}

// placeCells gives the tables of states the first ids.
func (p *Plan) placeCells(g *cfg.Graph) {
	if ablation.SwitchedOff("cells") {
		return
	}
	p.Reads = map[uint64]Cells{}
	byTable := map[cfg.StateRead]Cells{}
	block := 0
	for _, read := range g.StateReads() {
		key, size := cfg.StateRead{Table: read.Table, Wide: read.Wide}, ByteCells
		if read.Wide {
			size = 1 << WideCellBits
		}
		if _, known := byTable[key]; !known && len(p.Edges)+size <= maxCells {
			for block+1 < len(g.Blocks) && g.Blocks[block+1].Addr <= read.Addr {
				block++
			}
			byTable[key] = Cells{uint32(len(p.Edges)), read.Wide}
			for range size {
				p.Edges = append(p.Edges, target.Edge{From: uint32(block), To: uint32(block), Kind: target.Cell})
			}
		}
		if cells, known := byTable[key]; known {
			p.Reads[read.Addr] = cells
		}
	}
	p.Cells = uint32(len(p.Edges))
}

// Package drcov writes block coverage in DynamoRIO's drcov format, version 2,
// which Lighthouse (IDA, Binary Ninja) and Ghidra's coverage plug-ins read.
package drcov

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// block is one entry of the block table.
type block struct {
	Offset uint32 // from the module's lowest address
	Size   uint16
	Module uint16
}

// Encode returns a log of the blocks at either end of the given edges.
func Encode(manifest *target.Manifest, edges []uint32) ([]byte, error) {
	byModule := make([][]uint32, len(manifest.Modules))
	for _, edge := range edges {
		module, index := manifest.ModuleOf(edge)
		byModule[module] = append(byModule[module], index)
	}
	out := fmt.Appendf(nil, "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count %d\n"+
		"Columns: id, base, end, entry, checksum, timestamp, path\n", len(manifest.Modules))
	var blocks []block
	for i, module := range manifest.Modules {
		table, err := manifest.Table(i)
		if err != nil {
			return nil, err
		}
		base, end, err := extent(module.Path)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, "%2d, 0x%016x, 0x%016x, 0x%016x, 0x00000000, 0x00000000, %s\n", i, base, end, 0, safetext.Terminal(module.Path))
		for b, reached := range reachedBlocks(table, byModule[i]) {
			if b := table.Blocks[b]; reached {
				blocks = append(blocks, block{uint32(b.Addr - base), uint16(min(b.Size, math.MaxUint16)), uint16(i)})
			}
		}
	}
	return binary.Append(fmt.Appendf(out, "BB Table: %d bbs\n", len(blocks)), binary.LittleEndian, blocks)
}

func reachedBlocks(table *target.Table, indexes []uint32) []bool {
	reached := make([]bool, len(table.Blocks))
	for _, index := range indexes {
		edge := table.Edges[index]
		if reached[edge.To] = true; edge.From != target.Outside {
			reached[edge.From] = true
		}
	}
	return reached
}

// extent is the range of addresses that a file's segments take.
func extent(path string) (base, end uint64, err error) {
	file, err := elf.Open(path)
	if err != nil {
		return 0, 0, err
	}
	base = math.MaxUint64
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD {
			base, end = min(base, p.Vaddr&^(abi.PageSize-1)), max(end, p.Vaddr+p.Memsz)
		}
	}
	return base, end, file.Close()
}

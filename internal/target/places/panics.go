package places

import (
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/target"
)

// PanicEdges lists, in order, the edges in the functions that raise Go's and Rust's panics.
func PanicEdges(manifest *target.Manifest) (edges []uint32) {
	for i, module := range manifest.Modules {
		image, err := elfimage.Open(module.Path)
		if err != nil {
			continue // no run will start
		}
		runtime := panicking.Find(image)
		if runtime == nil {
			continue
		}
		table, err := manifest.Table(i)
		if err != nil {
			continue
		}
		for id, edge := range table.Edges {
			if runtime.Starts(table.Functions[table.Blocks[edge.To].Function].Addr) {
				edges = append(edges, module.FirstEdge+uint32(id))
			}
		}
	}
	return edges
}

package target

import (
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/internal/target/abi"
)

func TestEveryEdgeIDLeadsBackToItsModule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, next := new(Manifest), uint32(0)
		for _, edges := range rapid.SliceOfN(rapid.Uint32Range(1, 3*abi.PageSize), 1, 5).Draw(t, "edges") {
			m.Modules = append(m.Modules, Module{FirstEdge: next, Edges: edges})
			next += abi.WindowSize(edges)
		}
		for want, module := range m.Modules {
			for _, index := range []uint32{0, module.Edges - 1} {
				id := module.FirstEdge + index
				if got, gotIndex := m.ModuleOf(id); got != want || gotIndex != index || id >= m.MapSize() {
					t.Fatalf("edge %d of module %d is taken for %d of %d, in a map of %d", index, want, gotIndex, got, m.MapSize())
				}
			}
		}
	})
}

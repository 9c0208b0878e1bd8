package report

import (
	"slices"
	"testing"

	"spotfuzz/hotspot"
	"spotfuzz/internal/target"
)

// The function is a diamond, 0 to 1 or 2 to 3, in which 2 has a branch of its own to 4.
func TestOnlyReachedBranchesCountAsUntaken(t *testing.T) {
	table := &target.Table{
		Functions: make([]target.Function, 1), Blocks: make([]target.Block, 5),
		Edges: []target.Edge{
			{From: target.Outside, To: 0, Kind: target.Entry},
			{From: 0, To: 1, Kind: target.Taken}, {From: 1, To: 3, Kind: target.Jump},
			{From: 0, To: 2, Kind: target.NotTaken}, {From: 2, To: 3, Kind: target.Taken}, {From: 2, To: 4, Kind: target.NotTaken},
		},
	}
	total, functions := (&module{table: table}).coverage([]bool{true, true, true, false, false, false})
	if total.Blocks != (tally{3, 5}) || total.Functions != (tally{1, 1}) || !slices.Equal(functions[0].untaken, []uint32{3}) {
		t.Errorf("got %+v, with the edges %v untaken", total, functions[0].untaken)
	}
}

func TestModulesShareTheEdgesAndTheTime(t *testing.T) {
	p := program{manifest: &target.Manifest{Modules: []target.Module{{}, {FirstEdge: 4096}}}, modules: make([]module, 2)}
	edges := []hotspot.EdgeStats{{ID: 7, Cycles: 30}, {ID: 4096, Cycles: 4}, {ID: 4097, Cycles: 6}}
	if got := p.shares(edges, func(e hotspot.EdgeStats) uint64 { return e.Cycles }); !slices.Equal(got, []float64{0.75, 0.25}) {
		t.Errorf("got %v", got)
	}
}

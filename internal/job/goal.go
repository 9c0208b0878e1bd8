package job

import (
	"errors"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/places"
)

var errNoAddresses = errors.New("under the qemu executor edges have no addresses")

// routeTo finds a place among the edges.
func routeTo(t *prepare.Target, place string) (none finds.Route, _ error) {
	if !t.Selected.Can().Tables {
		return none, errNoAddresses
	}
	manifest, err := target.Open(t.TargetDir())
	if err != nil {
		return none, err
	}
	module, block, err := places.Find(manifest, place)
	if err != nil {
		return none, err
	}
	table, err := manifest.Table(module)
	if err != nil {
		return none, err
	}
	goal, _ := table.BlockAt(block.Addr)
	first := manifest.Modules[module].FirstEdge
	arrives := func(e exec.EdgeTime) bool {
		return e.Edge-first < uint32(len(table.Edges)) && table.Edges[e.Edge-first].To == uint32(goal)
	}
	return finds.Route{
		FirstEdge: first, Distances: places.Distances(table, goal),
		Reaches: func(path string) (reaches bool, err error) {
			err = t.Runner.Profile([]string{path}, func(_ int, edges []exec.EdgeTime, _ exec.Result) { reaches = slices.ContainsFunc(edges, arrives) })
			return reaches, err
		},
	}, nil
}

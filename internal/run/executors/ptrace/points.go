package ptrace

import (
	"errors"
	"fmt"
	"sort"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target"
)

// point is a block that can take a breakpoint.
type point struct {
	addr uint64
	// edge stands for the block. It is the first in the table that leads there.
	edge uint32
	// repeats is set if the block may run twice with no other between.
	repeats bool
}

// points are the breakpoints of a program as it lies in one parent.
type points struct {
	all     []point // in edge order
	byAddr  map[uint64]int
	set     tracer.Breakpoints
	patches []tracer.Patch
	// absent names the modules that were not loaded when the parent stopped.
	absent []string
}

func findPoints(manifest *target.Manifest, task tracer.Task) (*points, error) {
	p, mappings := &points{byAddr: map[uint64]int{}, set: tracer.Breakpoints{}}, task.Mappings()
	for i, module := range manifest.Modules {
		origin, loaded := mappings.Origin(module.Path)
		if !loaded {
			p.absent = append(p.absent, module.Name)
			continue
		}
		table, err := manifest.Table(i)
		if err != nil {
			return nil, err
		}
		image, err := elfimage.Open(module.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", module.Path, err)
		}
		p.addModule(task, mappings, provenBlocks(table, module.FirstEdge, origin-image.Base()))
	}
	if len(p.all) == 0 {
		return nil, errors.New("none of the program's code is known for certain, so it can take no breakpoints; try --executor qemu")
	}
	return p, nil
}

func provenBlocks(table *target.Table, firstEdge uint32, bias uint64) (found []point) {
	const entered, leaves, loops, taken = 1, 2, 4, 8
	traits := make([]uint8, len(table.Blocks))
	for _, edge := range table.Edges {
		switch {
		case !edge.IsTransfer():
		case edge.From == target.Outside:
			traits[edge.To] |= entered
		case edge.From == edge.To:
			traits[edge.To] |= loops
		default:
			traits[edge.From] |= leaves
		}
	}
	for i, edge := range table.Edges {
		if block, t := table.Blocks[edge.To], traits[edge.To]; edge.IsTransfer() && block.Proven && t&taken == 0 {
			traits[edge.To] |= taken
			// A callback of one block repeats too, as qsort's comparison does.
			found = append(found, point{addr: block.Addr + bias, edge: firstEdge + uint32(i), repeats: t&loops != 0 || t == entered})
		}
	}
	return found
}

func (p *points) addModule(task tracer.Task, mappings tracer.Mappings, found []point) {
	byMapping := map[uint64][]uint64{}
	for _, pt := range found {
		if m := mappings.At(pt.addr); m.Exec && !m.Write { // code that may change cannot be put back as it was
			byMapping[m.Start] = append(byMapping[m.Start], pt.addr)
		}
	}
	for _, addrs := range byMapping {
		p.patches = append(p.patches, p.set.Patch(task, addrs))
	}
	for _, pt := range found {
		if p.set.Has(pt.addr) {
			p.byAddr[pt.addr], p.all = len(p.all), append(p.all, pt)
		}
	}
}

func (p *points) ofEdge(edge uint32) (point, bool) {
	i := sort.Search(len(p.all), func(i int) bool { return p.all[i].edge >= edge })
	if i == len(p.all) || p.all[i].edge != edge {
		return point{}, false
	}
	return p.all[i], true
}

// write gives a stopped task all of the breakpoints, or none.
func (p *points) write(task tracer.Task, armed bool) error {
	for _, patch := range p.patches {
		if err := patch.Write(task, armed); err != nil {
			return fmt.Errorf("setting breakpoints: %w", err)
		}
	}
	return nil
}

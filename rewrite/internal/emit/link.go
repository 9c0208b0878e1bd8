// Package emit writes one build of one module: the copy of its code with the
// probes, the tables that the copy needs, and the patches that lead to it.
package emit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math"
	"slices"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/rewrite/internal/cfg"
	"spotfuzz/rewrite/internal/checks"
	"spotfuzz/rewrite/internal/probes"
	"spotfuzz/rewrite/internal/support"
)

// Input is what a build is made from.
type Input struct {
	Graph  *cfg.Graph
	Plan   *probes.Plan
	Checks *checks.Plan
	Build  abi.Build
	// Descriptor is complete but for its addresses.
	Descriptor abi.Module
	// Origin is the original's folder, and Libraries are all that are rewritten.
	Origin    string
	Libraries []support.Library
	// Renames is set for a library that glibc loads, which then goes by the name of its original.
	Renames bool
}

// module is one build in the making.
type module struct {
	Input
	units           []unit
	bodies, entries []uint32 // for each block, offsets within its unit
	routines        []uint64 // their addresses
	base            uint64   // the address of out
	out             []byte
	namesOwnFile    bool // by /proc/PID/exe
}

// Output is a build, and the ways from it back to the original.
type Output struct {
	*elfimage.Addition
	// Moved says where a block's copy is.
	Moved   func(block int) uint64
	Returns target.Returns
}

// Link makes the build, whose bytes start at base.
//
// One read-only, executable segment holds the support routines, the code, its
// tables and the runtime. The runtime's bss and the counters follow it.
func Link(in Input, base uint64) (*Output, error) {
	g := in.Graph
	m := &module{Input: in, base: base, units: make([]unit, len(g.Functions)), routines: make([]uint64, len(routineSymbols))}
	m.bodies, m.entries = make([]uint32, len(g.Blocks)), make([]uint32, len(g.Blocks))
	m.namesOwnFile = bytes.Contains(g.Image.Data, []byte("/exe\x00"))
	parallel.For(len(g.Functions), func(w *writer, i int) { w.writeFunction(m, i) })

	add, helpers := new(elfimage.Addition), support.Blob()
	helpersAddr := m.appendBlob(helpers, 64)
	if m.Build == abi.Checked {
		m.appendBlob(inject.Checker(), 64)
	}
	m.placeUnits()
	starter := m.end()
	m.out = append(m.out, make([]byte, starterSize)...)
	m.appendSupportTables()
	returns := m.appendReturns()
	runtime := inject.Runtime()
	if len(g.Frames) > 0 {
		header, err := m.appendUnwindTables(helpers, helpersAddr, runtime)
		if err != nil {
			return nil, err
		}
		add.Headers = append(add.Headers, header)
	}
	add.ZeroAddr = m.appendBlob(runtime, abi.PageSize) + uint64(runtime.BSSOffset)
	add.ZeroSize = uint64(abi.WindowSize(uint32(runtime.BSSSize)))
	if m.Descriptor.Self = m.routines[descriptor]; m.Descriptor.Build == abi.Fast {
		m.Descriptor.Window = add.ZeroAddr + add.ZeroSize
		add.ZeroSize += uint64(abi.WindowSize(m.Plan.Probed))
	}
	if add.ZeroAddr+add.ZeroSize-g.Image.Base() > math.MaxInt32 {
		return nil, elfimage.ErrTooLarge
	}
	m.Descriptor.Variables = base
	if i := slices.IndexFunc(g.Image.Loads(), func(p elf.Prog64) bool { return elf.ProgFlag(p.Flags)&elf.PF_W != 0 }); i >= 0 {
		m.Descriptor.Variables = g.Image.Loads()[i].Vaddr
	}
	m.put(m.Descriptor.Self, m.Descriptor)
	if m.Build == abi.Checked {
		m.put(m.routines[checkModule], m.Descriptor.Self-m.routines[checkModule])
	}
	add.Headers = append(add.Headers, elfimage.Header{Type: abi.ModuleSegment, Addr: m.Descriptor.Self, Size: uint64(binary.Size(m.Descriptor))})

	parallel.For(len(m.units), func(_ *struct{}, i int) { m.resolve(&m.units[i]) })
	m.writeStarter(starter, add)
	add.Bytes, add.Patches = m.out, m.patches()
	return &Output{add, func(block int) uint64 { return m.bodyAddr(int32(block)) }, returns}, nil
}

// appendReturns writes the table by which a call has the same site in every build.
func (m *module) appendReturns() (all target.Returns) {
	for i := range m.units {
		for _, r := range m.units[i].returns {
			r.Moved += uint32(m.units[i].addr - m.Graph.Image.Base())
			all = append(all, r)
		}
	}
	m.align(8)
	m.Descriptor.Added, m.Descriptor.Returns, m.Descriptor.ReturnCount = m.base, m.end(), uint64(len(all))
	m.out = all.Append(m.out)
	return all
}

func (m *module) end() uint64 { return m.base + uint64(len(m.out)) }

func (m *module) align(to uint64) { m.out = append(m.out, make([]byte, -m.end()%to)...) }

// put stores a fixed-size value at addr.
func (m *module) put(addr uint64, value any) {
	_, _ = binary.Encode(m.out[addr-m.base:], binary.LittleEndian, value) // the blobs reserve the room
}

func (m *module) appendBlob(blob inject.Blob, alignment uint64) uint64 {
	m.align(alignment)
	addr := m.end()
	for r, name := range routineSymbols {
		if offset, ok := blob.Symbols[name]; ok {
			m.routines[r] = addr + uint64(offset)
		}
	}
	m.out = append(m.out, blob.Text...)
	return addr
}

func (m *module) placeUnits() {
	addr := m.end()
	for i := range m.units {
		addr += -addr % functionAlignment
		m.units[i].addr = addr
		addr += uint64(len(m.units[i].code))
	}
	// Room for the tables too spares copying the code again as they are appended.
	size := addr - m.base
	m.out = append(make([]byte, 0, size+size/2+1<<16), m.out...)[:size]
}

func (m *module) bodyAddr(block int32) uint64 {
	return m.units[m.Graph.Blocks[block].Function].addr + uint64(m.bodies[block])
}

func (m *module) entryAddr(block int32) uint64 {
	return m.units[m.Graph.Blocks[block].Function].addr + uint64(m.entries[block])
}

func (m *module) resolve(u *unit) {
	code := m.out[u.addr-m.base:]
	copy(code, u.code)
	for _, r := range u.refs {
		to := r.value
		switch r.space {
		case toBlock:
			to = m.bodyAddr(int32(r.value))
		case toCounter:
			to += m.Descriptor.Window
		case toRoutine:
			to = m.routines[r.value]
		}
		binary.LittleEndian.PutUint32(code[r.at:], uint32(to-u.addr-uint64(r.at)-4-uint64(r.tail)))
	}
}

// appendSupportTables writes what the support routines read, and their Config.
func (m *module) appendSupportTables() {
	offset := func(addr uint64) int32 { return int32(addr - m.routines[config]) }
	var slots [3][]support.Slot
	var runs []support.Run
	for i := range m.units {
		u, f, class := &m.units[i], &m.Graph.Functions[i], 0
		if f.Go {
			class = 1
		}
		for _, l := range u.landings {
			slots[class] = append(slots[class], support.Slot{Original: offset(l.original), Landing: offset(u.addr + uint64(l.offset))})
		}
		for _, l := range u.indirectReturns {
			slots[2] = append(slots[2], support.Slot{Original: offset(u.addr + uint64(l.offset)), Landing: offset(l.original)})
		}
		for _, r := range u.runs {
			patched := max(f.Start+cfg.JumpSize, r.original) - r.original
			runs = append(runs, support.Run{Moved: offset(u.addr + uint64(r.offset)), Original: offset(r.original), Size: r.size, Patched: uint32(patched)})
		}
	}
	var c support.Config
	m.align(8)
	for class := range slots {
		c.Tables[class].Slots = int64(offset(m.end()))
		m.out, c.Tables[class].Mask = support.AppendTable(m.out, slots[class])
	}
	c.Runs, c.RunCount = int64(offset(m.end())), uint64(len(runs))
	m.out, _ = binary.Append(m.out, binary.LittleEndian, runs) // cannot fail on a fixed-size type
	c.Paths = int64(offset(m.end()))
	m.out = support.AppendPaths(m.out, m.Origin, m.Libraries)
	m.put(m.routines[config], c)
}

package rewrite

import (
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/driver"
	"spotfuzz/rewrite/internal/cfg"
	"spotfuzz/rewrite/internal/checks"
	"spotfuzz/rewrite/internal/emit"
	"spotfuzz/rewrite/internal/probes"
	"spotfuzz/rewrite/internal/support"
)

// module is one ELF file on its way through the passes.
type module struct {
	*job
	index  int
	path   string
	image  *elfimage.Image
	graph  *cfg.Graph
	plan   *probes.Plan
	checks *checks.Plan
	table  target.Table
}

// entry is the module's part of the manifest.
func (m *module) entry() *target.Module { return &m.manifest.Modules[m.index] }

func (m *module) read() (err error) {
	if m.path, err = filepath.Abs(m.path); err != nil {
		return err
	}
	if m.image, err = elfimage.Open(m.path); err != nil {
		return err
	}
	switch {
	case m.image.Prog(abi.ModuleSegment) != nil:
		return errors.New("it is already rewritten; name the original")
	case m.index == 0 && (m.image.Header.Entry == 0 || m.image.IsStatic() && m.image.Strings(elf.DT_NEEDED) != nil):
		return errors.New("it is a shared library; name a program that loads it, or give it to `spotfuzz fuzz`")
	case m.isProgram() && m.image.At(m.image.Header.Entry) == nil:
		return errors.New("it is damaged: its entry point lies outside it; get a whole copy")
	}
	name := filepath.Base(m.path)
	if m.index > 0 && slices.ContainsFunc(m.manifest.Modules[1:], func(o target.Module) bool { return o.Name == name }) {
		name = fmt.Sprintf("%d-%s", m.index, name) // plug-ins in different folders may share a name
	}
	if name == target.MetaDir || name == support.OriginLink {
		return errors.New("its name is one that the workspace needs; copy it to another")
	}
	m.manifest.Modules = append(m.manifest.Modules, target.Module{
		Name: name, Path: m.path, Helper: m.index > 0 && m.isProgram(), Driver: driver.Is(m.image), SHA256: fmt.Sprintf("%x", sha256.Sum256(m.image.Data)),
	})
	return nil
}

// isProgram is true of the fuzzed program, and of those that it executes.
func (m *module) isProgram() bool { return m.index == 0 || m.image.IsProgram() }

func (m *module) recoverFlow() (err error) {
	m.graph, err = cfg.Recover(m.image, m.leaves)
	return err
}

// placeProbes numbers the edges, after those of the module before.
func (m *module) placeProbes() error {
	m.plan = probes.Place(m.graph)
	e := m.entry()
	e.Edges, e.Probed, e.Cells = uint32(len(m.plan.Edges)), m.plan.Probed, m.plan.Cells
	e.MayBeRead = m.graph.MayBeRead
	if m.index > 0 {
		previous := m.manifest.Modules[m.index-1]
		e.FirstEdge = previous.FirstEdge + abi.WindowSize(previous.Edges)
	}
	m.table = target.Table{
		Functions: make([]target.Function, len(m.graph.Functions)),
		Blocks:    make([]target.Block, len(m.graph.Blocks)),
		Edges:     m.plan.Edges,
	}
	for i, f := range m.graph.Functions {
		m.table.Functions[i] = target.Function{Addr: f.Start, Size: uint32(f.End - f.Start), Name: f.Name}
	}
	for i, b := range m.graph.Blocks {
		m.table.Blocks[i] = target.Block{Addr: b.Addr, Size: b.Size, Function: uint32(b.Function), Proven: b.Proven}
	}
	return nil
}

// build is the pass that writes one build of a module.
func build(b abi.Build) func(*module) error {
	return func(m *module) error {
		if !slices.Contains(m.manifest.Builds(), b) {
			return nil
		}
		if b == abi.Checked && m.entry().Helper { // its fast build serves
			return m.manifest.SaveReturns(m.index, nil)
		}
		extension := m.image.Extend(!m.isProgram())
		m.leadToLibraries(extension, b)
		out, err := emit.Link(emit.Input{
			Graph: m.graph, Plan: m.plan, Checks: m.checks, Build: b, Descriptor: m.descriptor(b),
			Origin: m.origin(), Libraries: m.libraries(), Renames: !m.isProgram() && m.loadedByGlibc(),
		}, extension.Start())
		if err != nil {
			return err
		}
		for i := range m.table.Blocks {
			*m.table.Blocks[i].In(b) = out.Moved(i)
		}
		if b == abi.Checked {
			if err := m.manifest.SaveReturns(m.index, out.Returns); err != nil {
				return err
			}
		}
		path := m.manifest.File(b, m.index)
		file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o755), renameio.WithTempDir(filepath.Dir(path)))
		if err != nil {
			return err
		}
		defer func() { _ = file.Cleanup() }()
		if err := extension.WriteTo(file, out.Addition); err != nil {
			return err
		}
		return file.CloseAtomicallyReplace()
	}
}

func (m *module) descriptor(b abi.Build) abi.Module {
	e := m.entry()
	d := abi.Module{
		Magic: abi.ModuleMagic, Build: b, Index: uint32(m.index), FirstEdge: e.FirstEdge, Edges: e.Edges, Probed: e.Probed,
		MapSize: m.manifest.MapSize(), Modules: uint32(len(m.modules)),
	}
	if b == abi.Checked {
		d.Build = abi.Fast
	}
	if m.isProgram() {
		d.Flags |= abi.ModuleMain
		if m.image.IsStatic() {
			d.Flags |= abi.ModuleStatic
		}
	}
	if m.graph.GoSignalEntry != cfg.None {
		d.Flags |= abi.ModuleGo
	}
	return d
}

func (m *module) saveTable() error { return m.manifest.SaveTable(m.index, &m.table) }

// Package unwind walks the stack of a stopped x86-64 task.
package unwind

import (
	"bytes"
	"debug/elf"
	"path/filepath"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/run/tracer"
)

// Module is a mapped ELF file.
type Module struct {
	Name      string
	image     *elfimage.Image
	fdes      ehframe.Table
	functions symbols.Functions
}

// Modules remembers files between runs, by their path in the kernel's list of
// mappings. One that cannot be read is nil.
type Modules map[string]*Module

// NewModule describes a parsed file.
func NewModule(name string, image *elfimage.Image) *Module {
	m := &Module{Name: name, image: image}
	m.fdes, _ = image.Frames() // without them, frame pointers may still do
	if file, err := elf.NewFile(bytes.NewReader(image.Data)); err == nil {
		m.functions = symbols.ReadFunctions(file)
	}
	return m
}

func (all Modules) open(path string) *Module {
	m, tried := all[path]
	if !tried && filepath.IsAbs(path) {
		if image, err := elfimage.Open(path); err == nil {
			m = NewModule(filepath.Base(path), image)
		}
		all[path] = m
	}
	return m
}

// Space is a stopped task's address space.
type Space struct {
	Task     tracer.Task
	Mappings tracer.Mappings
	modules  Modules
	sites    map[uint64]*Site
}

// Space reads the mappings of a stopped task.
func (all Modules) Space(task tracer.Task) *Space {
	return &Space{task, task.Mappings(), all, map[uint64]*Site{}}
}

// Site is what is known of one code address. Outside any module, Addr is the
// process's own.
type Site struct {
	symbols.Place
	module *Module
	end    uint64
	fde    *ehframe.FDE
	cfi    *ehframe.Frame
}

// Site looks an address up.
func (s *Space) Site(pc uint64) *Site {
	if site, ok := s.sites[pc]; ok {
		return site
	}
	site := &Site{Place: symbols.Place{Addr: pc}}
	s.sites[pc] = site
	mapping := s.Mappings.At(pc)
	if !mapping.Exec {
		return site
	}
	m := s.modules.open(mapping.Path)
	if m == nil {
		return site
	}
	offset := pc - mapping.Start + mapping.Offset
	for _, load := range m.image.Loads() {
		if offset-load.Off < load.Filesz {
			site.module, site.Module, site.Addr = m, m.Name, offset-load.Off+load.Vaddr
			site.describe()
			break
		}
	}
	return site
}

func (s *Site) describe() {
	if fde, cfi := s.module.fdes.Find(s.Addr), new(ehframe.Frame); fde != nil && cfi.Evaluate(fde) == nil {
		s.fde, s.cfi, s.Start, s.end = fde, cfi, fde.Start, fde.End
	}
	if name, start, end, ok := s.module.functions.At(s.Addr); ok {
		s.Function, s.Start, s.end = name, start, end
	}
}

// NeverReturns reports whether the site lies in a function like abort, which
// has neither a return nor a jump out of itself.
func (s *Site) NeverReturns() bool {
	// The cold part of a function has no return either, but starts inside a frame.
	if s.cfi == nil || s.cfi.Rows[s.cfi.RowIndex(s.Start)].CFA != ehframe.EntryRow.CFA {
		return false
	}
	var in x86.Inst
	for addr := s.Start; addr < s.end; addr = in.End() {
		if !in.Decode(s.module.image.At(addr), addr) {
			return false
		}
		flow := in.Flow()
		if flow == x86.Return || flow == x86.Jump && in.Target()-s.Start >= s.end-s.Start {
			return false
		}
	}
	return true
}

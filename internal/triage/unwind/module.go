// Package unwind walks the stack of a stopped x86-64 task.
package unwind

import (
	"path/filepath"
	"sync"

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
	isGo      bool
	calls     *callGraph // made when first needed

	// These are set for a rewritten copy of a file; see NewCopy.
	returns  func(moved uint64) (original uint64, ok bool)
	original func() *elfimage.Image
}

// Modules remembers files between runs, by their path in the kernel's list of
// mappings. One that cannot be read is nil.
type Modules map[string]*Module

// NewModule describes a parsed file.
func NewModule(name string, image *elfimage.Image) *Module {
	m := &Module{Name: name, image: image, isGo: image.IsGo()}
	m.fdes, _ = image.Frames() // without them, stacks are guessed
	m.functions = symbols.ReadFunctions(image)
	return m
}

// NewCopy describes a rewritten copy of the file at path, whose calls are shown
// as the original's. Returns translates addresses from the file's first byte.
func NewCopy(path string, image *elfimage.Image, returns func(uint64) (uint64, bool)) *Module {
	// The kernel names a mapped file by its real path.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	m := NewModule(filepath.Base(path), image)
	m.returns, m.original = returns, sync.OnceValue(func() *elfimage.Image {
		if original, err := elfimage.Open(path); err == nil {
			return original
		}
		return image
	})
	return m
}

// code is the file without the patches that a copy has.
func (m *Module) code() *elfimage.Image {
	if m.original != nil {
		return m.original()
	}
	return m.image
}

// translate takes the last byte of a copy's call to the place that it stands for.
// Frames are laid out alike there, so the original's unwind rules hold.
func (m *Module) translate(addr uint64) uint64 {
	if m.returns == nil {
		return addr
	}
	if original, ok := m.returns(addr + 1 - m.image.Base()); ok {
		return original + m.image.Base()
	}
	return addr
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
	entry  uint64 // the last that was found to lead here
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
			site.module, site.Module, site.Addr = m, m.Name, m.translate(offset-load.Off+load.Vaddr)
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

// Code returns the file's bytes from the site on.
func (s *Site) Code() []byte {
	if s.module == nil {
		return nil
	}
	return s.module.code().At(s.Addr)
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

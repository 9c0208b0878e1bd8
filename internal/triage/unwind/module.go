// Package unwind walks the stack of a stopped program, of any processor that package isa describes.
//
// It takes a frame from the unwind tables, else from the function's own code, and last by searching the stack.
package unwind

import (
	"path/filepath"
	"sync"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/symbols"
)

// Module is a mapped ELF file.
type Module struct {
	Name      string
	image     *elfimage.Image
	processor *isa.Processor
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
	order, wordSize := image.Format()
	m.processor = isa.For(image.Machine(), order, wordSize)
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

// Image is the file at a path, or nil.
func (all Modules) Image(path string) *elfimage.Image {
	if m := all.open(path); m != nil {
		return m.image
	}
	return nil
}

func (all Modules) open(path string) *Module {
	m, tried := all[path]
	if !tried && filepath.IsAbs(path) {
		if image, err := elfimage.OpenAny(path); err == nil {
			m = NewModule(filepath.Base(path), image)
		}
		all[path] = m
	}
	return m
}

// Package panics watches a traced Go or Rust program for a panic that is a bug: one that ends
// a process or a thread, or reaches a catch-all. It goes by breakpoints in the language's
// runtime, so neither an exit status nor text that looks like a panic can mislead it.
//
// A campaign notices the runs that take an edge in the runtime's panic function, so other programs
// pay nothing. The original judges one run of each path, the least usual first. Go's functions are
// found by the table that stripping keeps, and Rust's by messages that only they print.
package panics

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/target"
	"spotfuzz/internal/triage/unwind"
)

// Panic is one that is a bug.
type Panic struct {
	// Message is empty if it is not known.
	Message string
	// Source is FILE:LINE, with :COLUMN for Rust. It is empty if it is not known.
	Source string
	// Ending says what became of it.
	Ending Ending
	// Stack is that of its raising, and Site is the frame that is to blame.
	Stack []unwind.Frame
	Site  unwind.Frame
	// RaisedAt is the address in memory of the runtime's function, or 0 if that is in a library.
	RaisedAt uint64
	// Name tells it from other panics: alone if Named is set, and otherwise from others at Site.
	Name  string
	Named bool
}

// Ending is why a panic is a bug.
type Ending string

// The endings.
const (
	EndsProcess     Ending = "ends the process"
	EndsThread      Ending = "ends a thread"
	ReachesCatchAll Ending = "reaches a catch-all"
)

// Runtimes remembers between runs what each file has.
type Runtimes struct {
	// Libraries are those that may have a runtime of their own.
	Libraries []target.Module
	files     map[string]*file
}

type file struct {
	// runtime is nil for most files.
	runtime *panicking.Runtime
	// std is the name of Rust's standard library, if the file loads it.
	std string
}

func (all *Runtimes) open(path string) *file {
	if f, ok := all.files[path]; ok {
		return f
	}
	f := new(file)
	if image, err := elfimage.Open(path); err == nil {
		f.runtime = panicking.Find(image)
		needed := image.Strings(elf.DT_NEEDED)
		if i := slices.IndexFunc(needed, func(name string) bool { return strings.HasPrefix(name, "libstd-") }); i >= 0 {
			f.std = filepath.Base(needed[i])
		}
	}
	if all.files == nil {
		all.files = map[string]*file{}
	}
	all.files[path] = f
	return f
}

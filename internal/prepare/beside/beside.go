// Package beside finds the files that a program wants beside its input, as it wants x.shx for x.shp.
//
// That a program looks for a file proves little: it may only ask whether an optional one exists, or whether its
// output does. So the original is run with the file, under ptrace, and the file is a part only if the program then uses it.
package beside

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// Filler is the contents of a file of which there is no example. It is long enough for most headers.
var Filler = bytes.Repeat([]byte("0123456789 abcd\n"), 16)

// mostFiles is how many files an input gains. Its own bytes can name ever more.
const mostFiles = 16

// Watch runs the original on an input. Where ptrace is forbidden, it sees nothing.
func Watch(p exec.Program, in input.Input) evidence.FileUse {
	use, _ := evidence.WatchFiles(p, delivery.For(p).Form.Bytes(in))
	return use
}

// With returns an input that has one more file.
func With(form input.Form, in input.Input, name string, data []byte) input.Input {
	return input.Input{Parts: form.Add(slices.Clone(in.Parts), input.Part{Kind: input.File, Name: name, Data: data})}
}

// Finder judges the files that a campaign's inputs make the program look for. One goroutine uses it.
type Finder struct {
	Program exec.Program
	// Examples are the user's seed files, of which one may be what the program looks for.
	Examples []string
	// Gained is told once that inputs have such files.
	Gained func() error
	Note   func(format string, args ...any)

	files map[string]*candidate
	parts int
}

type candidate struct {
	isPart bool
	// isOptional is set once the program has done well without it.
	isOptional bool
	wasTried   bool
	latest     []byte // what a seed has had there
}

func (f *Finder) candidate(name string) *candidate {
	if f.files == nil {
		f.files = map[string]*candidate{}
	}
	if f.files[name] == nil {
		f.files[name] = new(candidate)
	}
	return f.files[name]
}

func (f *Finder) accept(c *candidate) error {
	if c.isPart {
		return nil
	}
	if c.isPart, f.parts = true, f.parts+1; f.parts > 1 {
		return nil
	}
	return f.Gained()
}

// Learn is told of a file that a seed has.
func (f *Finder) Learn(file input.Part) error {
	c := f.candidate(file.Name)
	c.latest = bytes.Clone(file.Data)
	return f.accept(c)
}

// Misses is for an executor that cannot tell them.
func (f *Finder) Misses(in input.Input) []string { return Watch(f.Program, in).Missed }

// WasUnused reports whether the program has been given a file, and has not used it so far.
func (f *Finder) WasUnused(name string) bool {
	c := f.files[name]
	return c != nil && c.wasTried && !c.isPart
}

// Supply returns inputs that add a file which one has missed, or none if the file is not to be fuzzed.
func (f *Finder) Supply(in input.Input, name string, failed bool) (supplied []input.Input, _ error) {
	const mostTold = 3
	c, form := f.candidate(name), delivery.For(f.Program).Form
	if len(in.Parts)-in.Settings() > mostFiles+len(form.Files) {
		return nil, nil
	}
	for _, data := range f.contents(in, name) {
		supplied = append(supplied, With(form, in, name, data))
	}
	if c.isPart {
		return supplied, nil
	}
	isFirst := !c.wasTried
	c.isOptional, c.wasTried = c.isOptional || !failed, true
	// It may pass over a file for its size.
	if !f.uses(in, supplied[len(supplied)-1], name) && (!isFirst || !f.uses(in, supplied[0], name)) {
		return nil, nil
	}
	if f.parts < mostTold && !f.hasInOtherCase(name) {
		f.Note("the program looks for %s beside its input, and reads it; fuzzing that file too", safetext.Shell(name))
	}
	return supplied, f.accept(c)
}

// hasInOtherCase is true of x.SHX, which a program tries if x.shx is missing.
func (f *Finder) hasInOtherCase(name string) bool {
	for other, c := range f.files {
		if c.isPart && strings.EqualFold(other, name) {
			return true
		}
	}
	return false
}

// uses compares the runs with a file and without it. A program that cannot do without a file
// may open it, and give up on the rest of a poor input before it has read from it.
func (f *Finder) uses(in, supplied input.Input, name string) bool {
	with := Watch(f.Program, supplied)
	isRead := slices.Contains(with.Read, name)
	if !isRead && !slices.Contains(with.Held, name) {
		return false
	}
	without := Watch(f.Program, in)
	isRequired := without.Failed && !f.candidate(name).isOptional
	return slices.Contains(without.Missed, name) && (isRead || isRequired || with.InputReads > without.InputReads)
}

// contents has guesses at a file's, the best first. Files that belong together often start alike.
func (f *Finder) contents(in input.Input, name string) (guesses [][]byte) {
	const mostExamples = 3
	if latest := f.candidate(name).latest; latest != nil {
		guesses = append(guesses, latest)
	}
	for _, suits := range []func(path string) bool{
		func(path string) bool { return filepath.Base(path) == name },
		func(path string) bool { return filepath.Ext(name) != "" && filepath.Ext(path) == filepath.Ext(name) },
	} {
		for _, path := range f.Examples {
			if len(guesses) >= mostExamples || !suits(path) {
				continue
			}
			if data, _, err := corpus.ReadInput(nil, path, input.UsualSize); err == nil && !bytes.HasPrefix(data, []byte(input.Mark)) {
				guesses = append(guesses, data)
			}
		}
	}
	return append(guesses, in.Parts[len(in.Parts)-1].Data, Filler)
}

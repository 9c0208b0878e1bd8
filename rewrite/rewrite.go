// Package rewrite copies the code of an x86-64 ELF program and its libraries
// into new segments, with probes that record the edges it takes.
//
// Every basic block that is found is copied, and the copies branch to each other, so a run stays
// there. The original bytes stay, with a jump only at proven function entries, so function pointers
// keep their values. An indirect jump looks its target up in a hash table, and a miss runs the
// original code. Jump tables are read to find blocks but never cloned, so a wrong guess costs only
// coverage. For a hand-written table, the arithmetic before the jump is evaluated.
//
// The copy gets its own unwind and exception tables. Go code, and functions that read their return
// address, are given the original address. A probe is one inc of an 8-bit counter with an id of its
// own, where the flags are dead.
//
// A table-driven lexer takes the same edges whatever it reads, so the fast build also counts the
// states that it loads. Such a table shows by a load of up to 32 bits from a fixed address plus two
// variables, as in next[state][c] or next[base[state] + c]. A writable one must have rows of 16
// bytes or more. It gets 256 counters, or 1,024 if its values are wider than a byte, up to 24,576
// in a file. Tables on the heap, rows that point at each other and Go programs get none.
package rewrite

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/rewrite/internal/cfg"
)

// ErrCannotRewrite marks a program that is sound, but whose code cannot be moved:
// it is packed, self-modifying, too large or for another architecture.
var ErrCannotRewrite = errors.New("cannot be rewritten")

// Options says what to rewrite, and where to.
type Options struct {
	// Dir is the folder that receives the builds, the edge tables and the manifest.
	Dir string
	// Libs has the paths of the libraries to rewrite, under the names that they are loaded by,
	// and of the programs that it executes.
	Libs []string
	// LibraryPath is the LD_LIBRARY_PATH that the program runs with, if any.
	LibraryPath string
	// Skip names the functions to leave alone. If Only names any, all others are.
	// Each is NAME, ADDR or ADDR-ADDR, after an optional "MODULE+".
	Skip, Only []string
	// Allocator names the program's own allocator for the checked build, as ALLOC,FREE.
	// Each is NAME or ADDR after an optional "MODULE+", and before an optional ":N"
	// that says which argument is the size or the block.
	Allocator string
	// TablesOnly writes the edge tables and no builds.
	TablesOnly bool
	// Progress, if set, is called as the work advances.
	Progress func(done, total int)
}

// Program rewrites the program at path. The original is only read, and the same
// files and options give the same bytes.
func Program(path string, opts Options) (*Summary, error) {
	began := time.Now()
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	j := &job{
		Options:  opts,
		paths:    append([]string{path}, opts.Libs...),
		manifest: &target.Manifest{Version: target.Version, Runtime: inject.ID(), TablesOnly: opts.TablesOnly, Dir: dir},
	}
	for _, pass := range []func() error{
		j.each((*module).read),
		j.parseSelectors,
		j.each((*module).recoverFlow),
		j.checkSelectors,
		j.each((*module).placeProbes),
		j.planChecks,
		j.prepareFolder,
		j.each(build(abi.Fast)),
		j.each(build(abi.Timed)),
		j.each(build(abi.Cmp)),
		j.each(build(abi.Checked)),
		j.writeAllocator,
		j.each((*module).saveTable),
		j.manifest.Save,
	} {
		if err := pass(); err != nil {
			return nil, err
		}
	}
	return j.summary(time.Since(began)), nil
}

// job is one call of Program.
type job struct {
	Options
	paths      []string
	modules    []*module
	manifest   *target.Manifest
	skip, only []*selector
	done       int // passes over modules, weighted by their size
}

// modulePasses is how many of Program's passes go through each.
const modulePasses = 8

// each makes a pass over the job from one over a module.
func (j *job) each(pass func(*module) error) func() error {
	return func() error {
		for i, path := range j.paths {
			if i == len(j.modules) {
				j.modules = append(j.modules, &module{job: j, index: i, path: path})
			}
			if err := pass(j.modules[i]); err != nil {
				return &target.ModuleError{Path: path, Err: describe(path, err)}
			}
			j.advance(j.modules[i])
		}
		return nil
	}
}

func (j *job) advance(m *module) {
	j.done += len(m.image.Data)
	if j.Progress != nil && len(j.modules) == len(j.paths) {
		total := 0
		for _, m := range j.modules {
			total += len(m.image.Data)
		}
		j.Progress(j.done, modulePasses*total)
	}
}

func describe(path string, err error) error {
	if errors.Is(err, cfg.ErrUnsafe) || errors.Is(err, elfimage.ErrOtherArchitecture) || errors.Is(err, elfimage.ErrTooLarge) {
		return fmt.Errorf("%s %w: %w", path, ErrCannotRewrite, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Package launch is the one way in which spotfuzz starts a fuzzed program.
//
// Go cannot run code between fork and exec, so a program starts as a copy of
// this executable, which sets the process up and then replaces itself (stage.go).
// A second copy outlives us to clean up after a SIGKILL (janitor.go).
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/target/input"
)

// Launcher holds one program's scratch space and input file. One goroutine uses
// it at a time.
type Launcher struct {
	// Delivery is how the program takes its input.
	Delivery delivery.Delivery

	program          exec.Program
	args             []string // the command line without options, for the last word that "@@" stood for
	word             string
	optionsAt        int
	scratch          scratch
	input            *os.File
	inputPath        string // where the program finds it
	inputFile        string // where it really is
	inputFileZ       []byte // the same, ending in a NUL
	claimed, watched bool   // see claimInput and WatchInput
	shares           bool   // see SharesInput
	current          input.Input
	files            []input.Part // the extra ones that are stored, without their bytes
	tidied           time.Time
	// private is the last process that was started with Options.Private.
	private *Process
	// viewer is the last one that was shown its input at a fixed path.
	viewer *Process
}

// New makes the scratch space and an empty input.
func New(p exec.Program) (*Launcher, error) {
	if len(p.Args) == 0 {
		p.Args = []string{p.Path}
	}
	d := delivery.For(p)
	if err := cmp.Or(d.Err, CheckVaried(p), containmentOf(p).refusal); err != nil {
		return nil, err
	}
	// A program that takes no preloaded allocator may still have a checked build.
	p.HeapCheck = p.HeapCheck && heapcheck.Applies(p.Path) == nil
	l := &Launcher{Delivery: d, program: p, optionsAt: delivery.OptionsAt(p)}
	var err error
	if l.scratch, err = newScratch(l.level()); err != nil {
		return nil, fmt.Errorf("making scratch space for %s: %w", p.Args[0], err)
	}
	l.Delivery.Peer = d.Peer.In(l.scratch.dir)
	if err := l.placeInput(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Scratch is a memory-backed folder that the program may write to. Close removes it.
func (l *Launcher) Scratch() string { return l.scratch.dir }

// Keep returns the path of a file in the scratch space that is never cleared away as litter.
func (l *Launcher) Keep(name string) string {
	path := filepath.Join(l.scratch.dir, name)
	if !slices.Contains(l.scratch.kept, path) {
		l.scratch.kept = append(l.scratch.kept, path)
	}
	return path
}

// Close removes the scratch space. Processes are ended by their own Kill.
func (l *Launcher) Close() error {
	if l.input != nil {
		_ = l.input.Close() // its contents are of no more use
	}
	return errors.Join(l.releaseInput(), l.scratch.remove())
}

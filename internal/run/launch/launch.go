// Package launch is the one way in which spotfuzz starts a fuzzed program.
//
// Go cannot run code between fork and exec, so a program starts as a copy of
// this executable, which sets the process up and then replaces itself (stage.go).
// A second copy outlives us to clean up after a SIGKILL (janitor.go).
package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/heapcheck"
)

// Launcher holds one program's scratch space and input file. One goroutine uses
// it at a time.
type Launcher struct {
	program    exec.Program
	scratch    scratch
	input      *os.File
	inputPath  string
	inputPathZ []byte // the same, ending in a NUL
	messages   []byte // the input, if it goes to a socket
	onStdin    bool
	tidied     time.Time
	// private is the last process that was started with Options.Private.
	private *Process
}

// New makes the scratch space and an empty input.
func New(p exec.Program) (*Launcher, error) {
	if len(p.Args) == 0 {
		p.Args = []string{p.Path}
	}
	if err := CheckArgument(p); err != nil {
		return nil, err
	}
	// A program that takes no preloaded allocator may still have a checked build.
	p.HeapCheck = p.HeapCheck && heapcheck.Applies(p.Path) == nil
	l := &Launcher{program: p}
	var err error
	if l.scratch, err = newScratch(l.level()); err != nil {
		return nil, fmt.Errorf("making scratch space for %s: %w", p.Args[0], err)
	}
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
	return l.scratch.remove()
}

// Args returns the program's command line with path in place of each "@@".
func Args(p exec.Program, path string) []string {
	args := slices.Clone(p.Args)
	for i := 1; i < len(args); i++ {
		args[i] = strings.ReplaceAll(args[i], "@@", path)
	}
	return args
}

// OnStdin reports whether the program reads its input from stdin.
func OnStdin(p exec.Program) bool {
	return p.InputPath == "" && slices.Equal(Args(p, ""), p.Args)
}

// sanitizerOptions make a sanitizer's finding an abort, and not exit status 1.
var sanitizerOptions = []string{
	"ASAN_OPTIONS=abort_on_error=1:detect_leaks=0:symbolize=0:allocator_may_return_null=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0",
	"UBSAN_OPTIONS=abort_on_error=1:halt_on_error=1:symbolize=0",
}

// withheld are the variables of ours that no program inherits: the fleet's secrets,
// and AFL_PRELOAD, which is in the program's own settings by now.
var withheld = []string{"AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AFL_PRELOAD"}

func inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		key, _, _ := strings.Cut(setting, "=")
		return slices.Contains(withheld, key)
	})
}

// environment is ours, overridden by the defaults, the program's and then extra.
func (l *Launcher) environment(extra []string) []string {
	var env []string
	at := map[string]int{}
	// GOTRACEBACK makes a Go program's panic an abort, and not exit status 2.
	defaults := []string{"LD_BIND_NOW=1", "GOTRACEBACK=crash", "TMPDIR=" + l.scratch.dir}
	for _, setting := range slices.Concat(sanitizerOptions, inherited(), defaults, l.program.Env, extra) {
		key, _, _ := strings.Cut(setting, "=")
		if i, ok := at[key]; ok {
			env[i] = setting
			continue
		}
		at[key] = len(env)
		env = append(env, setting)
	}
	return env
}

// withPreloads gathers every library to preload into one LD_PRELOAD. A wrapper
// is QEMU, which must hand them to its guest and not load them itself.
func withPreloads(env, libraries []string, wrapped bool) []string {
	env = slices.DeleteFunc(env, func(setting string) bool {
		key, value, _ := strings.Cut(setting, "=")
		if (key == "LD_PRELOAD" || key == "AFL_PRELOAD") && value != "" {
			libraries = append(libraries, value)
		}
		return key == "LD_PRELOAD"
	})
	if len(libraries) == 0 {
		return env
	}
	setting := "LD_PRELOAD=" + strings.Join(libraries, ":")
	if wrapped {
		setting = "QEMU_SET_ENV=" + setting
	}
	return append(env, setting)
}

// Package libs chooses the shared libraries that are rewritten with a program, and the programs that it executes.
//
// The program's own loader is asked where they are: only it knows all of its
// search rules, which differ between C libraries and between their versions.
// Runs of the original then show which of them the input reaches.
//
// Those runs are of up to 16 seeds and a few other inputs. Constructors and destructors do not
// count. Rewriting takes about half a second for each MiB of code, so a larger library needs more
// evidence.
//
// A direct dependency, or a library from outside the system's folders, is always taken up to 4 MiB,
// and above that unless it is seen not to run after the input is read. Any other, at any depth, is
// taken:
//
//   - up to 512 KiB, if it runs after the input is read;
//   - up to 4 MiB, if some input reaches a block that others do not;
//   - above that, if inputs differ by a block for each 256 KiB.
//
// So is one that would otherwise lead the loader to the original of a chosen library. A campaign
// gives about 3% of a core to trying its queue in the same way. An input that is the first to make
// some call of dlopen, or of an uncovered library, is tried at once, within 20%.
//
// Unless TLS is off, a server's or a client's TLS library is taken only if inputs differ in it, and none has done a handshake.
package libs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/prepare/evidence"
)

// Options are the user's choices, and what earlier sessions have found out.
type Options struct {
	// Extra names more libraries, each by path, by file name, or by the start of
	// its file name such as "libz".
	Extra []string
	// NoDefault leaves out all that Extra does not name.
	NoDefault bool
	// Found has the paths of libraries that earlier inputs reached, and Unfit
	// those that could not be rewritten.
	Found, Unfit []string
	// Inputs are what the original is tried on. None means that it is not run.
	Inputs [][]byte
	// Function, if set, is what gets them.
	Function *evidence.Function
	// Note is told why the original could not be watched.
	Note func(format string, args ...any)
}

// Choice is a choice of libraries, which more inputs may add to.
type Choice struct {
	Options
	loader
	loaded    []library // at the start
	study     *evidence.Study
	fileLinks map[string]links // by path, once read
	// open is set if some input could change the choice, and the original can be watched.
	open bool
}

// Find returns the absolute paths of the libraries to rewrite.
func Find(p exec.Program, o Options) ([]string, error) {
	c, err := Choose(p, o)
	if err != nil {
		return nil, err
	}
	return c.Paths()
}

// studyTime keeps slow inputs from holding up the start. A campaign tries the rest as it goes.
const studyTime = 3 * time.Second

// Choose lists the program's libraries, and tries it on the inputs.
func Choose(p exec.Program, o Options) (c *Choice, err error) {
	c = &Choice{Options: o, loader: newLoader(p), fileLinks: map[string]links{}}
	c.study = evidence.New(c.program, c.watches)
	c.study.Function = o.Function
	if c.path != "" {
		c.loaded, err = c.list(p.Path, "LD_PRELOAD=", "AFL_PRELOAD=")
	} else if !c.static || !c.executes { // a static program may still have helpers
		return c, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot start: %w; set LD_LIBRARY_PATH to the folder of its libraries", p.Path, err)
	}
	c.open = len(o.Inputs) > 0 && c.undecided()
	if !c.open {
		return c, nil
	}
	deadline := time.Now().Add(studyTime)
	err = c.study.Baseline()
	for i := 0; err == nil && i < len(o.Inputs) && (i == 0 || time.Now().Before(deadline)); i++ {
		err = c.study.Try(o.Inputs[i])
	}
	c.open = err == nil
	if err != nil && !errors.Is(err, evidence.ErrStuck) {
		o.Note("could not watch which libraries the input reaches (%v); name any with --lib", err)
	}
	return c, nil
}

// undecided spares many programs the runs: those with only small libraries of their own, no plug-ins and no helpers.
func (c *Choice) undecided() bool {
	return c.opens || c.executes || slices.ContainsFunc(c.loaded, func(lib library) bool {
		info, err := os.Stat(lib.path)
		return !isRuntime(lib.path) && (err != nil || info.Size() > big || c.NoDefault || !c.isOwn(lib.path) || c.mayDecrypt(lib.path) || c.opensPlugIns(lib.path) || c.linksOf(lib.path).executes)
	})
}

// CanGrow reports whether Try could ever add a library.
func (c *Choice) CanGrow() bool { return c.open && !c.NoDefault }

// Ignored reports whether the program was run, and was not seen to read its input.
func (c *Choice) Ignored() bool { return c.open && !c.study.ReadsInput }

// Try runs the original on one more input.
func (c *Choice) Try(input []byte) error {
	if err := c.study.Try(input); !errors.Is(err, evidence.ErrStuck) {
		return err
	}
	return nil
}

// Paths returns the absolute paths of the libraries to rewrite.
func (c *Choice) Paths() ([]string, error) {
	if c.static && len(c.Extra) > 0 {
		return nil, fmt.Errorf("%s is not dynamically linked, so it loads no %s; leave out --lib", c.program.Path, c.Extra[0])
	}
	if c.path == "" && !c.static {
		return nil, nil // if something is wrong with the file, the rewriter says what
	}
	var chosen []string
	add := func(path string) {
		if !has(chosen, path) {
			chosen = append(chosen, path)
		}
	}
	all := c.all()
	for _, lib := range all {
		if c.wants(lib.path) {
			add(lib.path)
		}
	}
	for _, path := range c.Found {
		if _, err := os.Stat(path); err == nil && c.wants(path) {
			add(path)
		}
	}
	for _, name := range c.Extra {
		path, err := c.resolve(name, all)
		if err != nil {
			return nil, fmt.Errorf("--lib %s: %w", name, err)
		}
		if paths.Same(path, c.path) {
			return nil, fmt.Errorf("--lib %s: that is the program's loader, which cannot be rewritten", name)
		}
		add(path)
	}
	for i := 0; i < len(chosen); i++ {
		for _, path := range c.helperLibraries(chosen[i]) {
			add(path)
		}
		for _, path := range c.carriers(chosen[i]) {
			if c.canCarry(path) {
				add(path)
			}
		}
	}
	return chosen, nil
}

// Named reports whether the user asked for a library.
func (c *Choice) Named(path string) bool {
	return slices.ContainsFunc(c.Extra, func(name string) bool {
		found, err := c.resolve(name, c.all())
		return err == nil && paths.Same(found, path)
	})
}

// all lists the libraries in load order: those of the start, and then the plug-ins and helpers seen so far.
func (c *Choice) all() []library {
	all := slices.Clone(c.loaded)
	for _, lib := range c.study.Libraries {
		if lib.OpenedBy != "" || lib.Executed {
			all = append(all, library{name: filepath.Base(lib.Path), path: lib.Path})
		}
	}
	return all
}

// Remembered returns those of chosen that a later session needs as Found, since
// its inputs may not show them again.
func (c *Choice) Remembered(chosen []string) []string {
	return slices.DeleteFunc(slices.Clone(chosen), func(path string) bool {
		lib := c.seen(path)
		return !has(c.Found, path) && (lib == nil || lib.OpenedBy == "" && !lib.Executed && c.isOwn(path) && lib.CodeSize <= big)
	})
}

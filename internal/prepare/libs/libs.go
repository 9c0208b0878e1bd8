// Package libs chooses the shared libraries that are rewritten with a program.
//
// The program's own loader is asked where they are: only it knows all of its
// search rules, which differ between C libraries and between their versions.
package libs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
)

// Options are the user's choices.
type Options struct {
	// Extra names more libraries, each by path, by file name, or by the start of
	// its file name such as "libz".
	Extra []string
	// NoDefault leaves out all that Extra does not name.
	NoDefault bool
	// Inputs are what the dry runs that find plug-ins are given. None means no dry run.
	Inputs [][]byte
	// Note is told why a dry run could not be made.
	Note func(format string, args ...any)
}

// runtimes matches the parts of the C and C++ runtimes. They hold no code that
// is the program's own, and their edges would drown the ones that are.
var runtimes = regexp.MustCompile(`^(ld|ld-.*|lib(c|c\.musl.*|m|mvec|dl|rt|util|anl|resolv|pthread|nss_.*|` +
	`gcc_s|atomic|unwind|stdc\+\+|c\+\+|c\+\+abi|(a|l|t|ub|hwa)san|clang_rt\..*)(-[\d.]+)?)\.so(\.|$)`)

// systemFolder matches paths in the folders that the distribution fills.
var systemFolder = regexp.MustCompile(`^(/usr)?/lib(32|64|exec)?/`)

// Find returns the absolute paths of the libraries to rewrite, in load order.
// By default these are the program's direct dependencies and all that it loads
// from outside the system's folders, less the C and C++ runtimes.
func Find(p exec.Program, o Options) ([]string, error) {
	if o.NoDefault && len(o.Extra) == 0 {
		return nil, nil
	}
	l, ok := newLoader(p)
	if !ok {
		return nil, nil // the rewriter says what is wrong with the file
	}
	if l.path == "" {
		if len(o.Extra) > 0 {
			return nil, fmt.Errorf("%s is not dynamically linked, so it loads no %s; leave out --lib", p.Path, o.Extra[0])
		}
		return nil, nil
	}
	loaded, err := l.list("LD_PRELOAD=", "AFL_PRELOAD=")
	if err != nil {
		return nil, fmt.Errorf("%s cannot start: %w; set LD_LIBRARY_PATH to the folder of its libraries", p.Path, err)
	}
	if len(o.Inputs) > 0 && mayOpenPlugIns(p.Path, loaded) {
		plugIns, err := l.plugIns(o.Inputs)
		if err != nil {
			o.Note("could not look for plug-ins (%v); name any with --lib", err)
		}
		loaded = append(loaded, plugIns...)
	}

	var chosen []string
	add := func(path string) {
		if !slices.ContainsFunc(chosen, func(other string) bool { return paths.Same(path, other) }) {
			chosen = append(chosen, path)
		}
	}
	for _, lib := range loaded {
		if !o.NoDefault && !isRuntime(lib.path) && (slices.Contains(l.needed, lib.name) || !inSystem(lib.path)) {
			add(lib.path)
		}
	}
	for _, name := range o.Extra {
		path, err := l.resolve(name, loaded)
		if err != nil {
			return nil, fmt.Errorf("--lib %s: %w", name, err)
		}
		if paths.Same(path, l.path) {
			return nil, fmt.Errorf("--lib %s: that is the program's loader, which cannot be rewritten", name)
		}
		add(path)
	}
	return chosen, nil
}

// resolve finds the library that the user means by name.
func (l loader) resolve(name string, loaded []library) (string, error) {
	if strings.Contains(name, "/") {
		path := l.absolute(name)
		// The loader's spelling has the file name that the program asks for.
		if i := slices.IndexFunc(loaded, func(lib library) bool { return paths.Same(lib.path, path) }); i >= 0 {
			return loaded[i].path, nil
		}
		_, err := os.Stat(path)
		return path, err
	}
	var names []string
	for _, lib := range loaded {
		base := filepath.Base(lib.path)
		if strings.HasPrefix(base+".", name+".") || strings.HasPrefix(base, name+"-") {
			return lib.path, nil
		}
		names = append(names, base)
	}
	// A plug-in that no dry run opened. The loader searches for a preload as dlopen would.
	if preloaded, err := l.list("LD_PRELOAD="+name, "AFL_PRELOAD="); err == nil {
		for _, lib := range preloaded {
			if lib.name == name {
				return lib.path, nil
			}
		}
	}
	return "", fmt.Errorf("no such library was found; give its path, or one of: %s", strings.Join(names, ", "))
}

// mayOpenPlugIns spares most programs the dry run: code that calls dlopen has to name it.
func mayOpenPlugIns(program string, loaded []library) bool {
	return slices.ContainsFunc(append([]library{{path: program}}, loaded...), func(lib library) bool {
		if isRuntime(lib.path) {
			return false
		}
		data, err := os.ReadFile(lib.path)
		return err != nil || bytes.Contains(data, []byte("dlopen\x00")) || bytes.Contains(data, []byte("dlmopen\x00"))
	})
}

// WithoutRuntimes drops the C and C++ runtimes from a list of libraries.
func WithoutRuntimes(names []string) []string { return slices.DeleteFunc(names, isRuntime) }

func isRuntime(path string) bool { return runtimes.MatchString(filepath.Base(path)) }

func inSystem(path string) bool {
	real, err := filepath.EvalSymlinks(path)
	return err == nil && systemFolder.MatchString(real)
}

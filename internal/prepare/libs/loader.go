package libs

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/input"
)

// listTime only guards against a loader that hangs.
const listTime = time.Minute

// library is one file that a program loads.
type library struct {
	name string // as asked for
	path string // absolute
}

// loader is the dynamic loader of one program.
type loader struct {
	program exec.Program
	path    string // empty for a static program, or a file that is no sound x86-64 ELF
	static  bool
	links   // the program's own
}

func newLoader(p exec.Program) loader {
	l := loader{program: p}
	l.program.HeapCheck = false
	im, err := elfimage.Open(p.Path)
	if err != nil {
		return l
	}
	interp := im.Prog(elf.PT_INTERP)
	l.links, l.static = readLinks(im), interp == nil
	if interp != nil {
		l.path = unix.ByteSliceToString(im.Slice(interp.Vaddr, interp.Filesz))
	}
	return l
}

// listLine is a line of `ld.so --list`, from glibc and musl alike. A library
// that was asked for by path has no "NAME => ".
var listLine = regexp.MustCompile(`(?m)^\t(?:(.+?) => )?(.+) \(0x[[:xdigit:]]+\)$`)

// list returns what the loader maps at the start of program, under some more settings.
// None of the program's code runs.
func (l loader) list(program string, env ...string) ([]library, error) {
	// $ORIGIN is the folder of the file itself, not of a link to it.
	file, err := filepath.EvalSymlinks(program)
	if err != nil {
		return nil, err
	}
	p := delivery.Without(l.program)
	p.Path, p.Args, p.MemoryMB = l.path, []string{l.path, "--list", file}, 0
	launcher, err := launch.New(p)
	if err != nil {
		return nil, err
	}
	defer launcher.Close()
	o, err := launcher.Run(launch.Options{Env: env}, input.Input{}, listTime)
	if err != nil {
		return nil, err
	}
	if o.Status != exec.Exited || o.ExitCode != 0 {
		complaint, _, _ := bytes.Cut(bytes.TrimPrefix(o.Stderr, []byte(file+": ")), []byte("\n"))
		return nil, fmt.Errorf("its loader says %q", complaint)
	}
	var loaded []library
	for _, m := range listLine.FindAllStringSubmatch(string(o.Stdout), -1) {
		lib := library{name: cmp.Or(m[1], m[2]), path: l.absolute(m[2])}
		if _, err := os.Stat(lib.path); err == nil && !paths.Same(lib.path, l.path) { // the vDSO is no file
			loaded = append(loaded, lib)
		}
	}
	return loaded, nil
}

func (l loader) absolute(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.program.Dir, path)
	}
	return paths.ResolveFolder(path)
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
	if preloaded, err := l.list(l.program.Path, "LD_PRELOAD="+name, "AFL_PRELOAD="); err == nil {
		for _, lib := range preloaded {
			if lib.name == name {
				return lib.path, nil
			}
		}
	}
	if len(names) == 0 {
		return "", errors.New("no such library was found, and the program loads none at its start; give the path of a plug-in, or leave out --lib")
	}
	return "", fmt.Errorf("no such library was found; give its path, or one of: %s", strings.Join(names, ", "))
}

package libs

import (
	"bytes"
	"debug/elf"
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
	"spotfuzz/internal/run/launch"
)

// listTime only guards against a loader that hangs.
const listTime = time.Minute

// library is one file that a program loads.
type library struct {
	name string // as asked for; empty for a plug-in
	path string // absolute
}

// loader is the dynamic loader of one program.
type loader struct {
	program exec.Program
	path    string   // empty for a static program
	needed  []string // the program's direct dependencies
}

// newLoader fails for a file that is not a sound x86-64 ELF.
func newLoader(p exec.Program) (l loader, ok bool) {
	im, err := elfimage.Open(p.Path)
	if err != nil {
		return l, false
	}
	l = loader{program: p, needed: im.Strings(elf.DT_NEEDED)}
	l.program.HeapCheck = false
	if interp := im.Prog(elf.PT_INTERP); interp != nil {
		l.path = unix.ByteSliceToString(im.Slice(interp.Vaddr, interp.Filesz))
	}
	return l, true
}

// listLine is a line of `ld.so --list`, from glibc and musl alike. A library
// that was asked for by path has no "NAME => ".
var listLine = regexp.MustCompile(`(?m)^\t(?:(.+?) => )?(.+) \(0x[[:xdigit:]]+\)$`)

// list returns what the loader maps at the start, under some more settings.
// None of the program's code runs.
func (l loader) list(env ...string) ([]library, error) {
	// $ORIGIN is the folder of the file itself, not of a link to it.
	file, err := filepath.EvalSymlinks(l.program.Path)
	if err != nil {
		return nil, err
	}
	p := l.program
	p.Path, p.Args, p.InputPath, p.MemoryMB = l.path, []string{l.path, "--list", file}, "", 0
	launcher, err := launch.New(p)
	if err != nil {
		return nil, err
	}
	defer launcher.Close()
	o, err := launcher.Run(launch.Options{Env: env}, nil, listTime)
	if err != nil {
		return nil, err
	}
	if o.Status != exec.Exited || o.ExitCode != 0 {
		complaint, _, _ := bytes.Cut(bytes.TrimPrefix(o.Stderr, []byte(file+": ")), []byte("\n"))
		return nil, fmt.Errorf("its loader says %q", complaint)
	}
	var loaded []library
	for _, m := range listLine.FindAllStringSubmatch(string(o.Stdout), -1) {
		lib := library{name: m[1], path: l.absolute(m[2])}
		if lib.name == "" {
			lib.name = m[2]
		}
		if _, err := os.Stat(lib.path); err == nil && !paths.Same(lib.path, l.path) { // the vDSO is no file
			loaded = append(loaded, lib)
		}
	}
	return loaded, nil
}

// plugIns returns what the program loads by itself in a dry run of each input.
func (l loader) plugIns(inputs [][]byte) (found []library, err error) {
	// With the user's preloads this time, which are no plug-ins.
	known, err := l.list()
	if err != nil {
		return nil, err
	}
	launcher, err := launch.New(l.program)
	if err != nil {
		return nil, err
	}
	defer launcher.Close()
	deadline := time.Now().Add(dryRunTime)
	for _, input := range inputs {
		if time.Now().After(deadline) {
			break
		}
		mapped, err := dryRun(launcher, input)
		if err != nil {
			return found, err
		}
		for _, path := range mapped {
			if slices.ContainsFunc(known, func(lib library) bool { return paths.Same(lib.path, path) }) {
				continue
			}
			known = append(known, library{path: path})
			// What the program unpacks into its scratch space is gone by the next run.
			if !strings.HasPrefix(path, launcher.Scratch()) && isLibrary(path) {
				found = append(found, library{path: path})
			}
		}
	}
	return found, nil
}

// isLibrary tells a plug-in from other files that are mapped as code: a JIT
// compiler's cache, or the program itself.
func isLibrary(path string) bool {
	im, err := elfimage.Open(path)
	return err == nil && im.IsLibrary()
}

func (l loader) absolute(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.program.Dir, path)
	}
	return resolveFolder(path)
}

// resolveFolder keeps the file's name, by which it is asked for. The folder's
// links go first, since "link/../lib" is not what filepath.Clean makes of it.
func resolveFolder(path string) string {
	dir, name := filepath.Split(path)
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		return filepath.Join(real, name)
	}
	return path
}

// Package host gives a shared library a program, its driver, so that it can be fuzzed as any program is.
package host

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/driver"
	"spotfuzz/internal/target/input"
)

// folder, in a workspace, has a name that no campaign can have.
const folder = ".host"

// loadTime only guards against a constructor that hangs.
const loadTime = 20 * time.Second

// Adopt makes a driver the workspace's program, if that is a library with a
// function to fuzz. If it is that driver already, the function may have changed.
func Adopt(w *workspace.Workspace) error {
	library := w.Program.Path
	if image, err := elfimage.Open(w.Program.Library); err == nil {
		coverLibrary(w, w.Program.Library, image)
	}
	if strings.HasPrefix(library, filepath.Join(w.Dir, folder)+"/") && len(w.Program.Args) == 3 {
		library = w.Program.Args[1]
	}
	image, err := elfimage.Open(library)
	if err != nil || !image.IsLibrary() || image.Prog(elf.PT_INTERP) != nil || w.Function == "" {
		return nil // what is wrong with a program is said when it is rewritten
	}
	name := filepath.Base(library)
	spec, err := symbols.ParsePoint(w.Function, name, library)
	if err != nil {
		return fmt.Errorf("--function: %w", err)
	}
	place := cmp.Or(spec.Name, fmt.Sprintf("%#x", spec.Start))
	w.Function = name + "+" + place
	var functions []symbols.Named
	for _, s := range image.Symbols() {
		if s.Type == elf.STT_FUNC && spec.Name != "" {
			functions = append(functions, symbols.Named{Symbol: s.Name, Addr: s.Addr})
		}
	}
	addr, found, err := spec.Pick(functions)
	if err != nil {
		return fmt.Errorf("--function %s: %w", place, err)
	}
	if !found && spec.Name != "" {
		return fmt.Errorf("cannot call %s: %s has no such function; check its name, or give its address", place, library)
	} else if found {
		place = fmt.Sprintf("%#x", addr) // it need not be exported
	}

	p, path := w.Program, placeOf(w, library, name+"-host")
	p.Path = library
	links, _, err := linksFor(p, image)
	if err == nil {
		err = writeDriver(path, image, links)
	}
	if err != nil {
		return err
	}
	w.Program.Path, w.Program.Args, w.ArgsKnown = path, []string{path, library, place}, true
	coverLibrary(w, library, image)
	return checkLoads(w, library)
}

// placeOf gives each library a program of its own, so that a change of library is one of program.
func placeOf(w *workspace.Workspace, library, name string) string {
	return filepath.Join(w.Dir, folder, fmt.Sprintf("%.4x", sha256.Sum256([]byte(library))), name)
}

// writeDriver leaves alone a file that a campaign may be running.
func writeDriver(path string, library *elfimage.Image, links driver.Links) error {
	file, err := driver.File(library, links)
	if old, _ := os.ReadFile(path); err != nil || bytes.Equal(old, file) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, file, 0o755)
}

func coverLibrary(w *workspace.Workspace, library string, image *elfimage.Image) {
	all := []string{library}
	if !w.Rewrite.NoLibs {
		all = append(all, libs.WithoutRuntimes(image.Strings(elf.DT_NEEDED))...)
	}
	for _, lib := range all {
		if !slices.Contains(w.Rewrite.Libs, lib) {
			w.Rewrite.Libs = append(w.Rewrite.Libs, lib)
		}
	}
}

func checkLoads(w *workspace.Workspace, library string) error {
	l, err := launch.New(w.Program)
	if err != nil {
		return err
	}
	defer l.Close()
	const loaderFailed = 127
	outcome, err := l.Run(launch.Options{Env: []string{"LD_BIND_NOW=1"}}, input.Input{}, loadTime)
	if said := bytes.TrimSpace(outcome.Stderr); err == nil && outcome.ExitCode == loaderFailed && len(said) > 0 {
		return fmt.Errorf("cannot call %s: %s; check that LD_LIBRARY_PATH leads to all that %s needs",
			w.Function, bytes.TrimPrefix(said, []byte(w.Program.Path+": ")), library)
	}
	return err
}

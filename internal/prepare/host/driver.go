package host

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/prepare/sysroot"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/driver"
	"spotfuzz/internal/target/marks"
)

// AdoptDriver makes a driver the workspace's program, if that is a library with no --function. It returns the symbols that the driver stands in for.
func AdoptDriver(w *workspace.Workspace) (standIns []string, err error) {
	p := &w.Program
	if p.Library != "" { // it is made again, in case anything has changed
		p.Path, p.Args, p.Library, w.Named = p.Library, p.Args[:1], "", ""
	}
	image, err := elfimage.OpenAny(p.Path)
	// A loader is a library too, which starts the program that it is given.
	if err != nil || image.IsProgram() || image.Header.Entry != 0 && image.Tag(elf.DT_NEEDED) == 0 && len(p.Args) > 1 || w.Function != "" {
		if p.Calls != "" {
			return nil, fmt.Errorf("--call is for a shared library, without --function; name one in place of %s", p.Args[0])
		}
		return nil, nil // what is wrong with a program is said when it is rewritten
	}
	if len(p.Args) > 1 || w.Entry != "" || w.Exit != "" {
		return nil, fmt.Errorf("%s is a library, which takes no arguments, --entry or --exit; --call says how to call it", p.Args[0])
	}
	links, root, err := linksFor(*p, image)
	if err != nil {
		return nil, err
	}
	path := placeOf(w, p.Path, driver.Name)
	if links, err = completeLinks(*p, image, links, root); err == nil {
		err = writeDriver(path, image, links)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", p.Args[0], err)
	}
	if image.IsNative() {
		coverLibrary(w, p.Path, image)
	}
	p.Library, p.Path, p.Args, w.ArgsKnown = p.Path, path, []string{p.Args[0], marks.Main}, true
	return slices.Concat(links.Functions, links.Variables), nil
}

// linksFor finds the C library that suits a library.
func linksFor(p exec.Program, library *elfimage.Image) (driver.Links, rooted.Root, error) {
	root, loader, err := emulator.LoaderFor(p, library)
	if err != nil {
		return driver.Links{}, "", err
	}
	links := driver.Links{Loader: loader, Needed: []string{p.Path}}
	if strings.Contains(loader, "ld-musl") {
		return links, root, nil // which is all of that library
	}
	real, _ := root.Find(loader)
	for _, name := range []string{"libc.so.6", "libdl.so.2", "libc.so.0", "libdl.so.0", "libdl.so.1"} {
		if _, err := os.Lstat(filepath.Join(filepath.Dir(real), name)); err == nil {
			links.Needed = append(links.Needed, name)
		}
	}
	return links, root, nil
}

// completeLinks adds the library's own folder if its libraries are found only there, as an SDK's are, and the symbols that it expects of a host.
func completeLinks(p exec.Program, library *elfimage.Image, links driver.Links, root rooted.Root) (_ driver.Links, err error) {
	var missing []elfimage.Need
	for _, links.SearchPath = range []string{"", filepath.Dir(p.Path)} {
		file, fileErr := driver.File(library, links)
		if fileErr != nil {
			return links, fileErr
		}
		if missing, err = sysroot.Unresolved(file, library, root, filepath.SplitList(launch.Setting(p, "LD_LIBRARY_PATH"))); err == nil {
			break
		}
	}
	if err != nil {
		links.SearchPath = "" // the loader may know better, and otherwise says what it lacks
	}
	for _, symbol := range missing {
		switch symbol.Type {
		case elf.STT_TLS:
			return links, errors.New("it needs its host's thread-local variable " + symbol.Name + "; name the program that loads it")
		case elf.STT_OBJECT:
			links.Variables = append(links.Variables, symbol.Name)
		default:
			links.Functions = append(links.Functions, symbol.Name)
		}
	}
	return links, nil
}

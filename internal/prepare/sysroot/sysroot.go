// Package sysroot lets a program from another system's image run on that system's loader and libraries.
//
// It finds the root that a program lies in, and the libraries there. A guest then runs as package rooted
// says. Of an x86-64 program it makes a copy whose interpreter and search path lead there. The
// copy's code and addresses are the original's, so all else can treat it as the original.
package sysroot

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

	"github.com/google/renameio/v2"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/rooted"
)

// Copy writes the copy of the program at path below dir, and returns its path. It
// returns path itself for a program that needs none: a static or a foreign one.
func Copy(path, sysroot, dir string) (string, error) {
	image, err := elfimage.Open(path)
	if err != nil || image.Interpreter() == "" || sysroot == "/" {
		return path, nil // what is wrong with a program is said when it is rewritten
	}
	realRoot, rootErr := filepath.EvalSymlinks(sysroot)
	real, err := filepath.EvalSymlinks(path)
	if err := cmp.Or(rootErr, err); err != nil {
		return "", err
	}
	interpreter, s := image.Interpreter(), newSearch(rooted.Root(realRoot), image)
	loader, found := s.root.Find(interpreter)
	if !found {
		return "", fmt.Errorf("the program's loader is not there: %s has no %s", sysroot, interpreter)
	}
	if err := s.walk(image, real, true); err != nil {
		return "", err
	}

	// Each program and root has a folder of its own, so that a change of either is one of program.
	dir = filepath.Join(dir, fmt.Sprintf("%.4x", sha256.Sum256([]byte(path+"\x00"+realRoot))))
	lib := filepath.Join(dir, ".lib")
	searchPath := append([]string{lib}, s.path...)
	if i := slices.IndexFunc(searchPath, func(folder string) bool { return strings.ContainsAny(folder, ":$") }); i >= 0 {
		return "", fmt.Errorf("a loader cannot search %s; move it to a path with no : or $", searchPath[i])
	}
	ownLoader := filepath.Join(lib, filepath.Base(interpreter))
	if err := s.link(lib, loader, ownLoader); err != nil {
		return "", err
	}
	copied := filepath.Join(dir, filepath.Base(path))
	return copied, s.writeProgram(copied, image, ownLoader, searchPath)
}

// link fills the folder lib with a link to each library, since those in the root may be
// absolute, and with a copy of the loader, since unpacking often loses its mode.
func (s *search) link(lib, loader, ownLoader string) error {
	if err := os.MkdirAll(lib, 0o755); err != nil {
		return err
	}
	for name, real := range s.found {
		link := filepath.Join(lib, filepath.Base(name))
		if old, _ := os.Readlink(link); old == real || link == ownLoader {
			continue
		}
		if err := renameio.Symlink(real, link); err != nil {
			return err
		}
	}
	data, err := os.ReadFile(loader)
	if err != nil {
		return err
	}
	return writeIfChanged(ownLoader, data)
}

func (s *search) writeProgram(path string, image *elfimage.Image, loader string, searchPath []string) error {
	e := image.Extend(false)
	e.RenameNeeded(filepath.Base)
	e.SetSearchPath(elf.DT_RPATH, strings.Join(searchPath, ":"))
	needed := image.Strings(elf.DT_NEEDED)
	for _, name := range s.unled {
		if !slices.Contains(needed, name) {
			e.AddNeeded(name)
			needed = append(needed, name)
		}
	}
	const pageSize = 4096
	name := append([]byte(loader), 0)
	var file memory
	err := e.WriteTo(&file, &elfimage.Addition{
		Bytes: name, Headers: []elfimage.Header{{Type: elf.PT_INTERP, Addr: e.Start(), Size: uint64(len(name))}},
		ZeroAddr: (e.Start() + uint64(len(name)) + pageSize - 1) &^ (pageSize - 1), ZeroSize: pageSize,
	})
	if err != nil {
		return err
	}
	return writeIfChanged(path, file)
}

// writeIfChanged leaves alone a file that a campaign may be running.
func writeIfChanged(path string, data []byte) error {
	if old, _ := os.ReadFile(path); bytes.Equal(old, data) {
		return nil
	}
	return renameio.WriteFile(path, data, 0o755)
}

// memory is a file in the making.
type memory []byte

func (m *memory) WriteAt(data []byte, at int64) (int, error) {
	*m = append(*m, make([]byte, max(0, int(at)+len(data)-len(*m)))...)
	return copy((*m)[at:], data), nil
}

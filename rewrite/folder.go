package rewrite

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/support"
)

// maxSiblings bounds the files beside a program that are linked beside its
// builds. A folder with more is a general one, such as /usr/bin.
const maxSiblings = 256

// prepareFolder clears away an earlier rewrite, manifest first, so that an
// interrupted one is never taken for whole.
func (j *job) prepareFolder() error {
	dir := j.manifest.Dir
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, m := range j.modules {
		for parent := filepath.Dir(m.realPath()); parent != "/"; parent = filepath.Dir(parent) {
			if paths.Same(parent, dir) {
				return fmt.Errorf("%s lies in %s, where the rewritten files go; choose another workspace", m.path, dir)
			}
		}
	}
	if err := target.Remove(dir); err != nil {
		return err
	}
	errs := []error{os.Mkdir(filepath.Join(dir, target.MetaDir), 0o755)}
	for _, b := range j.manifest.Builds() {
		errs = append(errs, j.prepareBuild(b))
	}
	return errors.Join(errs...)
}

func (j *job) prepareBuild(b abi.Build) error {
	errs := []error{os.MkdirAll(j.manifest.LibDir(b), 0o755)}
	link := func(to, dir, name string) {
		if err := os.Symlink(to, filepath.Join(dir, name)); !errors.Is(err, fs.ErrExist) {
			errs = append(errs, err)
		}
	}
	for i, program := range j.modules {
		if !program.isProgram() {
			continue
		}
		dir := filepath.Dir(j.manifest.File(b, i))
		errs = append(errs, os.MkdirAll(dir, 0o755))
		link(program.realPath(), dir, support.OriginLink)
		for _, name := range program.siblings() {
			link(filepath.Join(program.origin(), name), dir, name)
		}
	}
	// Other modules ask for a library by its soname, whatever its file is called.
	// A build that has the same name replaces the link.
	for _, m := range j.modules[1:] {
		for _, soname := range m.image.Strings(elf.DT_SONAME) {
			if soname != m.entry().Name && !strings.Contains(soname, "/") && filepath.IsLocal(soname) {
				link(m.entry().Name, j.manifest.LibDir(b), soname)
			}
		}
	}
	return errors.Join(errs...)
}

// siblings lists the files beside a program that asks the kernel where it is.
// Calls through the C library are given the original's place, but those that a
// Go or static program, or a library that is not rewritten, makes are not.
func (m *module) siblings() []string {
	entries, _ := os.ReadDir(m.origin()) // a folder that cannot be listed has none to link
	if len(entries) > maxSiblings || !bytes.Contains(m.image.Data, []byte("/proc/self/exe")) {
		return nil
	}
	var names []string
	for _, e := range entries {
		holdsWorkspace := paths.Within(m.manifest.Dir, filepath.Join(m.origin(), e.Name()))
		if !holdsWorkspace && e.Name() != m.entry().Name {
			names = append(names, e.Name())
		}
	}
	return names
}

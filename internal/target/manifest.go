// Package target is the stored result of a rewrite: where the builds are, and
// what each edge id means. The rewriter writes it and the fuzzing side reads it.
package target

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sort"

	"github.com/google/renameio/v2"

	"spotfuzz/internal/base/stored"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
)

// Version is the format of the manifest and the edge tables.
const Version = 1

// MetaDir is the folder, inside a target's, for all but the fast program. Its
// name is one that no program has.
const MetaDir = ".spotfuzz"

// Manifest lists the rewritten modules.
type Manifest struct {
	Version int `json:"version"`
	// Runtime identifies the injected runtime. Builds that hold another must be made again.
	Runtime string `json:"runtime"`
	// TablesOnly is set if the modules were analysed but no builds were written.
	TablesOnly bool `json:"tables_only,omitempty"`
	// Checked is set if there is a checked build. If there can be none, Unchecked says why.
	Checked   bool   `json:"checked,omitempty"`
	Unchecked string `json:"unchecked,omitempty"`
	// Allocator is the program's own pair of functions, as it was named.
	Allocator string `json:"allocator,omitempty"`
	// Linked is the allocator that the program has in its own file, at the original's addresses.
	Linked failure.Linked `json:"linked_allocator,omitzero"`
	// Modules has the program first, then its libraries and helpers, in id order.
	Modules []Module `json:"modules"`
	// Files lists what the rewrite wrote, so that damage to it shows.
	Files []File `json:"files,omitempty"`

	// Dir is the absolute path of the target's folder.
	Dir string `json:"-"`
}

// Module is one ELF file.
type Module struct {
	Name   string `json:"name"` // file name of its builds
	Path   string `json:"path"` // absolute path of the original
	SHA256 string `json:"sha256"`
	// Helper is set for a program that the fuzzed one executes.
	Helper bool `json:"helper,omitempty"`
	// Driver is set for the program that calls a library. It gets no probes, which would only count its calls.
	Driver bool `json:"driver,omitempty"`
	// FirstEdge is the id of the module's edge 0, a multiple of the page size.
	FirstEdge uint32 `json:"first_edge"`
	// Edges is how many the timed build counts.
	Edges uint32 `json:"edges"`
	// Probed is how many of them, from the first on, the fast build counts. The
	// counts of the others are sums of these.
	Probed uint32 `json:"probed"`
	// Cells is how many of those, from the first on, are of the kind Cell.
	Cells uint32 `json:"cells,omitempty"`
	// MayBeRead has the addresses of the patches that its code may read as data.
	MayBeRead []uint64 `json:"may_be_read,omitempty"`
}

// Open reads the manifest in dir.
func Open(dir string) (*Manifest, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	m := &Manifest{Dir: dir}
	data, err := os.ReadFile(m.path())
	if err != nil {
		return nil, err
	}
	if err := stored.Unmarshal(data, m); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); rewrite the program again", m.path(), err)
	}
	if m.Version != Version {
		return nil, fmt.Errorf("%s has format version %d, and this spotfuzz reads version %d", m.path(), m.Version, Version)
	}
	if len(m.Modules) == 0 {
		return nil, fmt.Errorf("%s lists no program; rewrite the program again", m.path())
	}
	for _, module := range m.Modules {
		if module.Name != filepath.Base(module.Name) || !filepath.IsLocal(module.Name) {
			return nil, fmt.Errorf("%s is damaged (a module is named %q); rewrite the program again", m.path(), module.Name)
		}
	}
	return m, nil
}

// Save writes the manifest into m.Dir.
func (m *Manifest) Save() error {
	files, err := m.listFiles()
	if err != nil {
		return err
	}
	m.Files = files
	data, err := stored.Marshal(m)
	if err != nil {
		return err
	}
	return renameio.WriteFile(m.path(), data, 0o644)
}

func (m *Manifest) path() string { return filepath.Join(m.Dir, MetaDir, "manifest.json") }

// Builds lists those that the target has.
func (m *Manifest) Builds() []abi.Build {
	switch {
	case m.TablesOnly:
		return nil
	case m.Checked:
		return []abi.Build{abi.Fast, abi.Timed, abi.Cmp, abi.Checked}
	}
	return []abi.Build{abi.Fast, abi.Timed, abi.Cmp}
}

// File returns the path of one build of a module. Module 0 is the program.
func (m *Manifest) File(build abi.Build, module int) string {
	name := m.Modules[module].Name
	switch {
	case m.Modules[module].Helper:
		if build == abi.Checked { // only the fuzzed program's checks can be confirmed
			build = abi.Fast
		}
		return filepath.Join(m.Dir, MetaDir, fmt.Sprintf("%s-%d", build, module), name)
	case module > 0:
		return filepath.Join(m.LibDir(build), name)
	case build == abi.Fast:
		return filepath.Join(m.Dir, name)
	}
	return filepath.Join(m.Dir, MetaDir, build.String(), name)
}

// LibDir returns the folder of one build's libraries.
func (m *Manifest) LibDir(build abi.Build) string {
	return filepath.Join(m.Dir, MetaDir, build.String()+"-lib")
}

// MapSize is the size of the edge map: every id is below it.
func (m *Manifest) MapSize() uint32 {
	last := m.Modules[len(m.Modules)-1]
	return last.FirstEdge + abi.WindowSize(last.Edges)
}

// ModuleOf returns the module that an edge id belongs to, and its index there.
func (m *Manifest) ModuleOf(edge uint32) (module int, index uint32) {
	module = sort.Search(len(m.Modules), func(i int) bool { return m.Modules[i].FirstEdge > edge }) - 1
	return module, edge - m.Modules[module].FirstEdge
}

// Remove deletes what a rewrite wrote into dir, and nothing else: the manifest
// first, then the builds, the tables and the links.
func Remove(dir string) error {
	var errs []error
	if m, err := Open(dir); err == nil {
		errs = append(errs, os.Remove(m.path()))
		if err := os.Remove(m.File(abi.Fast, 0)); !errors.Is(err, os.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if e.Type() == os.ModeSymlink || e.Name() == MetaDir {
			errs = append(errs, os.RemoveAll(filepath.Join(dir, e.Name())))
		}
	}
	return errors.Join(append(errs, err)...)
}

// ModuleError is a failure to rewrite one of a target's files. Its message names the file.
type ModuleError struct {
	Path string
	Err  error
}

func (e *ModuleError) Error() string { return e.Err.Error() }
func (e *ModuleError) Unwrap() error { return e.Err }

package rewrite

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/support"
)

// origin is what $ORIGIN means in the original. For a program the loader asks
// the kernel, which has followed the links; for a library it follows none.
func (m *module) origin() string {
	if m.isProgram() {
		return filepath.Dir(m.realPath())
	}
	return filepath.Dir(m.path)
}

func (m *module) realPath() string {
	if resolved, err := filepath.EvalSymlinks(m.path); err == nil {
		return resolved
	}
	return m.path
}

func (j *job) libraries() []support.Library {
	var all []support.Library
	for _, m := range j.modules[1:] {
		if !m.isProgram() {
			all = append(all, support.Library{Path: m.path, Name: m.entry().Name})
		}
	}
	return all
}

// leadToLibraries makes a build find the rewritten libraries, and all others
// where the original did.
func (m *module) leadToLibraries(e *elfimage.Extension, b abi.Build) {
	if m.isProgram() && m.image.IsStatic() {
		return
	}
	expand := strings.NewReplacer("$ORIGIN", m.origin(), "${ORIGIN}", m.origin()).Replace
	e.RenameNeeded(func(name string) string {
		if !strings.Contains(name, "/") {
			return name
		}
		return m.rewrittenName(expand(name))
	})
	if m.needsAllocator(b) {
		e.NeedFirst(abi.CheckLibrary)
	}

	tag := elf.DT_RUNPATH
	if m.image.Strings(tag) == nil {
		tag = elf.DT_RPATH
	}
	old := strings.Join(m.image.Strings(tag), ":")
	path := expand(old)
	if len(m.modules) > 1 || m.needsAllocator(b) {
		here, _ := filepath.Rel(filepath.Dir(m.manifest.File(b, m.index)), m.manifest.LibDir(b)) // both are absolute
		path = strings.TrimSuffix("$ORIGIN/"+here+m.padding()+":"+path, ":")
		// Only DT_RPATH comes before LD_LIBRARY_PATH. It is not used without need,
		// since the libraries' own dependencies would then be looked for there too.
		if m.onLibraryPath() {
			tag = elf.DT_RPATH
		}
	}
	if path != old {
		e.SetSearchPath(tag, path)
	}
}

func (j *job) loadedByGlibc() bool {
	program := j.modules[0].image
	interpreter := program.Prog(elf.PT_INTERP)
	if interpreter == nil {
		return false
	}
	path, _, _ := bytes.Cut(program.At(interpreter.Vaddr), []byte{0})
	return strings.HasPrefix(filepath.Base(string(path)), "ld-linux")
}

// padding makes the path by which the loader finds a rewritten library no shorter than that of the original, which is written over it.
func (j *job) padding() string {
	longest := 0
	for _, m := range j.modules[1:] {
		longest = max(longest, len(m.path))
	}
	return strings.Repeat("/.", (longest+1)/2)
}

// onLibraryPath reports whether LD_LIBRARY_PATH leads to the original of a rewritten library.
func (j *job) onLibraryPath() bool {
	return slices.ContainsFunc(filepath.SplitList(j.LibraryPath), func(dir string) bool {
		// A relative folder depends on where the program runs.
		return !filepath.IsAbs(dir) || slices.ContainsFunc(j.modules[1:], func(m *module) bool {
			// The loader looks in glibc-hwcaps/LEVEL, and once looked in tls/PLATFORM, below each folder.
			return paths.Same(dir, m.origin()) || paths.Same(dir, filepath.Dir(m.origin())) || paths.Same(dir, filepath.Dir(filepath.Dir(m.origin())))
		})
	})
}

// rewrittenName returns the name of the copy of the library at path, or path if it has none.
func (j *job) rewrittenName(path string) string {
	if i := slices.IndexFunc(j.modules[1:], func(m *module) bool { return paths.Same(m.path, path) }); i >= 0 {
		return j.modules[1+i].entry().Name
	}
	return path
}

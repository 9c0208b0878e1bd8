package libs

import (
	"debug/elf"
	"path/filepath"
	"slices"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/prepare/evidence"
)

// Rewriting takes about half a second for each MiB of code, and a larger map
// slows every run. So the larger a library is, the more evidence it needs.
const (
	// small is the most code that is taken just for running after the input is read.
	// It may well treat all the seeds alike, if none gets past its first check.
	small = 512 << 10
	// big is the most code that is taken for any difference between inputs.
	big = 4 << 20
	// codePerBlock is how much of a big library one differing block speaks for. All
	// of LLVM is not worth rewriting for the few blocks with which a linker
	// plug-in tells an object file from bitcode.
	codePerBlock = 256 << 10
)

// wants says whether a library is to be rewritten without being named.
func (c *Choice) wants(path string) bool {
	if c.NoDefault || isRuntime(path) || has(c.Unfit, path) || c.onlyDecrypts(path) {
		return false
	}
	lib := c.seen(path)
	switch {
	case c.wasFound(path):
		return true
	case c.mayDecrypt(path):
		return lib != nil && lib.Differing > 0 && parses(lib)
	case lib != nil && lib.Executed:
		return lib.CodeSize <= small || lib.CodeSize <= big && c.isOwn(path)
	case c.isOwn(path):
		// Only a big one that is known to do no more than start up is left out.
		return !c.linksOf(path).onlyData && (lib == nil || lib.CodeSize <= big || lib.Ran || !c.study.ReadsInput)
	}
	return lib != nil && parses(lib)
}

// wasFound passes over a library once the loader takes another file of that name in its place.
func (c *Choice) wasFound(path string) bool {
	return has(c.Found, path) && !slices.ContainsFunc(c.loaded, func(lib library) bool {
		return filepath.Base(lib.path) == filepath.Base(path) && !paths.Same(lib.path, path)
	})
}

// parses reports whether the evidence is enough for a library of its size.
func parses(lib *evidence.Library) bool {
	switch {
	case lib.CodeSize <= small:
		return lib.Ran || lib.Differing > 0
	case lib.CodeSize <= big:
		return lib.Differing > 0
	}
	return lib.Differing >= lib.CodeSize/codePerBlock
}

// watches says whether more could be learnt of a library.
func (c *Choice) watches(lib *evidence.Library) bool {
	if paths.Same(lib.Path, c.path) {
		return false
	}
	if !c.NoDefault && c.mayDecrypt(lib.Path) && !c.onlyDecrypts(lib.Path) {
		return lib.Differing == 0 || !parses(lib)
	}
	if c.NoDefault || isRuntime(lib.Path) || c.isOwn(lib.Path) || c.onlyDecrypts(lib.Path) {
		return !lib.Ran
	}
	return !parses(lib)
}

// isOwn reports whether a library is likely to be part of the product: a direct
// dependency, or one from outside the system's folders.
func (c *Choice) isOwn(path string) bool {
	return !inSystem(path, c.program.Sysroot) || slices.ContainsFunc(c.loaded, func(lib library) bool {
		return slices.Contains(c.needed, lib.name) && paths.Same(lib.path, path)
	})
}

// seen returns the evidence on a library, or nil if no run has loaded it.
func (c *Choice) seen(path string) *evidence.Library {
	i := slices.IndexFunc(c.study.Libraries, func(lib *evidence.Library) bool { return lib.Path == path })
	if i < 0 {
		return nil
	}
	return c.study.Libraries[i]
}

// Uncovered names the libraries that run after the input is read, and have no
// probes when chosen are rewritten. Where that could not be seen, it names all others.
func (c *Choice) Uncovered(chosen []string) (names []string) {
	for _, lib := range c.all() {
		seen := c.seen(lib.path)
		runs := !c.study.ReadsInput || seen != nil && seen.Ran
		carried := !slices.ContainsFunc(c.carriers(lib.path), func(path string) bool { return !has(chosen, path) })
		if runs && !c.linksOf(lib.path).onlyData && (!has(chosen, lib.path) || !carried) {
			names = append(names, filepath.Base(lib.path))
		}
	}
	return names
}

// GiveUp leaves out a library that could not be rewritten, if only evidence
// chose it. It reports whether it did.
func (c *Choice) GiveUp(path string) bool {
	if has(c.Unfit, path) || paths.Same(path, c.program.Path) || c.isOwn(path) && !c.linksOf(path).program {
		return false
	}
	c.Unfit = append(c.Unfit, path)
	return true
}

// Doors names the imports whose call may run a library that is not covered yet: its functions, dlopen and exec.
func (c *Choice) Doors(chosen []string) map[string]bool {
	names := map[string]bool{"dlopen": true, "dlsym": true}
	for _, name := range starters {
		names[name] = true
	}
	for _, lib := range c.all() {
		if isRuntime(lib.path) || c.linksOf(lib.path).program || has(chosen, lib.path) || has(c.Unfit, lib.path) || c.onlyDecrypts(lib.path) {
			continue
		}
		for _, s := range elfimage.DynamicSymbols(lib.path) {
			if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC && elf.ST_BIND(s.Info) == elf.STB_GLOBAL {
				names[s.Name] = true
			}
		}
	}
	return names
}

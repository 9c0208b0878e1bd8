package libs

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/binary/elfimage"
)

// links is how a file asks for its libraries.
type links struct {
	needed []string
	// runPath and rPath say which kind of search path it has. A DT_RPATH holds
	// for the libraries' own dependencies too, unless they have a DT_RUNPATH.
	runPath, rPath bool
	// opens says that it may call dlopen: code that does has to name it.
	opens bool
	// program says that it is one, and executes that it may start another.
	program, executes bool
	// onlyData says that it has no code to rewrite, as a library of tables may not.
	onlyData bool
}

func readLinks(im *elfimage.Image) links {
	return links{
		needed: im.Strings(elf.DT_NEEDED), runPath: im.Strings(elf.DT_RUNPATH) != nil, rPath: im.Strings(elf.DT_RPATH) != nil,
		opens: bytes.Contains(im.Data, []byte("dlopen\x00")), onlyData: len(im.Text()) == 0,
		program: im.IsProgram(), executes: slices.ContainsFunc(starters, func(name string) bool { return bytes.Contains(im.Data, []byte(name+"\x00")) }),
	}
}

func (c *Choice) linksOf(path string) links {
	found, known := c.fileLinks[path]
	if known {
		return found
	}
	if im, err := elfimage.Open(path); err == nil {
		found = readLinks(im)
	}
	c.fileLinks[path] = found
	return found
}

func (c *Choice) opensPlugIns(path string) bool { return !isRuntime(path) && c.linksOf(path).opens }

// carriers returns the libraries that must be rewritten for the copy of the one
// at path to be loaded, since unchanged they would lead to its original.
func (c *Choice) carriers(path string) []string {
	all := c.all()
	at := slices.IndexFunc(all, func(lib library) bool { return lib.path == path })
	if at < 0 || isRuntime(path) || slices.Contains(c.needed, all[at].name) {
		return nil
	}
	// The first to ask for a library settles where it comes from.
	for _, asker := range all[:at] {
		links := c.linksOf(asker.path)
		if !slices.Contains(links.needed, all[at].name) {
			continue
		}
		if c.runPath || links.runPath || links.rPath || strings.Contains(all[at].name, "/") {
			return []string{asker.path}
		}
		return nil // the program's DT_RPATH leads to the copy
	}
	lib := c.seen(path)
	if lib == nil || lib.OpenedBy == "" {
		return nil
	}
	return c.openers(lib.OpenedBy, all[:at])
}

// openers returns the libraries whose call of dlopen returned to the file caller.
func (c *Choice) openers(caller string, loaded []library) (found []string) {
	if c.opensPlugIns(caller) {
		if paths.Same(caller, c.program.Path) {
			return nil
		}
		return []string{caller}
	}
	// It was a tail call, from any that can make one.
	for _, lib := range loaded {
		if c.opensPlugIns(lib.path) {
			found = append(found, lib.path)
		}
	}
	return found
}

func (c *Choice) canCarry(path string) bool {
	lib := c.seen(path)
	return !isRuntime(path) && !has(c.Unfit, path) && (lib == nil || lib.CodeSize <= big)
}

// Bypassed names the rewritten libraries whose originals the loader gives to a
// build of the program, as it does when its search path has changed since.
func (c *Choice) Bypassed(build string, rewritten []string) (names []string) {
	if c.path == "" || len(rewritten) == 0 {
		return nil
	}
	loaded, _ := c.list(build, "LD_PRELOAD=", "AFL_PRELOAD=") // starting the build will say what is wrong
	for _, lib := range loaded {
		if has(rewritten, lib.path) {
			names = append(names, filepath.Base(lib.path))
		}
	}
	return names
}

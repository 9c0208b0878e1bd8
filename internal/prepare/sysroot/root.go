package sysroot

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/rooted"
)

// systems has what differs between processors in where loaders look last, by distribution.
var systems = map[elf.Machine]struct{ triplets, musl, suffix string }{
	elf.EM_X86_64:  {"x86_64-linux-gnu", "x86_64", "64"},
	elf.EM_AARCH64: {"aarch64-linux-gnu", "aarch64", "64"},
	elf.EM_386:     {"i386-linux-gnu", "i386", "32"},
	elf.EM_ARM:     {"arm-linux-gnueabihf arm-linux-gnueabi", "arm armhf", ""},
	elf.EM_MIPS:    {"mipsel-linux-gnu mips-linux-gnu", "mips mipsel mips-sf mipsel-sf", ""},
}

// folders returns the root's search path, as its own loader would see it.
func (s *search) folders() []string {
	system, folders := systems[s.program.Machine()], s.configured("/etc/ld.so.conf", maxIncludes)
	for name := range strings.FieldsSeq(system.musl) {
		folders = append(folders, s.configured("/etc/ld-musl-"+name+".path", 0)...)
	}
	for triplet := range strings.FieldsSeq(system.triplets) {
		folders = append(folders, "/lib/"+triplet, "/usr/lib/"+triplet)
	}
	return append(folders, "/lib"+system.suffix, "/usr/lib"+system.suffix, "/lib", "/usr/lib", "/usr/local/lib")
}

// maxIncludes ends a configuration that includes itself. Distributions nest one deep.
const maxIncludes = 4

// configured returns the folders that one of the loader's files lists.
func (s *search) configured(file string, depth int) (folders []string) {
	real, _ := s.root.Find(file)
	text, _ := os.ReadFile(real) // most roots lack one or both
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		pattern, include := strings.CutPrefix(strings.TrimSpace(line), "include ")
		if !include {
			folders = append(folders, strings.FieldsFunc(line, func(c rune) bool { return c == ':' || unicode.IsSpace(c) })...)
			continue
		}
		pattern = strings.TrimSpace(pattern)
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(filepath.Dir(file), pattern)
		}
		matches, _ := fs.Glob(os.DirFS(string(s.root)), filepath.Clean(pattern)[1:]) // a bad pattern matches nothing
		for i := 0; i < len(matches) && depth > 0; i++ {
			folders = append(folders, s.configured("/"+matches[i], depth-1)...)
		}
	}
	return folders
}

// search is the walk over a program's dependencies.
type search struct {
	root    rooted.Root
	program *elfimage.Image
	// path has the real paths of the folders to look in.
	path []string
	// found has the real path of each library, by the name that it is needed under.
	found map[string]string
	// unled are needed by a file with a DT_RUNPATH, for which the program's search path does not hold.
	unled []string
}

func newSearch(root rooted.Root, program *elfimage.Image) *search {
	return &search{root: root, program: program, found: map[string]string{}}
}

// addFolders takes a search path, in which $ORIGIN is the folder of the file at real.
func (s *search) addFolders(folders []string, real string) {
	for _, folder := range folders {
		folder = strings.ReplaceAll(folder, "${ORIGIN}", "$ORIGIN")
		found, ok := s.root.Find(folder)
		// A guest's loader also sees the folders that only this machine has.
		if strings.Contains(folder, "$ORIGIN") || !s.program.IsNative() {
			found = s.root.Resolve(strings.ReplaceAll(folder, "$ORIGIN", filepath.Dir(real)), true)
			ok = exists(found)
		}
		if ok && !slices.Contains(s.path, found) {
			s.path = append(s.path, found)
		}
	}
}

// missingError names a library that is in none of the folders.
type missingError struct {
	name, user string
	root       rooted.Root
}

func (e *missingError) Error() string {
	return fmt.Sprintf("%s needs %s, which is in none of the library folders of %s", e.user, e.name, e.root)
}

// muslsOwn matches the libraries that musl's loader is itself.
var muslsOwn = regexp.MustCompile(`^lib(c|pthread|rt|m|dl|util|xnet)\.`)

// isLoader reports a library that is there already.
func (s *search) isLoader(name string) bool {
	loader := filepath.Base(s.program.Interpreter())
	return name == loader || name == "ld-linux-x86-64.so.2" || strings.Contains(loader, "ld-musl") && muslsOwn.MatchString(name)
}

// walk finds all that the file at real needs, and all that they need.
func (s *search) walk(image *elfimage.Image, real string, top bool) error {
	runPath := image.Strings(elf.DT_RUNPATH)
	s.addFolders(filepath.SplitList(strings.Join(append(image.Strings(elf.DT_RPATH), runPath...), ":")), real)
	if top {
		s.addFolders(s.folders(), real)
	}
	for _, name := range image.Strings(elf.DT_NEEDED) {
		if s.isLoader(name) {
			continue
		}
		if !top && runPath != nil {
			s.unled = append(s.unled, name)
		}
		if s.found[name] != "" {
			continue
		}
		library, path := s.find(name)
		if library == nil {
			return &missingError{name, filepath.Base(real), s.root}
		}
		s.found[name] = path
		if err := s.walk(library, path, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) find(name string) (*elfimage.Image, string) {
	folders := s.path
	if filepath.IsAbs(name) {
		folders = []string{string(s.root), "/"} // a driver names its library by the real path
	}
	for _, folder := range folders {
		real := s.root.Resolve(filepath.Join(folder, name), true)
		if image := s.fitting(real); image != nil {
			return image, real
		}
	}
	return nil, ""
}

// fitting passes over a file for another processor, as a loader does.
func (s *search) fitting(real string) *elfimage.Image {
	if image, err := elfimage.OpenAny(real); err == nil && image.SameProcessor(s.program) {
		return image
	}
	return nil
}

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

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/elfimage"
)

// root is a folder that stands for "/".
type root string

// resolve returns the real path of a file in the root. A link to an absolute
// path, as images have many, stays inside it.
func (r root) resolve(path string) (string, error) {
	dir, err := os.Open(string(r))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	fd, err := unix.Openat2(int(dir.Fd()), path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: filepath.Join(string(r), path), Err: err}
	}
	defer unix.Close(fd)
	return os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
}

// usualFolders are where loaders look last, by distribution.
var usualFolders = []string{"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"}

// folders returns the root's search path, as its own loader would see it.
func (r root) folders() []string {
	return slices.Concat(r.configured("/etc/ld.so.conf", maxIncludes), r.configured("/etc/ld-musl-x86_64.path", 0), usualFolders)
}

// maxIncludes ends a configuration that includes itself. Distributions nest one deep.
const maxIncludes = 4

// configured returns the folders that one of the loader's files lists.
func (r root) configured(file string, depth int) (folders []string) {
	real, _ := r.resolve(file)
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
		matches, _ := fs.Glob(os.DirFS(string(r)), filepath.Clean(pattern)[1:]) // a bad pattern matches nothing
		for i := 0; i < len(matches) && depth > 0; i++ {
			folders = append(folders, r.configured("/"+matches[i], depth-1)...)
		}
	}
	return folders
}

// search is the walk over a program's dependencies.
type search struct {
	root
	musl bool
	// path has the real paths of the folders to look in.
	path []string
	// found has the real path of each library, by the name that it is needed under.
	found map[string]string
	// unled are needed by a file with a DT_RUNPATH, for which the program's search path does not hold.
	unled []string
}

// inside returns a real path as seen from the root. It reports false for one outside it.
func (r root) inside(real string) (string, bool) {
	rest, ok := strings.CutPrefix(real+"/", strings.TrimSuffix(string(r), "/")+"/")
	return "/" + rest, ok
}

// addFolders takes a search path, in which $ORIGIN is the folder of the file at real.
func (s *search) addFolders(folders []string, real string) {
	origin, inRoot := s.inside(filepath.Dir(real))
	for _, folder := range folders {
		folder = strings.ReplaceAll(folder, "${ORIGIN}", "$ORIGIN")
		found, err := s.resolve(strings.ReplaceAll(folder, "$ORIGIN", origin))
		if !inRoot && strings.Contains(folder, "$ORIGIN") {
			found, err = filepath.EvalSymlinks(strings.ReplaceAll(folder, "$ORIGIN", filepath.Dir(real)))
		}
		if err == nil && !slices.Contains(s.path, found) {
			s.path = append(s.path, found)
		}
	}
}

// muslsOwn matches the libraries that musl's loader is itself.
var muslsOwn = regexp.MustCompile(`^lib(c|pthread|rt|m|dl|util|xnet)\.`)

// walk finds all that the file at real needs, and all that they need.
func (s *search) walk(image *elfimage.Image, real string, top bool) error {
	runPath := image.Strings(elf.DT_RUNPATH)
	s.addFolders(filepath.SplitList(strings.Join(append(image.Strings(elf.DT_RPATH), runPath...), ":")), real)
	if top {
		s.addFolders(s.folders(), real)
	}
	for _, name := range image.Strings(elf.DT_NEEDED) {
		if name == "ld-linux-x86-64.so.2" || s.musl && muslsOwn.MatchString(name) { // the loader is there already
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
			return fmt.Errorf("%s needs %s, which is in none of the library folders of %s", filepath.Base(real), name, s.root)
		}
		s.found[name] = path
		if err := s.walk(library, path, false); err != nil {
			return err
		}
	}
	return nil
}

// find passes over a file of that name for another architecture, as a loader does.
func (s *search) find(name string) (*elfimage.Image, string) {
	folders := s.path
	if filepath.IsAbs(name) {
		folders = []string{string(s.root)}
	}
	for _, folder := range folders {
		real := filepath.Join(folder, name)
		if path, ok := s.inside(folder); ok {
			real, _ = s.resolve(path + name) // an empty path does not open
		}
		if image, err := elfimage.Open(real); err == nil {
			return image, real
		}
	}
	return nil, ""
}

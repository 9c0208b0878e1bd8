// Package rooted makes a folder stand for "/" for a program that runs under plain QEMU.
//
// An absolute path is looked up in the root first, and a symbolic link that lies in the root never leads
// out of it. /proc, /dev and /sys are this machine's, and so is a file that only this machine has, such
// as the input. A new name is made in the root. A program that is executed runs under the same QEMU.
//
// QEMU's own -L does too little: it leaves links to the kernel, and passes over statx, chdir, execve and
// most other calls. A chroot needs privileges, and would take QEMU's own libraries away. So a tracer
// changes the paths in QEMU's system calls. That is Redirect where spotfuzz traces the run anyway, and
// else the program in wrapper/, which exports carry too. The simulated kernel has the same rules in fs/sysroot.c.
package rooted

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Root is the real path of a folder that stands for "/".
type Root string

// Holds reports whether a real path is the root or lies in it.
func (r Root) Holds(real string) bool {
	return strings.HasPrefix(real+"/", strings.TrimSuffix(string(r), "/")+"/")
}

// Find returns the real path of a file that the root itself has.
func (r Root) Find(path string) (real string, found bool) {
	real, reached := r.walk("", r.top(path), path, true)
	return real, reached == whole
}

// Resolve returns the file that a program means by an absolute path. Unless follow is set, that may be a link.
func (r Root) Resolve(path string, follow bool) string { return r.resolve("", "", path, follow) }

// resolve takes a relative path from folder. View is put before each path that is looked at.
func (r Root) resolve(view, folder, path string, follow bool) string {
	inRoot, reached := "", nothing
	if filepath.IsAbs(path) {
		// This machine's loader has nothing to say to another's.
		if inRoot, reached = r.walk(view, r.top(path), path, follow); reached == whole || reached == folders && strings.HasPrefix(path, "/etc/ld.so.") {
			return inRoot
		}
		folder = "/"
	}
	here, reachedHere := r.walk(view, folder, path, follow)
	if reachedHere != whole && reached == folders {
		return inRoot
	}
	return here
}

// top is where an absolute path starts.
func (r Root) top(path string) string {
	if first, _, _ := strings.Cut(strings.TrimLeft(path, "/"), "/"); slices.Contains([]string{"proc", "dev", "sys"}, first) {
		return "/"
	}
	return string(r)
}

// reach is how much of a path exists.
type reach int

const (
	nothing reach = iota
	folders       // all but the last name
	whole
)

// maxLinks is the kernel's limit.
const maxLinks = 40

func (r Root) walk(view, at, path string, follow bool) (string, reach) {
	// A relative path may leave the root by "..", as one that names the seeds does.
	confined := filepath.IsAbs(path) && at == string(r)
	for links := 0; ; {
		name, rest, slash := strings.Cut(strings.TrimLeft(path, "/"), "/")
		if path = rest; name == "" {
			return at, whole
		}
		if name == ".." && confined && at == string(r) {
			continue
		}
		if slash {
			rest = "/" + rest
		}
		next := filepath.Join(at, name)
		if next == "/proc" { // only the kernel can follow its links
			return next + rest, whole
		}
		var status unix.Stat_t
		switch err := unix.Lstat(view+next, &status); {
		case err == unix.ENOENT && strings.Trim(rest, "/") == "":
			return next + rest, folders
		case err != nil, slash && status.Mode&unix.S_IFMT == unix.S_IFREG, links > maxLinks:
			return next + rest, nothing
		case status.Mode&unix.S_IFMT != unix.S_IFLNK || !slash && !follow:
			at = next
			continue
		}
		target, _ := os.Readlink(view + next) // one that has just gone leads to its folder
		links, path, confined = links+1, target+rest, confined || r.Holds(at)
		if filepath.IsAbs(target) && r.Holds(at) {
			at = r.top(target)
		} else if filepath.IsAbs(target) {
			at = "/"
		}
	}
}

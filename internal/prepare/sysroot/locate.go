package sysroot

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/rooted"
)

// Locate returns the file that a command's first word stands for, and the root that it lies in, if any.
// Given is the root that the user named, or empty. The file is name itself unless the root leads elsewhere.
func Locate(name, given string) (file, root string, err error) {
	path, err := filepath.Abs(name)
	if err != nil || given == "" && !strings.Contains(name, "/") && !exists(name) {
		return name, "", err
	}
	if given == "" {
		root, path = around(path)
	} else {
		r, err := open(given)
		if err != nil {
			return "", "", err
		}
		root, path = given, r.Resolve(path, true)
	}
	if here, _ := filepath.EvalSymlinks(name); root == "" || here == path || !exists(path) && !isLink(name) {
		return name, root, nil
	}
	return path, root, nil
}

func open(folder string) (rooted.Root, error) {
	real, err := filepath.EvalSymlinks(folder)
	if info, _ := os.Stat(real); err == nil && (info == nil || !info.IsDir()) {
		err = fmt.Errorf("%s is not a folder; unpack the image first, with unsquashfs or binwalk -e", folder)
	}
	if err != nil {
		return "", fmt.Errorf("--sysroot: %w", err)
	}
	return rooted.Root(real), nil
}

// around looks for a root in the folders above a program, and returns the program's real path in it.
// That is the nearest with the program's loader, or for a static guest the nearest that is laid out as a system.
func around(path string) (root, real string) {
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		folder = filepath.Dir(path) // a link on the way may lead somewhere only in the root
	}
	path = filepath.Join(folder, filepath.Base(path))
	for ; folder != "/"; folder = filepath.Dir(folder) {
		// Where /lib is a link to usr/lib, ROOT/usr has the loader too.
		if root != "" && filepath.Base(root) != "usr" {
			break
		}
		if file, found := rooted.Root(folder).Find(strings.TrimPrefix(path, folder)); found && isRootOf(rooted.Root(folder), file) {
			root, real = folder, file
		} else if root != "" {
			break
		}
	}
	if root == "/usr" { // this machine's own
		return "", ""
	}
	return root, real
}

func isRootOf(r rooted.Root, program string) bool {
	has := func(path string) bool {
		real, found := r.Find(path)
		return found && r.Holds(real)
	}
	image, err := elfimage.OpenAny(program)
	switch {
	case err != nil:
		return false
	case image.Interpreter() != "":
		return has(image.Interpreter())
	case !image.IsProgram():
		return emulator.LoaderIn(string(r), image) != ""
	}
	return !image.IsNative() && has("/etc") && (has("/bin") || has("/sbin") || has("/usr/bin"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

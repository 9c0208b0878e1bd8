package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
)

// Input is a file that the program sees at another path, whatever is really there.
type Input struct {
	File string
	Path string // with no link in its folder
	// Same mounts the file itself and not a copy, so that inotify sees the program read it.
	Same bool
	// Beside names files in the folder of File, which are missing in that of Path. An overlay there gets copies.
	Beside []string
}

// ErrNoMountPoint says that Input.Path lies in no overlay, so that some file must be there.
var ErrNoMountPoint = errors.New("there is nothing to mount the input on")

// showInput prefers a copy in an overlay, which the program can remove or rename as it cannot a mount.
func (r *Rules) showInput() error {
	in := r.Input
	if in.Path == "" {
		return nil
	}
	if r.inOverlay(filepath.Dir(in.Path)) {
		for _, name := range in.Beside {
			if err := in.sibling(name).copy(); err != nil {
				return err
			}
		}
		if in.copy() == nil && !in.Same {
			return nil
		}
	}
	file, err := cut(in.File)
	if err != nil {
		return err
	}
	file.path = in.Path
	if _, err := os.Lstat(in.Path); errors.Is(err, fs.ErrNotExist) {
		return ErrNoMountPoint
	}
	return file.attach()
}

func (in Input) sibling(name string) Input {
	return Input{File: filepath.Join(filepath.Dir(in.File), name), Path: filepath.Join(filepath.Dir(in.Path), name)}
}

func (r *Rules) inOverlay(folder string) bool {
	var system unix.Statfs_t
	// A writable folder may lie in an overlay of the machine's, as in a container. All else is read-only.
	return !r.isWritable(folder) && unix.Statfs(folder, &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
}

func (r *Rules) isWritable(path string) bool {
	return slices.ContainsFunc(r.Writable, func(real string) bool { return paths.Within(path, real) })
}

func (in Input) copy() (err error) {
	var data []byte
	if !in.Same { // else it is only a mount point, and reading would be seen
		if data, err = os.ReadFile(in.File); err != nil {
			return err
		}
	}
	if err := unix.Unlink(in.Path); err != nil && err != unix.ENOENT {
		return err
	}
	return errors.Join(os.WriteFile(in.Path, data, inputMode), os.Chmod(in.Path, inputMode))
}

// inputMode lets a program read its input after it has become another user. No other process sees the copy.
const inputMode = 0o644

// ShowInput brings the program's copy of its input up to date, if it has one, and those of the files beside that.
func (c *Changes) ShowInput(data []byte, beside map[string][]byte) (err error) {
	if c.input == "" {
		return nil
	}
	folder := filepath.Dir(c.input[1:])
	for _, name := range c.beside {
		err = errors.Join(err, c.view.RemoveAll(filepath.Join(folder, name)))
	}
	c.beside = slices.Collect(maps.Keys(beside))
	for name, data := range beside {
		err = errors.Join(err, c.show(filepath.Join(folder, name), data))
	}
	return errors.Join(err, c.show(c.input[1:], data))
}

func (c *Changes) show(path string, data []byte) error {
	if info, err := c.view.Lstat(path); err != nil || info.Mode() != inputMode {
		err := errors.Join(c.view.RemoveAll(path), c.view.WriteFile(path, nil, inputMode), c.view.Chmod(path, inputMode))
		if err != nil {
			return err
		}
	}
	return c.view.WriteFile(path, data, inputMode)
}

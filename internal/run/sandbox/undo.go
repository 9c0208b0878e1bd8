package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
)

// Changes is what a process has done to its covered folders. It lets a process
// that is forked for each run start every one from the real files.
type Changes struct {
	view   *os.Root // the program's root folder
	layers []layer
	// The input's path is one of these, as it has a copy there or the file itself.
	input, mounted string
	// beside is as in Input.
	beside []string
}

// layer is one overlay's record of changes.
type layer struct {
	folder, upper string
	mode          fs.FileMode
}

// OpenChanges takes the root folder of a process that has yet to run, and the
// folder that Build returned there. Both must stay open.
func (r *Rules) OpenChanges(root, changes *os.File) (*Changes, error) {
	view, err := os.OpenRoot(descriptorPath(int(root.Fd())))
	if err != nil {
		return nil, err
	}
	c := &Changes{view: view, mounted: r.Input.Path, beside: r.Input.Beside}
	if in := r.Input; in.Path != "" && !paths.Same(descriptorPath(int(root.Fd()))+in.Path, in.File) {
		c.input, c.mounted = in.Path, ""
	}
	for number := 0; ; number++ {
		dir := filepath.Join(descriptorPath(int(changes.Fd())), strconv.Itoa(number))
		l := layer{upper: filepath.Join(dir, upperName)}
		info, err := os.Stat(l.upper)
		if err == nil {
			l.folder, err = os.Readlink(filepath.Join(dir, folderName))
		}
		if err != nil {
			return c, nil
		}
		l.mode = info.Mode()
		c.layers = append(c.layers, l)
	}
}

// Close lets go of the program's view.
func (c *Changes) Close() error { return c.view.Close() }

// maxRestored is the size of the largest file that is copied back, which is that
// of the largest input. For more, a new process is cheaper.
const maxRestored = 1 << 20

var errLasting = errors.New("the change cannot be undone")

// Undo makes the covered folders look like the real ones again, while no run is
// under way. If it fails, only a new process will see them so.
func (c *Changes) Undo() error {
	for _, l := range c.layers {
		if err := c.undoFolder(l.folder, l.upper, l.mode); err != nil {
			return err
		}
	}
	return nil
}

// undoFolder reads the upper layer, but writes only through the overlay, whose caches would go stale otherwise.
func (c *Changes) undoFolder(folder, upper string, mode fs.FileMode) error {
	file, err := os.Open(upper)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Mode() != mode {
		return errLasting
	}
	entries, err := file.ReadDir(0)
	for _, entry := range entries {
		err = errors.Join(err, c.undoEntry(filepath.Join(folder, entry.Name()), filepath.Join(upper, entry.Name()), entry.Type()))
	}
	return err
}

func (c *Changes) undoEntry(path, upper string, kind fs.FileMode) error {
	const removed = fs.ModeDevice | fs.ModeCharDevice // how an overlay marks that
	real, err := os.Lstat(path)
	switch inView := path[1:]; {
	case path == c.input || path == c.mounted:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return c.view.RemoveAll(inView)
	case err != nil:
		return err
	case real.IsDir() && kind.IsDir() && !opaque(upper):
		return c.undoFolder(path, upper, real.Mode())
	case real.Mode().IsRegular() && real.Size() <= maxRestored && (kind.IsRegular() || kind == removed):
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		_ = c.view.Chmod(inView, 0o600) // it may have been removed
		return errors.Join(c.view.WriteFile(inView, data, 0o600), c.view.Chmod(inView, real.Mode()))
	}
	return errLasting
}

// opaque reports whether a folder was removed and made anew, so that it hides the real one.
func opaque(upper string) bool {
	for _, name := range []string{"trusted.overlay.opaque", "user.overlay.opaque"} {
		if _, err := unix.Getxattr(upper, name, nil); err == nil {
			return true
		}
	}
	return false
}

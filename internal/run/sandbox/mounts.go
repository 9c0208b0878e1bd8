package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
)

// A graft is a copy of the mounts at a path, to be put back there once other
// mounts have hidden it.
type graft struct {
	path string
	tree int
}

func cut(path string) (graft, error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return graft{}, fmt.Errorf("copying the mounts at %s: %w", path, err)
	}
	return graft{path, tree}, nil
}

func (g graft) attach() error {
	if err := unix.MoveMount(g.tree, "", unix.AT_FDCWD, g.path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("mounting %s: %w", g.path, err)
	}
	return nil
}

// mount builds the program's view of the files. Its descriptors close at the exec.
func (r *Rules) mount() (changes *os.File, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("making mounts private: %w", err)
	}
	scratch, err := cut(r.Scratch)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(r.Writable, "/") {
		if changes, err = r.mountOverlays(); err != nil {
			return nil, err
		}
	}
	// A program that gives up root must still get through the scratch folder's
	// closed parent, so it sees an open one.
	if err := unix.Mount("tmpfs", filepath.Dir(r.Scratch), "tmpfs", 0, "mode=0755,size=4k"); err != nil {
		return nil, fmt.Errorf("mounting the scratch space: %w", err)
	}
	if err := os.Mkdir(r.Scratch, 0o700); err != nil {
		return nil, err
	}
	if err := errors.Join(scratch.attach(), r.hide(), reopenNull()); err != nil {
		return nil, err
	}
	return changes, r.showInput()
}

// hide makes the hidden files and folders look empty.
func (r *Rules) hide() error {
	for _, path := range append([]string{"/dev/mqueue"}, r.Hidden...) { // reading a queue there takes its messages
		info, err := os.Stat(path)
		switch {
		case err != nil: // there is nothing to hide
			continue
		case info.IsDir():
			err = unix.Mount("tmpfs", path, "tmpfs", 0, "mode=0700,size=1m")
		default:
			err = unix.Mount(os.DevNull, path, "", unix.MS_BIND, "")
		}
		if err != nil {
			return fmt.Errorf("hiding %s: %w", path, err)
		}
	}
	return nil
}

// reopenNull moves the standard streams to the read-only mount, or root's fchmod would change the machine's /dev/null.
func reopenNull() error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(null) }()
	for fd := range unix.Stderr + 1 {
		if paths.Same(descriptorPath(fd), os.DevNull) {
			err = errors.Join(err, unix.Dup2(null, fd))
		}
	}
	return err
}

// mountOverlays makes everything read-only, lays overlays on the covered folders,
// and puts the writable paths back on top.
func (r *Rules) mountOverlays() (changes *os.File, err error) {
	var writable []graft
	for _, path := range r.Writable {
		g, err := cut(path)
		if err != nil {
			return nil, err
		}
		writable = append(writable, g)
	}
	// Unlike Landlock, this also guards modes, owners, times and extended attributes.
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return nil, fmt.Errorf("making the files read-only: %w", err)
	}
	planned := r.planOverlays()
	if changes, err = mountChanges(filepath.Dir(r.Scratch)); err != nil {
		return nil, err
	}
	for _, o := range planned {
		// Some file systems take no overlay, nor, for an ordinary user, does a
		// folder with mounts below it. It then stays read-only.
		if slices.ContainsFunc(r.overlays, o.servedBy) || o.mount(changes, len(r.overlays)) != nil {
			continue
		}
		r.overlays = append(r.overlays, o)
		for _, g := range o.below {
			_ = g.attach() // the folder that it was mounted on shows instead
		}
	}
	for _, g := range writable {
		if err := g.attach(); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// mountPoints lists where anything is mounted, parents first.
func mountPoints() (points []string) {
	for _, m := range listMounts() {
		points = append(points, m.Path)
	}
	slices.Sort(points)
	return slices.Compact(points)
}

var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

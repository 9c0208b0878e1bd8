package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
)

// UsualFolders lists where programs write without being told to, as far as this user may.
func UsualFolders() []string {
	folders := []string{"/tmp", "/var", "/var/tmp", "/run", "/srv", "/dev/shm", os.Getenv("HOME"), os.Getenv("XDG_RUNTIME_DIR")}
	return slices.DeleteFunc(folders, func(folder string) bool { return unix.Access(folder, unix.W_OK) != nil })
}

// The changes of one process lie in a file system in memory. It has a numbered
// folder for each overlay, with these entries.
const (
	upperName  = "upper"
	workName   = "work"
	folderName = "folder" // a link to the covered folder
)

// A write beyond these fails as on a full disk.
const (
	maxChangedBytes = 1 << 30
	maxChangedFiles = 100_000
)

func mountChanges(at string) (*os.File, error) {
	options := fmt.Sprintf("mode=0700,size=%d,nr_inodes=%d", maxChangedBytes, maxChangedFiles)
	if err := unix.Mount("tmpfs", at, "tmpfs", 0, options); err != nil {
		return nil, fmt.Errorf("mounting space for the program's writes: %w", err)
	}
	return os.Open(at)
}

// An overlay lets the program write to a folder, and leaves the real one unchanged.
type overlay struct {
	folder   string
	lower    int // the folder as it really is
	stat     unix.Stat_t
	writable bool
	// ownedFrom is the highest folder from which all the way here is the user's, on one file system.
	ownedFrom string
	below     []graft // the mounts that it hides
}

// planOverlays looks at the covered folders before any is hidden. Parents come first.
func (r *Rules) planOverlays() (planned []overlay) {
	var folders []string
	for _, path := range r.Covered {
		folder, err := filepath.EvalSymlinks(path)
		if err == nil && folder != "/" && !r.isWritable(folder) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	points := mountPoints()
	for _, folder := range slices.Compact(folders) {
		lower, err := unix.Open(folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		o := overlay{folder: folder, lower: lower, ownedFrom: ownedFrom(folder, points), below: mountsBelow(folder, points)}
		if err == nil && unix.Fstat(lower, &o.stat) == nil {
			// The mount is read-only by now, which the kernel checks after the modes.
			o.writable = !errors.Is(unix.Access(folder, unix.W_OK), unix.EACCES)
			planned = append(planned, o)
		}
	}
	return planned
}

// ownedFrom computes the field of that name. An unprivileged overlay cannot copy up a folder that has another owner.
func ownedFrom(folder string, mountPoints []string) string {
	const unmapped = 65534 // how a user namespace shows every other owner
	for os.Geteuid() != unmapped && folder != "/" && !slices.Contains(mountPoints, folder) {
		var st unix.Stat_t
		if unix.Stat(folder, &st) != nil || int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid() {
			break
		}
		folder = filepath.Dir(folder)
	}
	return folder
}

func mountsBelow(folder string, mountPoints []string) (below []graft) {
	for _, point := range mountPoints {
		if point == folder || !paths.Within(point, folder) || slices.ContainsFunc(below, func(g graft) bool { return paths.Within(point, g.path) }) {
			continue
		}
		if g, err := cut(point); err == nil { // else another mount hides it already
			_ = unix.MountSetattr(g.tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NODEV})
			below = append(below, g)
		}
	}
	return below
}

// servedBy reports whether an outer overlay makes this one needless.
func (o overlay) servedBy(outer overlay) bool {
	return paths.Within(o.folder, outer.folder) && (o.ownedFrom == "/" || paths.Within(outer.folder, o.ownedFrom))
}

func (o overlay) mount(changes *os.File, number int) (err error) {
	dir := filepath.Join(descriptorPath(int(changes.Fd())), strconv.Itoa(number))
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir) // if it stays, later overlays fail too
		}
	}()
	upper, work := filepath.Join(dir, upperName), filepath.Join(dir, workName)
	// The overlay's top folder takes its mode and owner from the upper one, which is the user's.
	mode, options := o.stat.Mode&^unix.S_IFMT|0o700, "userxattr"
	if !o.writable {
		mode &^= 0o200
	}
	err = errors.Join(os.Mkdir(dir, 0o700), os.Mkdir(work, 0o700), os.Mkdir(upper, 0o700), unix.Chmod(upper, mode),
		os.Symlink(o.folder, filepath.Join(dir, folderName)))
	if err != nil {
		return err
	}
	if unix.Setxattr(work, "trusted.probe", nil, 0) == nil { // only the machine's own root may
		_ = unix.Chown(upper, int(o.stat.Uid), int(o.stat.Gid))
		options = "redirect_dir=nofollow,metacopy=off"
	}
	options += fmt.Sprintf(",index=off,lowerdir=%s,upperdir=%s,workdir=%s", descriptorPath(o.lower), upper, work)
	return unix.Mount("overlay", o.folder, "overlay", 0, options)
}

// Covers reports whether Build has laid an overlay on any folder.
func (r *Rules) Covers() bool { return len(r.overlays) > 0 }

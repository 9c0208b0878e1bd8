package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
)

// naming says which of a call's arguments, from 1, name its file; 0 is none.
type naming struct {
	fd, path, flags int
	link            bool // it means a link itself
}

// attributeCalls change a file in ways that Landlock lets by, and only a read-only mount stops.
var attributeCalls = map[uint32]naming{
	unix.SYS_CHMOD: {path: 1}, unix.SYS_FCHMOD: {fd: 1}, unix.SYS_FCHMODAT: {fd: 1, path: 2}, unix.SYS_FCHMODAT2: {fd: 1, path: 2, flags: 4},
	unix.SYS_CHOWN: {path: 1}, unix.SYS_FCHOWN: {fd: 1}, unix.SYS_LCHOWN: {path: 1, link: true}, unix.SYS_FCHOWNAT: {fd: 1, path: 2, flags: 5},
	unix.SYS_UTIME: {path: 1}, unix.SYS_UTIMES: {path: 1}, unix.SYS_FUTIMESAT: {fd: 1, path: 2}, unix.SYS_UTIMENSAT: {fd: 1, path: 2, flags: 4},
	unix.SYS_SETXATTR: {path: 1}, unix.SYS_FSETXATTR: {fd: 1}, unix.SYS_LSETXATTR: {path: 1, link: true}, unix.SYS_SETXATTRAT: {fd: 1, path: 2, flags: 3},
	unix.SYS_REMOVEXATTR: {path: 1}, unix.SYS_FREMOVEXATTR: {fd: 1}, unix.SYS_LREMOVEXATTR: {path: 1, link: true}, unix.SYS_REMOVEXATTRAT: {fd: 1, path: 2, flags: 3},
	unix.SYS_IOCTL: {fd: 1}, unix.SYS_FILE_SETATTR: {fd: 1, path: 2, flags: 5},
	unix.SYS_TRUNCATE: {path: 1}, // before Linux 6.2
}

// attributeRequests are chattr's ioctls: FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR and FS_IOC_SETVERSION.
var attributeRequests = []uint32{unix.FS_IOC_SETFLAGS, 0x401c5820, 0x40087602}

// changeAttributes lets a call through if its file is one that the program may write to.
func (r *Rules) changeAttributes(c *call) reply {
	path, err := c.file(attributeCalls[c.number])
	if err != nil {
		return result(0, err)
	}
	scratch, _ := filepath.EvalSymlinks(r.Scratch) // it outlives the program
	if inMemory := !filepath.IsAbs(path) || strings.HasPrefix(path, "/memfd:"); inMemory || r.isWritable(path) || scratch != "" && paths.Within(path, scratch) {
		return proceed
	}
	return result(0, unix.EROFS)
}

// file returns the real path of the file that a call names.
func (c *call) file(n naming) (_ string, err error) {
	task := fmt.Sprint("/proc/", c.task)
	path, name, flags := task+"/cwd", "", unix.O_PATH|unix.O_CLOEXEC
	if n.fd != 0 && int32(c.args[n.fd-1]) != unix.AT_FDCWD {
		path = fmt.Sprint(task, "/fd/", int32(c.args[n.fd-1]))
	}
	if n.path != 0 && c.args[n.path-1] != 0 {
		if name, err = c.text(c.args[n.path-1]); err != nil {
			return "", err
		}
	}
	if rest, own := strings.CutPrefix(name, "/proc/self/"); own { // as in glibc's lchmod
		path = task + "/" + rest
	} else if filepath.IsAbs(name) {
		path = task + "/root" + name
	} else if name != "" {
		path += "/" + name
	}
	if name != "" && (n.link || n.flags != 0 && c.args[n.flags-1]&unix.AT_SYMLINK_NOFOLLOW != 0) {
		flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Open(path, flags, 0)
	if err == unix.ENOENT && name == "" {
		return "", unix.EBADF
	} else if err != nil {
		return "", err
	}
	defer func() { _ = unix.Close(fd) }()
	return os.Readlink(descriptorPath(fd))
}

package sandbox

import (
	"os"
	"path/filepath"
	"syscall"
)

// Isolate makes a new process start in a network namespace with no working
// interface. An ordinary user needs a user namespace for that, in which the
// user keeps their ids.
func Isolate(attr *syscall.SysProcAttr) {
	attr.Cloneflags |= syscall.CLONE_NEWNET
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		return
	}
	attr.Cloneflags |= syscall.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
}

// MaxFileSize stops one file from filling memory, where the scratch space lies.
const MaxFileSize = 256 << 20

// spareTasks is how many processes and threads a program may have: room for a
// thread on each core of a large machine, and far below the kernel's own limit.
const spareTasks = 1024

// MaxTasks is the value for RLIMIT_NPROC. The kernel holds it against all of a
// user's tasks in one user namespace, so those that exist already are added.
func MaxTasks() uint64 {
	tasks := uint64(spareTasks)
	folders, _ := filepath.Glob("/proc/[0-9]*/task") // the pattern is well formed
	for _, folder := range folders {
		// The folder has a link for each thread, and the usual two.
		var st syscall.Stat_t
		if syscall.Stat(folder, &st) == nil && int(st.Uid) == os.Getuid() && st.Nlink > 2 {
			tasks += st.Nlink - 2
		}
	}
	return tasks
}

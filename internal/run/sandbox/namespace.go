package sandbox

import (
	"math"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/secrets"
)

// Level is how much a machine lets a process keep to itself.
type Level int

// Each level includes the one before.
const (
	Shared     Level = iota // no namespace
	OwnNetwork              // a network with only loopback, and System V IPC
	OwnMounts               // a view of the files, with overlays
)

// Isolation is how a process gets its namespaces.
type Isolation struct {
	Level Level
	// Mapped gives root a user namespace too, with the same ids, for the capabilities that a container withholds.
	Mapped bool
}

func (r *Rules) ownIPC() bool { return r.Level >= OwnNetwork && len(r.Segments) == 0 }

// Isolate makes a new process start in the namespaces that the rules need. An
// ordinary user needs a user namespace for that, in which the user keeps their
// ids, and has the capabilities to set the others up until Enter drops them.
func (r *Rules) Isolate(attr *syscall.SysProcAttr) {
	if r.Level == Shared {
		return
	}
	attr.Cloneflags |= syscall.CLONE_NEWNET
	if r.ownIPC() {
		attr.Cloneflags |= syscall.CLONE_NEWIPC
	}
	if r.Level == OwnMounts {
		attr.Cloneflags |= syscall.CLONE_NEWNS
	}
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		if r.Mapped {
			attr.Cloneflags |= syscall.CLONE_NEWUSER
			attr.UidMappings = []syscall.SysProcIDMap{{Size: math.MaxUint32}}
			attr.GidMappings, attr.GidMappingsEnableSetgroups = attr.UidMappings, true
		}
		return
	}
	attr.Cloneflags |= syscall.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	// An overlay works in its own folder, of mode 0, with the rights of whoever mounted it.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE}
}

// rootKeeps has the capabilities that daemons use to set themselves up, and that reach no
// further than the sandbox lets them. Root loses those over mounts, the clock, devices and the kernel.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_DAC_READ_SEARCH | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETPCAP | 1<<unix.CAP_SETFCAP | 1<<unix.CAP_SYS_CHROOT |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_IPC_LOCK | 1<<unix.CAP_IPC_OWNER | 1<<unix.CAP_SYS_NICE | 1<<unix.CAP_SYS_RESOURCE | 1<<unix.CAP_AUDIT_WRITE

// dropCapabilities also takes from an ordinary user what Isolate gave.
func (r *Rules) dropCapabilities() error {
	switch {
	case os.Geteuid() != 0:
		return secrets.KeepCapabilities(0)
	case r.Level >= OwnNetwork:
		return secrets.KeepCapabilities(rootKeeps | 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_NET_BROADCAST)
	}
	return secrets.KeepCapabilities(rootKeeps)
}

// raiseLoopback lets the program talk to itself, on any port.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	// A container may have made /proc/sys read-only. Low ports then need root, as usual.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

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

// Package sandbox contains a fuzzed program: its writes last only where it is told
// that they may, and it reaches no secret, no network and no process but its own.
//
// Read-only mounts, overlays and Landlock protect files, and mounts hide secrets. Namespaces take
// away the network and IPC, and a seccomp filter stands in for one that the machine lacks. Landlock
// stops signals and Unix sockets. Capabilities are dropped, inherited descriptors closed, and
// processes bounded by RLIMIT_NPROC. When spotfuzz ends, a helper kills the program's group and all
// in its namespace.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Rules says what a contained program may do.
type Rules struct {
	Isolation
	// Scratch is the program's own folder. Its parent is closed to other users.
	Scratch string
	// Writable lists more files and folders that are really written, by their real paths.
	Writable []string
	// Covered lists folders whose changes succeed, and vanish with the process. It needs OwnMounts.
	Covered []string
	// Hidden lists files and folders that cannot be read.
	Hidden []string
	// Input, if it has a path, is shown there. It needs OwnMounts.
	Input Input
	// Segments lists the System V segments of ours that the program attaches.
	Segments []int

	overlays []overlay
	loopback error
}

// Build sets up the namespaces of a process that was started as Isolate says. It
// returns the folder that holds the changes to Covered, or nil if there is none.
func (r *Rules) Build() (changes *os.File, err error) {
	// Should memory run out, the kernel is to take this process and not the fuzzer.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if r.Level >= OwnNetwork {
		r.loopback = raiseLoopback()
	}
	if r.Level < OwnMounts {
		return nil, nil
	}
	return r.mount()
}

// Loopback says why Build left the program with no network interface, which only a server or a client needs.
func (r *Rules) Loopback() error { return r.loopback }

// Enter confines the calling thread, and so the program that it then executes.
// If the rules are Filtered, it may return a descriptor for Supervise; if not, that is -1.
func (r *Rules) Enter() (listener int, err error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, err
	}
	if err := r.restrict(); err != nil {
		return -1, err
	}
	if err := r.dropCapabilities(); err != nil || !r.Filtered() {
		return -1, err
	}
	return r.filter()
}

// Allow adds a path to Writable.
func (r *Rules) Allow(path string) (err error) {
	if path, err = filepath.Abs(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return missing(err)
	}
	r.Writable = append(r.Writable, path)
	return nil
}

func missing(err error) error {
	return fmt.Errorf("a path that the program may write to is missing: %w", err)
}

// Package sandbox contains a fuzzed program: its writes last only where it is told
// that they may, and it reaches no network and no process but its own.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
)

// Rules says what a contained program may do.
type Rules struct {
	Level Level
	// Scratch is the program's own folder. Its parent is closed to other users.
	Scratch string
	// Writable lists more files and folders that are really written.
	Writable []string
	// Covered lists folders whose changes succeed, and vanish with the process.
	// If there are any, all else is read-only. It needs OwnMounts.
	Covered []string
	// OwnIPC hides the machine's System V IPC objects. It needs OwnNetwork.
	OwnIPC bool

	overlays []overlay
}

// Build sets up the namespaces of a process that was started as Isolate says. It
// returns the folder that holds the changes to Covered, or nil if there is none.
func (r *Rules) Build() (changes *os.File, err error) {
	// Should memory run out, the kernel is to take this process and not the fuzzer.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if r.Level >= OwnNetwork {
		_ = raiseLoopback() // a security module may refuse, and the program then has no interface
	}
	if r.Level < OwnMounts {
		return nil, nil
	}
	for i, path := range r.Writable {
		if r.Writable[i], err = filepath.EvalSymlinks(path); err != nil {
			return nil, missing(err)
		}
	}
	return r.mount()
}

// Enter confines the calling thread, and so the program that it then executes.
func (r *Rules) Enter() error {
	if err := r.restrict(); err != nil {
		return err
	}
	return dropCapabilities()
}

func missing(err error) error {
	return fmt.Errorf("a path that the program may write to is missing: %w", err)
}

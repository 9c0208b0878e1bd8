package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Lock makes the instance's folders and claims them until the result is closed
// or the process ends. It is the lock that afl-fuzz takes.
func (in Instance) Lock() (io.Closer, error) {
	for _, folder := range []Folder{Queue, Crashes, Hangs} {
		if err := os.MkdirAll(in.Path(folder), 0o755); err != nil {
			return nil, err
		}
	}
	lock, err := flock(in.Dir, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		// Running holds the lock for an instant.
		time.Sleep(100 * time.Millisecond)
		lock, err = flock(in.Dir, unix.LOCK_EX|unix.LOCK_NB)
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("a campaign is already running in %s; stop it, or start another beside it with -S NAME", in.Dir)
	}
	return lock, err
}

// StandAsMain marks the instance as the main one, unless another is, until
// resign is called. An `afl-fuzz -S` reads only the main instance's queue.
func (in Instance) StandAsMain() (resign func(), err error) {
	const marker = "is_main_node"
	own := filepath.Join(in.Dir, marker)
	resign = func() { _ = os.Remove(own) }
	peers, err := in.Peers()
	for _, peer := range peers {
		theirs := filepath.Join(peer.Dir, marker)
		if _, err := os.Stat(theirs); err == nil && peer.Running() {
			return resign, nil
		}
		_ = os.Remove(theirs) // one that was killed has left it
	}
	return resign, errors.Join(err, os.WriteFile(own, nil, 0o644))
}

// Peers lists the other instances of the same workspace.
func (in Instance) Peers() ([]Instance, error) {
	all, err := (&Workspace{Dir: filepath.Dir(in.Dir)}).Instances()
	return slices.DeleteFunc(all, func(peer Instance) bool { return peer.Dir == in.Dir }), err
}

// LockTarget waits until no other process is preparing the target, and keeps
// others waiting until the result is closed.
func (w *Workspace) LockTarget() (io.Closer, error) {
	if err := os.MkdirAll(w.Dir, 0o755); err != nil {
		return nil, err
	}
	return flock(w.Dir, unix.LOCK_EX)
}

// UseTarget keeps the target from being rewritten until the result is closed.
func (w *Workspace) UseTarget() (io.Closer, error) {
	if err := os.MkdirAll(w.TargetDir(), 0o755); err != nil {
		return nil, err
	}
	return flock(w.TargetDir(), unix.LOCK_SH)
}

// CheckTargetUnused fails if a campaign is running the target.
func (w *Workspace) CheckTargetUnused() error {
	if isLocked(w.TargetDir(), unix.LOCK_EX) {
		return fmt.Errorf("a campaign is running in %s, so its program cannot be replaced; stop it, or name another workspace with -o", w.Dir)
	}
	return nil
}

// Running reports whether a campaign holds the instance.
func (in Instance) Running() bool { return isLocked(in.Dir, unix.LOCK_SH) }

func isLocked(path string, against int) bool {
	lock, err := flock(path, against|unix.LOCK_NB)
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, unix.EWOULDBLOCK)
}

func flock(path string, how int) (io.Closer, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: path, Err: err}, file.Close())
	}
	return file, nil
}

package launch

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
)

// InputPath is where the input lies, also when the program reads it from stdin.
func (l *Launcher) InputPath() string { return l.inputPath }

// SetInput stores the input of the next run, and rewinds stdin. After a private
// process, it also takes away all that earlier runs have written.
func (l *Launcher) SetInput(data []byte) error {
	if l.program.Socket != "" {
		l.messages, data = bytes.Clone(data), nil
	}
	l.scratch.restoreMode()
	if l.private != nil {
		l.scratch.clearLitter()
		defer l.private.undoChanges() // which may copy the new input
	} else {
		l.Tidy()
	}
	err := l.store(data)
	if errors.Is(err, unix.ENOSPC) {
		l.scratch.clearLitter()
		err = l.store(data)
	}
	return err
}

// inputMode lets root's program read its input after it has become another user.
func inputMode() uint32 {
	if asRoot {
		return 0o644
	}
	return 0o600
}

var asRoot = os.Geteuid() == 0

func (l *Launcher) store(data []byte) error {
	fd := int(l.input.Fd())
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	// Programs such as gzip remove or rename their input.
	if !l.onStdin && !l.inputIsAt(st.Ino) {
		if err := l.createInput(); err != nil {
			return err
		}
		fd, st.Size = int(l.input.Fd()), 0
	}
	if st.Mode&^unix.S_IFMT != inputMode() {
		_ = unix.Fchmod(fd, inputMode()) // a fixed path may be another user's file
	}
	if _, err := l.input.WriteAt(data, 0); err != nil {
		return fmt.Errorf("storing the input: %w", err)
	}
	if st.Size > int64(len(data)) {
		if err := unix.Ftruncate(fd, int64(len(data))); err != nil {
			return fmt.Errorf("storing the input: %w", err)
		}
	}
	if !l.onStdin {
		return nil
	}
	_, err := unix.Seek(fd, 0, unix.SEEK_SET)
	return err
}

// InputName is the last part of the input's path.
func InputName(p exec.Program) string {
	switch {
	case p.InputPath != "":
		return filepath.Base(p.InputPath)
	case p.InputExt != "":
		return "input." + p.InputExt
	}
	return "input"
}

// inputIsAt reports whether the input's path still names an inode. Unlike unix.Lstat it does not allocate.
func (l *Launcher) inputIsAt(inode uint64) bool {
	var st unix.Statx_t
	l.inputPathZ = append(append(l.inputPathZ[:0], l.inputPath...), 0)
	here := unix.AT_FDCWD
	_, _, errno := unix.RawSyscall6(unix.SYS_STATX, uintptr(here), uintptr(unsafe.Pointer(&l.inputPathZ[0])),
		unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO, uintptr(unsafe.Pointer(&st)), 0)
	return errno == 0 && st.Ino == inode
}

func (l *Launcher) placeInput() error {
	p := l.program
	l.onStdin = OnStdin(p) && p.Socket == ""
	switch {
	case filepath.IsAbs(p.InputPath):
		l.inputPath = p.InputPath
	case p.InputPath != "":
		path, err := filepath.Abs(filepath.Join(p.Dir, p.InputPath))
		if err != nil {
			return err
		}
		l.inputPath = path
	default:
		l.inputPath = l.Keep(InputName(p))
		return l.createInput()
	}
	if err := claim(l.inputPath); err != nil {
		return err
	}
	return l.createInput()
}

// claimed has the fixed input paths that this process uses.
var claimed sync.Map

// claim keeps other processes of ours from a path for as long as we live. A lock
// on the file would not do, since the program may remove it or lock it too.
func claim(path string) error {
	if _, ours := claimed.Load(path); ours {
		return nil
	}
	name, err := net.ListenPacket("unixgram", fmt.Sprintf("@spotfuzz-%x", sha256.Sum256([]byte(path))))
	if errors.Is(err, unix.EADDRINUSE) {
		return fmt.Errorf("another spotfuzz is writing its inputs to %s; stop it first, or use @@ in place of -f", path)
	}
	claimed.Store(path, name)
	return nil
}

func (l *Launcher) createInput() error {
	if l.program.InputPath == "" {
		// The program may have left a link or a folder here.
		if err := os.RemoveAll(l.inputPath); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.inputPath, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return fmt.Errorf("making the input file: %w", err)
	}
	if l.input != nil {
		_ = l.input.Close() // its contents are of no more use
	}
	l.input = file
	_ = unix.Fchmod(int(file.Fd()), inputMode()) // whatever the umask
	return nil
}

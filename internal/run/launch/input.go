package launch

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/input"

	"golang.org/x/sys/unix"
)

// InputPath is where the program finds its input, also when it reads it from stdin.
// At a fixed path, we may see another file or none.
func (l *Launcher) InputPath() string { return l.inputPath }

// SetInput stores the input of the next run, which must keep its bytes until that is over, and
// rewinds stdin. After a private process, it also takes away all that earlier runs have written.
func (l *Launcher) SetInput(in input.Input) error {
	l.current = in
	data := l.Delivery.Contents(in)
	l.scratch.restoreMode()
	if l.private != nil {
		l.scratch.clearLitter()
		l.private.undoChanges()
	} else {
		l.Tidy()
	}
	if l.viewer != nil {
		l.viewer.showInput(data, l.besideFixed())
	}
	err := l.store(data)
	if errors.Is(err, unix.ENOSPC) {
		l.scratch.clearLitter()
		err = l.store(data)
	}
	if err != nil {
		return err
	}
	return l.storeFiles(in)
}

// Shed empties the input's file, which lies in memory, once a run on a long input is over.
func (l *Launcher) Shed() {
	if len(l.Delivery.Contents(l.current)) > input.UsualSize {
		l.current = input.Input{}
		_ = l.input.Truncate(0) // it only saves memory
	}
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
	if l.Delivery.Stdin != delivery.InputFile && !l.inputIsAt(st.Ino) {
		if err := l.createInput(); err != nil {
			return err
		}
		fd, st.Size = int(l.input.Fd()), 0
	}
	if st.Mode&^unix.S_IFMT != inputMode() {
		_ = unix.Fchmod(fd, inputMode()) // the file is ours
	}
	if _, err := l.input.WriteAt(data, 0); err != nil {
		return fmt.Errorf("storing the input: %w", err)
	}
	if st.Size > int64(len(data)) {
		if err := unix.Ftruncate(fd, int64(len(data))); err != nil {
			return fmt.Errorf("storing the input: %w", err)
		}
	}
	if l.Delivery.Stdin != delivery.InputFile {
		return nil
	}
	_, err := unix.Seek(fd, 0, unix.SEEK_SET)
	return err
}

// inputIsAt reports whether the input's path still names an inode. Unlike unix.Lstat it does not allocate.
func (l *Launcher) inputIsAt(inode uint64) bool {
	var st unix.Statx_t
	l.inputFileZ = append(append(l.inputFileZ[:0], l.inputFile...), 0)
	here := unix.AT_FDCWD
	_, _, errno := unix.RawSyscall6(unix.SYS_STATX, uintptr(here), uintptr(unsafe.Pointer(&l.inputFileZ[0])),
		unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO, uintptr(unsafe.Pointer(&st)), 0)
	return errno == 0 && st.Ino == inode
}

// WatchInput returns a file that can be read once one of inotify's events has happened to a file that every input has, in a later process.
func (l *Launcher) WatchInput(events uint32) (*os.File, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	for _, name := range l.Delivery.Form.Files {
		_, failed := unix.InotifyAddWatch(fd, l.Keep(name), events)
		err = errors.Join(err, failed)
	}
	if _, failed := unix.InotifyAddWatch(fd, l.inputFile, events); failed != nil || err != nil {
		return nil, errors.Join(err, failed, unix.Close(fd))
	}
	l.watched = true
	return os.NewFile(uintptr(fd), "inotify"), nil
}

func (l *Launcher) placeInput() (err error) {
	p := l.program
	l.inputFile = l.Keep(l.Delivery.FileName)
	l.inputPath = l.inputFile
	if l.Delivery.FixedPath != "" {
		if l.inputPath, err = fixedPath(p.Dir, l.Delivery.FixedPath); err != nil {
			return err
		}
	}
	if l.shares = SharesInput(p); l.shares {
		if err := l.claimInput(); err != nil {
			return err
		}
		l.inputFile = l.inputPath
	}
	for _, name := range l.Delivery.Form.Files {
		l.Keep(name)
	}
	return errors.Join(l.createInput(), l.storeFiles(input.Input{}))
}

func (l *Launcher) createInput() error {
	if !l.shares {
		// The program may have left a link or a folder here.
		if err := os.RemoveAll(l.inputFile); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.inputFile, os.O_RDWR|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, 0o600)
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

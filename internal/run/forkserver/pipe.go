package forkserver

import (
	"errors"
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A pipe is our end of one. Its calls bypass the Go scheduler, which would wake
// another thread each time that we wait, on the core that the program needs.
type pipe int

var errLate = errors.New("no answer in time")

// newPipe returns our end and the program's.
func newPipe(weWrite bool) (pipe, *os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return -1, nil, err
	}
	if weWrite {
		ends[0], ends[1] = ends[1], ends[0]
	}
	return pipe(ends[0]), os.NewFile(uintptr(ends[1]), "pipe"), nil
}

func (p pipe) close() { _ = unix.Close(int(p)) } // nothing is buffered

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// send writes a message, which is too short to block or to be split.
func (p pipe) send(message []byte) error {
	if _, _, errno := unix.RawSyscall(unix.SYS_WRITE, uintptr(p), uintptr(unsafe.Pointer(&message[0])), uintptr(len(message))); errno != 0 {
		return errno
	}
	return nil
}

// receive fills message, waiting for at most limit.
func (p pipe) receive(message []byte, limit time.Duration) error {
	// ppoll counts the time down, so that an interruption does not prolong the wait.
	left := unix.NsecToTimespec(max(0, limit.Nanoseconds()))
	for len(message) > 0 {
		poll := unix.PollFd{Fd: int32(p), Events: unix.POLLIN}
		n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, uintptr(unsafe.Pointer(&left)), 0, 0, 0)
		if errno == 0 && n == 0 {
			return errLate
		}
		if errno == 0 {
			n, _, errno = unix.RawSyscall(unix.SYS_READ, uintptr(p), uintptr(unsafe.Pointer(&message[0])), uintptr(len(message)))
		}
		switch {
		case errno == unix.EINTR:
			// The scheduler wants this thread. A call that it knows of lets it have it.
			_, _ = unix.Poll(nil, 0)
		case errno != 0:
			return errno
		case n == 0:
			return io.EOF
		default:
			message = message[n:]
		}
	}
	return nil
}

// unread reports whether something that we sent is still in the pipe.
func (p pipe) unread() bool {
	size, err := unix.IoctlGetInt(int(p), unix.TIOCINQ)
	return err != nil || size > 0
}

package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Supervisor decides the calls that a filter cannot, since they name files and
// IPC objects. It is racy: another thread can change a path after the check.
type Supervisor struct {
	rules    *Rules
	listener *os.File
	objects  objects
	done     chan struct{}
}

// call is struct seccomp_notif.
type call struct {
	id        uint64
	task, _   uint32
	number, _ uint32
	_         uint64
	args      [6]uint64
}

// reply is struct seccomp_notif_resp.
type reply struct {
	id    uint64
	value int64
	err   int32
	flags uint32
}

// proceed lets the kernel make the call.
var proceed = reply{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

func result(value int, err error) reply {
	if err == nil {
		return reply{value: int64(value)}
	}
	errno, known := err.(unix.Errno)
	if !known {
		errno = unix.EPERM
	}
	return reply{err: -int32(errno)}
}

// Supervise takes over the descriptor that Enter returned, and serves it until Close.
// It tells note of each IPC object that it makes or removes.
func (r *Rules) Supervise(listener *os.File, note func(o Object, removed bool)) (*Supervisor, error) {
	defer listener.Close()
	// Go waits without a thread only for a descriptor that does not block when it first sees it.
	fd, err := unix.FcntlInt(listener.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // it has just been made
	s := &Supervisor{rules: r, listener: os.NewFile(uintptr(fd), "seccomp"), objects: objects{note: note}, done: make(chan struct{})}
	conn, _ := s.listener.SyscallConn() // it fails only for a nil file
	go func() {
		defer close(s.done)
		_ = conn.Read(s.serve) // it fails when the file is closed
	}()
	return s, nil
}

// serve answers the calls that are waiting, and reports whether no process is left.
func (s *Supervisor) serve(listener uintptr) bool {
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, 0); err == unix.EINTR {
			continue
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return ready[0].Revents&unix.POLLHUP != 0
		}
		var c call
		if _, err := control(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)); err != nil {
			continue // the caller has been killed
		}
		var r reply
		if _, changesFile := attributeCalls[c.number]; changesFile {
			r = s.rules.changeAttributes(&c)
		} else {
			r = s.objects.serve(listener, &c)
		}
		r.id = c.id
		_, _ = control(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // likewise
	}
}

func control(listener, request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		switch value, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, request, uintptr(argument)); errno {
		case 0:
			return int(value), nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}

// Reset removes the IPC objects that the program has made. A nil Supervisor has none.
func (s *Supervisor) Reset() {
	if s != nil {
		s.objects.removeAll()
	}
}

// Close is for when the program has ended.
func (s *Supervisor) Close() {
	if s != nil {
		_ = s.listener.Close() // nothing was written to it
		<-s.done
		s.Reset()
	}
}

// read returns as much of the caller's memory as is there.
func (c *call) read(addr uint64, size int) ([]byte, error) {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", c.task))
	if err != nil {
		return nil, unix.EPERM
	}
	defer memory.Close()
	data := make([]byte, size)
	if size, _ = memory.ReadAt(data, int64(addr)); size == 0 {
		return nil, unix.EFAULT
	}
	return data[:size], nil
}

func (c *call) text(addr uint64) (string, error) {
	data, err := c.read(addr, unix.PathMax)
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(data), err
}

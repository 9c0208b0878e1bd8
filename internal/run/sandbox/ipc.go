package sandbox

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A program shares the machine's IPC namespace if it attaches our segments, or if no namespace can be
// made. The supervisor then creates its IPC objects for it, with no key, and lets it use only those.

// ipcCalls maps each call to the one that makes its kind of object.
var ipcCalls = map[uint32]uint32{
	unix.SYS_SHMGET: unix.SYS_SHMGET, unix.SYS_SHMAT: unix.SYS_SHMGET, unix.SYS_SHMCTL: unix.SYS_SHMGET,
	unix.SYS_SEMGET: unix.SYS_SEMGET, unix.SYS_SEMOP: unix.SYS_SEMGET, unix.SYS_SEMTIMEDOP: unix.SYS_SEMGET, unix.SYS_SEMCTL: unix.SYS_SEMGET,
	unix.SYS_MSGGET: unix.SYS_MSGGET, unix.SYS_MSGSND: unix.SYS_MSGGET, unix.SYS_MSGRCV: unix.SYS_MSGGET, unix.SYS_MSGCTL: unix.SYS_MSGGET,
	unix.SYS_MQ_OPEN: unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK: unix.SYS_MQ_OPEN,
}

// maxObjects leaves nearly all of the machine's 4,096 segments to others.
const maxObjects = 128

// Object is an IPC object of the machine's.
type Object struct {
	Kind uint32 // the call that made it
	ID   int    // for a POSIX queue, the number in its name
}

// Remove removes the object, unless it is gone already.
func (o Object) Remove() {
	switch id := uintptr(o.ID); o.Kind {
	case unix.SYS_SHMGET:
		_, _, _ = unix.Syscall(unix.SYS_SHMCTL, id, unix.IPC_RMID, 0)
	case unix.SYS_SEMGET:
		_, _, _ = unix.Syscall(unix.SYS_SEMCTL, id, 0, unix.IPC_RMID)
	case unix.SYS_MSGGET:
		_, _, _ = unix.Syscall(unix.SYS_MSGCTL, id, unix.IPC_RMID, 0)
	case unix.SYS_MQ_OPEN:
		_, _, _ = unix.Syscall(unix.SYS_MQ_UNLINK, uintptr(unsafe.Pointer(o.queueName())), 0, 0)
	}
}

func (o Object) queueName() *byte { return &fmt.Appendf(nil, "spotfuzz-%x\x00", o.ID)[0] }

// exists reports whether the object is still there. EACCES means that it is.
func (o Object) exists() bool {
	const semGetPID, shmDestroyed, modeAt = 11, 0o1000, 5
	var status [32]uint32 // room for each kind's, which starts with a struct ipc64_perm
	var errno unix.Errno
	switch id := uintptr(o.ID); o.Kind {
	case unix.SYS_SHMGET:
		_, _, errno = unix.Syscall(unix.SYS_SHMCTL, id, unix.IPC_STAT, uintptr(unsafe.Pointer(&status)))
	case unix.SYS_SEMGET:
		_, _, errno = unix.Syscall(unix.SYS_SEMCTL, id, 0, semGetPID)
	case unix.SYS_MSGGET:
		_, _, errno = unix.Syscall(unix.SYS_MSGCTL, id, unix.IPC_STAT, uintptr(unsafe.Pointer(&status)))
	}
	return errno == unix.EACCES || errno == 0 && status[modeAt]&shmDestroyed == 0
}

// objects are those that one program has made.
type objects struct {
	note func(o Object, removed bool)

	mu   sync.Mutex
	made []named
}

type named struct {
	Object
	key  string // as the program knows it; "" for none
	size uint64
}

func (s *objects) serve(listener uintptr, c *call) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch kind := ipcCalls[c.number]; {
	case kind == unix.SYS_MQ_OPEN:
		return result(s.serveQueue(listener, c))
	case kind == c.number:
		return result(s.get(c))
	case slices.ContainsFunc(s.made, func(n named) bool { return n.Object == Object{kind, int(int32(c.args[0]))} }):
		return proceed
	}
	return result(0, unix.EINVAL)
}

func (s *objects) find(kind uint32, key string) int {
	return slices.IndexFunc(s.made, func(n named) bool { return key != "" && n.Kind == kind && n.key == key && n.exists() })
}

// get is shmget, semget and msgget.
func (s *objects) get(c *call) (int, error) {
	key, size, flags := "", c.args[1], c.args[2]
	if int32(c.args[0]) != unix.IPC_PRIVATE {
		key = fmt.Sprint(int32(c.args[0]))
	}
	switch c.number {
	case unix.SYS_MSGGET:
		size, flags = 0, c.args[1]
	case unix.SYS_SEMGET:
		size = uint64(uint32(size))
	}
	switch i := s.find(c.number, key); {
	case i >= 0 && flags&unix.IPC_CREAT != 0 && flags&unix.IPC_EXCL != 0:
		return 0, unix.EEXIST
	case i >= 0 && size > s.made[i].size:
		return 0, unix.EINVAL
	case i >= 0:
		return s.made[i].ID, nil
	case key != "" && flags&unix.IPC_CREAT == 0:
		return 0, unix.ENOENT
	case !s.hasRoom():
		return 0, unix.ENOSPC
	}
	id, _, errno := unix.Syscall(uintptr(c.number), unix.IPC_PRIVATE, uintptr(c.args[1]), uintptr(c.args[2]))
	if errno != 0 {
		return 0, errno
	}
	s.add(named{Object{c.number, int(id)}, key, size})
	return int(id), nil
}

// serveQueue is mq_open and mq_unlink.
func (s *objects) serveQueue(listener uintptr, c *call) (int, error) {
	name, err := c.text(c.args[0])
	i, flags := s.find(unix.SYS_MQ_OPEN, name), uintptr(c.args[1])
	queue := Object{unix.SYS_MQ_OPEN, rand.Int()}
	switch {
	case err != nil:
		return 0, err
	case i >= 0 && c.number == unix.SYS_MQ_UNLINK:
		s.remove(func(n named) bool { return n.Kind == queue.Kind && n.key == name })
		return 0, nil
	case i >= 0:
		queue = s.made[i].Object
	case c.number == unix.SYS_MQ_UNLINK || flags&unix.O_CREAT == 0 || name == "":
		return 0, unix.ENOENT
	case !s.hasRoom():
		return 0, unix.ENOSPC
	}
	var attributes *[64]byte // a struct mq_attr
	if flags&unix.O_CREAT != 0 && c.args[3] != 0 {
		data, _ := c.read(c.args[3], len(attributes))
		if len(data) < len(attributes) {
			return 0, unix.EFAULT
		}
		attributes = (*[64]byte)(data)
	}
	fd, _, errno := unix.Syscall6(unix.SYS_MQ_OPEN, uintptr(unsafe.Pointer(queue.queueName())), flags, uintptr(c.args[2]), uintptr(unsafe.Pointer(attributes)), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	defer func() { _ = unix.Close(int(fd)) }()
	if i < 0 {
		s.add(named{queue, name, 0})
	}
	give := struct { // a struct seccomp_notif_addfd
		id                  uint64
		_, from, _, fdFlags uint32
	}{id: c.id, from: uint32(fd), fdFlags: unix.O_CLOEXEC}
	return control(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&give))
}

func (s *objects) hasRoom() bool {
	if len(s.made) >= maxObjects {
		s.remove(func(n named) bool { return !n.exists() })
	}
	return len(s.made) < maxObjects
}

func (s *objects) add(n named) {
	s.made = append(s.made, n)
	s.note(n.Object, false)
}

func (s *objects) remove(chosen func(named) bool) {
	s.made = slices.DeleteFunc(s.made, func(n named) bool {
		if !chosen(n) {
			return false
		}
		n.Remove()
		s.note(n.Object, true)
		return true
	})
}

func (s *objects) removeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(func(named) bool { return true })
}

package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Filtered reports whether the program lacks a namespace, for which a seccomp filter stands in.
func (r *Rules) Filtered() bool { return r.Level < OwnMounts || !r.ownIPC() }

// Offsets in struct seccomp_data. That of an argument is of its low half.
const (
	numberAt   = 0
	archAt     = 4
	argumentAt = 16
)

const (
	allow  = unix.SECCOMP_RET_ALLOW
	refuse = unix.SECCOMP_RET_ERRNO
	x32Bit = 0x40000000
)

// program is classic BPF. The kernel remembers which numbers it always allows, so those cost nothing.
type program []unix.SockFilter

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func answer(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }

// when adds code, which must end in an answer, for one value of what was last loaded.
func (p *program) when(value uint32, then ...unix.SockFilter) {
	*p = append(append(*p, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: uint8(len(then))}), then...)
}

func (p *program) on(action uint32, numbers ...uint32) {
	for _, number := range numbers {
		p.when(number, answer(action))
	}
}

// byArgument gives one action for some values of an argument, and another for the rest.
func byArgument(index uint32, values []uint32, action, otherwise uint32) program {
	p := program{load(argumentAt + 8*index)}
	p.on(action, values...)
	return append(p, answer(otherwise))
}

// compile takes the action for the calls that a Supervisor decides.
func (r *Rules) compile(ask uint32) program {
	p := program{load(archAt)}
	p.when(unix.AUDIT_ARCH_I386, r.compile32()...)
	p = append(p, load(numberAt), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET, K: x32Bit, Jf: 1}, answer(refuse|uint32(unix.ENOSYS)))
	if !r.ownIPC() {
		var ours []uint32
		for _, id := range r.Segments {
			ours = append(ours, uint32(id))
		}
		p.when(unix.SYS_SHMAT, byArgument(0, ours, allow, ask)...)
		p.when(unix.SYS_SHMCTL, byArgument(0, ours, allow, ask)...)
		for number := range ipcCalls {
			p.on(ask, number)
		}
	}
	if r.Level < OwnMounts {
		p.when(unix.SYS_IOCTL, byArgument(1, attributeRequests, ask, allow)...)
		for number := range attributeCalls {
			if number != unix.SYS_IOCTL {
				p.on(ask, number)
			}
		}
		p.on(refuse|uint32(unix.ENOSYS), unix.SYS_IO_URING_SETUP) // its operations pass no filter
	}
	if r.Level < OwnNetwork {
		local := []uint32{unix.AF_NETLINK, unix.AF_ALG}
		if landlockVersion() >= landlockUnix { // else the machine's services, such as its resolver, are a way out
			local = append(local, unix.AF_UNIX)
		}
		p.when(unix.SYS_SOCKET, byArgument(0, local, allow, refuse|uint32(unix.EACCES))...)
	}
	return append(p, answer(allow))
}

// compile32 is for a helper that is an i386 program, which is simply refused the same calls.
func (r *Rules) compile32() program {
	p := program{load(numberAt)}
	if !r.ownIPC() { // ipc, mq_open, mq_unlink, and semget to msgctl
		p.on(refuse|uint32(unix.ENOSYS), 117, 277, 278, 393, 394, 395, 396, 397, 399, 400, 401, 402, 420)
	}
	if r.Level < OwnMounts { // the families of chmod, chown, utime, setxattr and truncate; io_uring_setup
		p.on(refuse|uint32(unix.EROFS), 15, 94, 306, 452, 16, 95, 182, 198, 207, 212, 298, 30, 271, 299, 320, 412,
			226, 227, 228, 235, 236, 237, 463, 466, 469, 92, 193, 425)
	}
	if r.Level < OwnNetwork { // socketcall and socket
		p.on(refuse|uint32(unix.EACCES), 102, 359)
	}
	return append(p, answer(allow))
}

// filter installs the seccomp filter. Where no listener can be had, as under another supervisor, it returns -1 and refuses the calls that need one.
func (r *Rules) filter() (listener int, err error) {
	const listen = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	// With the first, of Linux 5.19, a signal does not interrupt a call that is being decided.
	for _, flags := range []uintptr{listen | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, listen} {
		if listener, err = r.compile(unix.SECCOMP_RET_USER_NOTIF).install(flags); err == nil {
			return listener, nil
		}
	}
	if _, err := r.compile(refuse | uint32(unix.EPERM)).install(0); err != nil {
		return -1, fmt.Errorf("this machine allows no seccomp filter (%w); --no-sandbox runs the program uncontained", err)
	}
	return -1, nil
}

func (p program) install(flags uintptr) (int, error) {
	header := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	// Before Linux 5.16 a filter would also turn speculation off, which slows the program.
	fd, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&header)))
	runtime.KeepAlive(p)
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

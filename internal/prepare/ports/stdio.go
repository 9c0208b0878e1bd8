package ports

import (
	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
)

// Stdio is what a program's calls show of whether it takes stdin and stdout for a socket, as a server of inetd's does.
type Stdio struct {
	// Asks is set if it has asked for their addresses or options. A shell does too, and then does without.
	Asks bool
	// Needs is set if it has tried to move data as only a socket can, or has asked after reading, when the answer can only be for a reply.
	Needs bool

	measures, maps, reads bool
}

// note is called as a task leaves a system call.
func (s *Stdio) note(r *tracer.Registers) {
	isStdin, wantsSocket := int32(r.Rdi) == 0, uint32(r.Rdi) <= 1 && unix.Errno(-r.Rax) == unix.ENOTSOCK
	switch r.Orig_rax {
	case unix.SYS_READ, unix.SYS_READV:
		s.reads = s.reads || isStdin
	case unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX:
		s.measures = s.measures || isStdin
	case unix.SYS_MMAP:
		s.maps = s.maps || int32(r.R8) == 0 && r.R10&unix.MAP_ANONYMOUS == 0
	case unix.SYS_GETPEERNAME, unix.SYS_GETSOCKNAME:
		s.Asks, s.Needs = s.Asks || wantsSocket, s.Needs || wantsSocket && s.reads
	case unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT, unix.SYS_SHUTDOWN:
		s.Asks = s.Asks || wantsSocket
	default:
		s.Needs = s.Needs || wantsSocket
	}
}

package forkserver

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tlspeer"
)

// answerTLS answers the simulated kernel's call, and wakes it.
func (s *server) answerTLS() {
	const wake = 1 // FUTEX_WAKE
	a := s.agent
	if a.tls == nil {
		a.tls = tlspeer.Simulate(tlspeer.For(s.program))
	}
	call := &a.shared.TLSCall
	a.tlsFailure = a.tls.Answer(call)
	call.IsAnswered = 1
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&call.IsAnswered)), wake, 1) // its process may be gone
}

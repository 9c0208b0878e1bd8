package converse

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sockaddr is an address as the kernel has it. Package unix would end an abstract
// name at its first NUL, and refuses one that fills the structure.
type sockaddr []byte

// port is for an IP address.
func (a sockaddr) port() uint16 {
	if len(a) < 4 {
		return 0
	}
	return binary.BigEndian.Uint16(a[2:])
}

func errorOf(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

// giveAddress makes the call bind or connect.
func giveAddress(call uintptr, socket int, a sockaddr) error {
	_, _, errno := unix.Syscall(call, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(len(a)))
	return errorOf(errno)
}

// askAddress makes the call getsockname or getpeername. It returns nil if that fails.
func askAddress(call uintptr, socket int) sockaddr {
	a, size := make(sockaddr, unix.SizeofSockaddrAny), uint32(unix.SizeofSockaddrAny)
	if _, _, errno := unix.Syscall(call, uintptr(socket), uintptr(unsafe.Pointer(&a[0])), uintptr(unsafe.Pointer(&size))); errno != 0 {
		return nil
	}
	return a[:min(int(size), len(a))]
}

// sendTo takes a nil address for a connected socket.
func sendTo(socket int, data []byte, to sockaddr) (int, error) {
	n, _, errno := unix.Syscall6(unix.SYS_SENDTO, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)),
		unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, uintptr(unsafe.Pointer(unsafe.SliceData(to))), uintptr(len(to)))
	return int(n), errorOf(errno)
}

func receiveFrom(socket int, buffer []byte) (int, sockaddr, error) {
	from, size := make(sockaddr, unix.SizeofSockaddrAny), uint32(unix.SizeofSockaddrAny)
	n, _, errno := unix.Syscall6(unix.SYS_RECVFROM, uintptr(socket), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)),
		unix.MSG_DONTWAIT, uintptr(unsafe.Pointer(&from[0])), uintptr(unsafe.Pointer(&size)))
	return int(n), from[:min(int(size), len(from))], errorOf(errno)
}

package converse

import (
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AddAddress makes an address one of the namespace's own, on its loopback interface,
// so that a program that is set up for a real network runs unchanged.
func AddAddress(host Host, addr netip.Addr) error {
	addr = addr.Unmap()
	if !addr.IsGlobalUnicast() {
		return nil
	}
	family, add := unix.AF_INET6, add6
	if addr.Is4() {
		family, add = unix.AF_INET, add4
	}
	socket, err := host.Socket(family, unix.SOCK_DGRAM)
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := add(fd(socket), addr); err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("cannot give the program's network the address %v: %w", addr, err)
	}
	return nil
}

func add4(socket int, addr netip.Addr) error {
	request, err := unix.NewIfreq("lo:1")
	if err != nil {
		return err
	}
	return errors.Join(request.SetInet4Addr(addr.AsSlice()), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request))
}

func add6(socket int, addr netip.Addr) error {
	// The kernel's struct in6_ifreq. Loopback is always interface 1.
	request := struct {
		addr          [16]byte
		prefix, index uint32
	}{addr.As16(), 128, 1}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCSIFADDR, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return errno
	}
	return nil
}

package converse

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Addresses adds addresses to a namespace, also after its program has been executed.
type Addresses struct{ v4, v6 *os.File }

// OpenAddresses is called before the program is executed.
func OpenAddresses(host Host) Addresses {
	// A machine may lack one family. Add then fails for its addresses.
	v4, _ := host.Socket(unix.AF_INET, unix.SOCK_DGRAM)
	v6, _ := host.Socket(unix.AF_INET6, unix.SOCK_DGRAM)
	return Addresses{v4, v6}
}

// Add makes an address one of the namespace's own, on its loopback interface, so
// that a program that is set up for a real network runs unchanged.
func (a Addresses) Add(addr netip.Addr) (err error) {
	switch addr = addr.Unmap(); {
	case !addr.IsGlobalUnicast():
	case addr.Is4():
		err = add4(fd(a.v4), addr)
	default:
		err = add6(fd(a.v6), addr)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("cannot give the program's network the address %v: %w", addr, err)
	}
	return nil
}

// Close leaves the addresses in place.
func (a Addresses) Close() { _, _ = a.v4.Close(), a.v6.Close() }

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

package converse

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/messages"
)

// Addresses adds addresses to a namespace, also after its program has been executed.
type Addresses struct{ routing *os.File }

const loopbackIndex = messages.LoopbackIndex

// OpenAddresses is called before the program is executed. It routes multicast and
// broadcast to loopback, so that the program can join a group and send to it.
func OpenAddresses(host Host) Addresses {
	routing, _ := host.Socket(unix.AF_NETLINK, unix.SOCK_RAW) // Add then fails
	a := Addresses{routing}
	// A machine may lack one family, and only a program that needs the route then fails.
	for _, to := range []string{"224.0.0.0/4", "255.255.255.255/32", "ff00::/8"} {
		_ = a.route(netip.MustParsePrefix(to))
	}
	return a
}

// Add makes an address one of the namespace's own, on its loopback interface, so
// that a program that is set up for a real network runs unchanged.
func (a Addresses) Add(addr netip.Addr) error {
	if addr = addr.Unmap(); !IsForeign(addr) {
		return nil
	}
	header := unix.IfAddrmsg{Family: familyOf(addr), Prefixlen: uint8(addr.BitLen()), Flags: unix.IFA_F_NODAD, Index: loopbackIndex}
	if err := a.create(unix.RTM_NEWADDR, header, attribute(unix.IFA_LOCAL, addr.AsSlice())); err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("cannot give the program's network the address %v: %w", addr, err)
	}
	return nil
}

// IsForeign reports whether an address is that of one host, which a namespace lacks until it is added.
func IsForeign(addr netip.Addr) bool { return messages.IsHost(addr) && !addr.IsLoopback() }

// Close leaves the addresses in place.
func (a Addresses) Close() { _ = a.routing.Close() }

func (a Addresses) route(to netip.Prefix) error {
	header := unix.RtMsg{
		Family: familyOf(to.Addr()), Dst_len: uint8(to.Bits()),
		Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_UNICAST,
	}
	attributes := append(attribute(unix.RTA_DST, to.Addr().AsSlice()), attribute(unix.RTA_OIF, binary.NativeEndian.AppendUint32(nil, loopbackIndex))...)
	if to.Addr().Is4() {
		attributes = append(attributes, attribute(unix.RTA_PREFSRC, []byte{127, 0, 0, 1})...)
	} else { // any other kind of IPv6 route to loopback rejects its packets
		header.Table, header.Type = unix.RT_TABLE_LOCAL, unix.RTN_LOCAL
	}
	return a.create(unix.RTM_NEWROUTE, header, attributes)
}

func familyOf(addr netip.Addr) uint8 {
	if addr.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

// attribute takes a value whose size is a multiple of four.
func attribute(kind uint16, value []byte) []byte {
	header, _ := binary.Append(nil, binary.NativeEndian, unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind}) // its size is fixed
	return append(header, value...)
}

// create makes one request of the kernel, which has answered by the time that it is sent.
func (a Addresses) create(kind uint16, header any, attributes []byte) error {
	request, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{ // both sizes are fixed
		Len: uint32(unix.SizeofNlMsghdr + binary.Size(header) + len(attributes)), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE,
	})
	request, _ = binary.Append(request, binary.NativeEndian, header)
	if _, err := a.routing.Write(append(request, attributes...)); err != nil {
		return err
	}
	var answer [unix.SizeofNlMsghdr + 4]byte
	if _, err := a.routing.Read(answer[:]); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}

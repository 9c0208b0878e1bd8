package converse

import (
	"bytes"
	"errors"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// site is what the links of one conversation share.
type site struct {
	host      Host
	dir       string // where the program starts
	addresses Addresses
	settings  tlspeer.Settings
	observe   func(Event)
	pids      []int         // the program's processes; never empty
	buffer    [1 << 16]byte // room for any UDP datagram
}

// link is our end of one connection. None of its calls waits. Bytes leave only by write, and arrive only by read.
type link struct {
	*site
	name   messages.Link
	socket messages.Socket // the program's end

	spare    []*os.File    // for connections to a server
	listener *os.File      // for a client that connects
	conn     *os.File      // nil between connections
	peer     sockaddr      // where datagrams go
	closed   bool          // the program has closed conn
	spoken   bool          // we have sent something on it
	tls      tlspeer.Layer // of conn
}

func (l *link) datagrams() bool { return l.socket.Type == unix.SOCK_DGRAM }

func fd(file *os.File) int { return int(file.Fd()) }

// open tries once to reach the program, and reports whether it has.
func (l *link) open() (ok bool, err error) {
	switch {
	case !l.socket.Client:
		ok, err = l.dial()
	case l.datagrams():
		ok = l.peer != nil // read has seen a request
	default:
		ok = l.accept()
	}
	if ok && l.socket.Type == unix.SOCK_STREAM {
		l.addLayer()
	}
	if ok && l.socket.Network() == "tcp" {
		_ = unix.SetsockoptInt(fd(l.conn), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // only speed depends on it
	}
	return ok, err
}

// hasCaller reports whether a connection waits to be accepted.
func (l *link) hasCaller() bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd(l.listener)), Events: unix.POLLIN}}, 0)
	return n == 1
}

func (l *link) accept() bool {
	if !l.hasCaller() {
		return false
	}
	conn, _, err := unix.Accept4(fd(l.listener), unix.SOCK_CLOEXEC)
	if err == nil {
		l.conn = os.NewFile(uintptr(conn), "connection")
	}
	return err == nil
}

func (l *link) dial() (bool, error) {
	address := l.socket.Peer()
	if l.socket.Path == "" && l.socket.Handover == abi.HandoverNone && (l.datagrams() || address.Port() == 0) { // else connect tells whether it is ready
		port := l.boundPort()
		if port == 0 {
			return false, nil
		}
		address = netip.AddrPortFrom(address.Addr(), port)
	}
	if len(l.spare) == 0 {
		return false, errDeaf
	}
	conn := l.spare[0]
	if l.socket.Network() == "unixgram" {
		_ = unix.Bind(fd(conn), &unix.SockaddrUnix{}) // the kernel picks a name, for replies to go to
	}
	if from := l.name.From; from.IsValid() && !l.bindTo(conn, from) {
		return false, nil
	}
	// A full backlog would block connect for ever.
	_ = unix.SetsockoptTimeval(fd(conn), unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 1})
	err := l.at(address, func(to sockaddr) error {
		if l.socket.Network() == "udp" { // not connected, since a reply may come from another port
			l.peer = to
			return nil
		}
		return giveAddress(unix.SYS_CONNECT, fd(conn), to)
	})
	if err != nil { // the program is not ready
		return false, nil
	}
	l.conn, l.spare = conn, l.spare[1:]
	return true, nil
}

// bindTo reports whether a socket has an address now. An earlier try may have given it that.
func (l *link) bindTo(conn *os.File, from netip.Addr) bool {
	if l.socket.Path != "" || from.Is4() != l.socket.Peer().Addr().Is4() {
		return false
	}
	err := giveAddress(unix.SYS_BIND, fd(conn), messages.Socket{IP: netip.AddrPortFrom(from, 0)}.Sockaddr())
	return err == nil || errors.Is(err, unix.EINVAL)
}

// read takes the next bytes that the program has sent, if there are any.
func (l *link) read() (data []byte, ok bool) {
	if l.closed = l.closed || l.tls.HasEnded(); l.conn == nil || l.closed {
		return nil, false
	}
	n, from, err := receiveFrom(fd(l.conn), l.buffer[:])
	if l.socket.Network() == "tcp" {
		// Without an ACK, Nagle's algorithm holds the program's next reply back.
		_ = unix.SetsockoptInt(fd(l.conn), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1)
	}
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR), err != nil && l.datagrams():
		return nil, false
	case err != nil, n == 0 && !l.datagrams():
		l.closed = true
		l.tls.GiveUp()
		return nil, false
	case l.datagrams() && l.socket.Client:
		l.peer = from
	}
	return l.tls.Open(bytes.Clone(l.buffer[:n])), true
}

// write sends what it can of a message, and reports whether that is the end of it.
func (l *link) write(rest *[]byte) (bool, error) {
	if l.socket.Type != unix.SOCK_STREAM {
		*rest = (*rest)[:min(len(*rest), abi.MaxDatagram)]
	}
	l.spoken = true
	n, err := sendTo(fd(l.conn), *rest, l.peer)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return false, nil
	}
	// Any other error means that the program has closed its end, which read finds out.
	*rest = (*rest)[max(n, 0):]
	return err != nil || len(*rest) == 0, nil
}

// sayEOF tells the program that no more will come.
func (l *link) sayEOF() {
	if l.conn != nil && !l.datagrams() {
		l.endTLS()
		_ = unix.Shutdown(fd(l.conn), unix.SHUT_WR) // it may have closed its end
	}
}

func (l *link) hangUp() {
	if l.conn != nil {
		l.endTLS()
		_ = l.conn.Close()
	}
	l.tls.Close()
	l.conn, l.closed, l.spoken = nil, false, false
}

// reset is hangUp with a RST, if the connection is TCP.
func (l *link) reset() {
	_ = unix.SetsockoptLinger(fd(l.conn), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}) // it cannot fail on a socket
	l.closed = l.socket.Network() == "tcp"
	l.hangUp()
}

// Close closes our sockets.
func (l *link) Close() {
	l.hangUp()
	for _, file := range append(l.spare, l.listener) {
		_ = file.Close() // harmless on nil
	}
}

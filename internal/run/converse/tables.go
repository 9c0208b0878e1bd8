package converse

import (
	"fmt"
	"slices"
	"strings"

	"spotfuzz/internal/base/proc"

	"golang.org/x/sys/unix"
)

// row is one TCP or UDP socket of the program's namespace.
type row struct {
	port, remotePort uint16
	state            int
	unread           int
	inode            uint64
}

// table reads the kernel's lists of the sockets of the link's kind, that of its own IP version first.
func (l *link) table(yield func(row) bool) {
	versions := []string{"", "6"}
	if l.socket.IP.Addr().Is6() {
		slices.Reverse(versions)
	}
	for _, version := range versions {
		for line := range strings.Lines(proc.Of(l.pids[0]).Text("net/" + l.socket.Network() + version)) {
			var r row
			var unused string
			_, err := fmt.Sscanf(strings.ReplaceAll(line, ":", " "), "%s %s %x %s %x %x %s %x %s %s %s %s %s %d",
				&unused, &unused, &r.port, &unused, &r.remotePort, &r.state, &unused, &r.unread, &unused, &unused, &unused, &unused, &unused, &r.inode)
			if err == nil && !yield(r) {
				return
			}
		}
	}
}

// boundPort is the port on which a TCP or UDP server takes messages, or 0 until it does.
func (l *link) boundPort() uint16 {
	want := l.socket.IP.Port()
	for r := range l.table {
		if (want == 0 || r.port == want) && (l.datagrams() || r.state == unix.BPF_TCP_LISTEN) {
			return r.port
		}
	}
	return 0
}

// deferred reports whether a server has asked, by TCP_DEFER_ACCEPT, not to be given our connection until it has data.
func (l *link) deferred() bool {
	if l.conn == nil || l.spoken || l.socket.Client || l.socket.Network() != "tcp" {
		return false
	}
	ours := askAddress(unix.SYS_GETSOCKNAME, fd(l.conn)).port()
	for r := range l.table {
		if r.remotePort == ours {
			return r.state == unix.BPF_TCP_SYN_RECV
		}
	}
	return false
}

// unread reports whether the program has yet to read something that it was sent.
func (l *link) unread() bool {
	if l.socket.Path != "" {
		// Data in a Unix socket is charged to its sender until it is read.
		n, _ := unix.IoctlGetInt(fd(l.conn), unix.SIOCOUTQ)
		return n > 0
	}
	ours := askAddress(unix.SYS_GETSOCKNAME, fd(l.conn))
	theirs := l.peer
	if !l.datagrams() {
		if unsent, _ := unix.IoctlGetInt(fd(l.conn), unix.SIOCOUTQNSD); unsent > 0 {
			return true
		}
		theirs = askAddress(unix.SYS_GETPEERNAME, fd(l.conn))
	}
	for r := range l.table {
		isTheirs := r.port == theirs.port() && (l.datagrams() || r.remotePort == ours.port())
		// Several UDP sockets may share a port.
		if isTheirs && (r.unread > 0 || !l.datagrams()) {
			return r.unread > 0
		}
	}
	return false
}

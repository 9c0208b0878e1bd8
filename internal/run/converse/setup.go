package converse

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// Furnish gives a namespace its routes, and the socket's address.
func Furnish(host Host, socket messages.Socket) error {
	addresses := OpenAddresses(host)
	defer addresses.Close()
	return addresses.Add(socket.IP.Addr())
}

// prepare gives the namespace the main connection's address, and makes the sockets that so many messages may need.
func (l *link) prepare(count int) error {
	if err := l.addresses.Add(l.socket.IP.Addr()); err != nil {
		return err
	}
	if l.socket.Client {
		return l.takeAddress()
	}
	for len(l.spare) == 0 || len(l.spare) < min(count, abi.MaxConnections) && !l.datagrams() {
		socket, err := l.newSocket()
		if err != nil {
			return err
		}
		l.spare = append(l.spare, socket)
	}
	return nil
}

// takeAddress is standIn with a new socket.
func (l *link) takeAddress() error {
	server, err := l.newSocket()
	if err != nil {
		return err
	}
	return l.standIn(server)
}

// standIn takes the place of a client's server.
func (l *link) standIn(server *os.File) error {
	if l.datagrams() {
		l.conn = server
	} else {
		l.listener = server
	}
	if l.socket.InFiles() {
		// The path lies in an overlay, where a real server's socket may show through.
		_ = os.MkdirAll(filepath.Dir(l.path()), 0o777) // if this fails, so does bind
		_ = os.Remove(l.path())
	}
	err := l.at(l.socket.Peer(), func(address sockaddr) error { return giveAddress(unix.SYS_BIND, fd(server), address) })
	if err == nil && l.socket.InFiles() {
		err = os.Chmod(l.path(), 0o777) // the program may give up root
	}
	if err == nil && !l.datagrams() {
		err = unix.Listen(fd(server), abi.MaxLinks)
	}
	if err != nil {
		return fmt.Errorf("cannot stand in for the server at %s: %w", l.socket.Where(), err)
	}
	return nil
}

func (l *link) newSocket() (*os.File, error) {
	family := unix.AF_INET6
	if l.socket.Path != "" {
		family = unix.AF_UNIX
	} else if l.socket.Peer().Addr().Is4() {
		family = unix.AF_INET
	}
	socket, err := l.host.Socket(family, l.socket.Type)
	if err == nil && l.socket.Network() == "udp" {
		err = l.reachGroup(fd(socket))
	}
	return socket, err
}

// reachGroup lets a socket send to a broadcast address, and joins a multicast one. The
// host then takes the group's datagrams, whether or not the program has joined.
func (l *link) reachGroup(socket int) error {
	switch group := l.socket.Peer().Addr(); {
	case !group.IsMulticast():
		return unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_BROADCAST, 1)
	case group.Is4():
		return unix.SetsockoptIPMreqn(socket, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, &unix.IPMreqn{Multiaddr: group.As4(), Ifindex: loopbackIndex})
	default:
		return unix.SetsockoptIPv6Mreq(socket, unix.IPPROTO_IPV6, unix.IPV6_JOIN_GROUP, &unix.IPv6Mreq{Multiaddr: group.As16(), Interface: loopbackIndex})
	}
}

// path is our name for the file of a Unix socket. A relative one is taken from where
// the program started, or else from where a server is by now.
func (l *link) path() string {
	if filepath.IsAbs(l.socket.Path) {
		return l.host.Path(resolved(l.socket.Path))
	}
	path := l.host.Path(resolved(filepath.Join(l.dir, l.socket.Path)))
	if _, err := os.Lstat(path); err != nil && len(l.pids) > 0 {
		return fmt.Sprintf("/proc/%d/cwd/%s", l.pids[0], l.socket.Path)
	}
	return path
}

// resolved follows the links to a path's folder. One such as /var/run would lead out of the program's view.
func resolved(path string) string {
	if path == "/" {
		return path
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// at calls use with the socket's address. A path is named through its open folder,
// since our name for it may be too long for a socket.
func (l *link) at(ip netip.AddrPort, use func(sockaddr) error) error {
	named := messages.Socket{IP: ip, Path: l.socket.Path}
	if named.InFiles() {
		folder, err := os.OpenFile(filepath.Dir(l.path()), unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer folder.Close()
		named.Path = fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(named.Path))
	}
	return use(named.Sockaddr())
}

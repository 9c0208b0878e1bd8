package converse

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// prepareOthers makes a link for each other connection, and the sockets that its messages may need.
func (c *Conversation) prepareOthers(scratch string) error {
	for _, m := range c.list {
		if err := c.prepareLink(m.Link, scratch); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conversation) prepareLink(name messages.Link, scratch string) error {
	l := c.prepared[name]
	if name.Role == abi.RoleMain || l == nil && len(c.prepared) == abi.MaxLinks {
		return nil
	}
	if l == nil {
		l = &link{site: c.site, name: name, socket: c.socketOf(name, scratch)}
		c.prepared[name] = l
	}
	if len(l.spare) > 0 && (l.socket.Client || l.datagrams()) {
		return nil
	}
	socket, err := l.newSocket()
	if err == nil {
		l.spare = append(l.spare, socket)
	}
	return err
}

// socketOf is the program's end of a connection. That of a port which opens later has no port yet.
func (c *Conversation) socketOf(name messages.Link, scratch string) messages.Socket {
	main, s := c.main.socket, name.Socket.In(scratch)
	switch {
	case name.Role == abi.RoleBackEnd:
		s.Client = true
	case name.Role == abi.RoleOpened && main.Path != "":
		s.IP = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	case name.Role == abi.RoleOpened:
		s.IP = netip.AddrPortFrom(main.IP.Addr(), 0)
	case s == messages.Socket{}:
		s, s.Client = main, false
	}
	if name.From.Is4() && s.IP.Addr().IsUnspecified() { // a socket that takes both versions of IP is reached by ours
		s.IP = netip.AddrPortFrom(netip.IPv4Unspecified(), s.IP.Port())
	}
	return s
}

// standInAside starts a back end, and reports whether its address could be had.
func (l *link) standInAside() bool {
	if len(l.spare) == 0 || l.addresses.Add(l.socket.IP.Addr()) != nil || l.socket.InFiles() && !l.isFree() {
		return false
	}
	server := l.spare[0]
	if l.spare = nil; l.standIn(server) != nil {
		l.Close()
		l.conn, l.listener = nil, nil
		return false
	}
	return true
}

// isFree reports whether a back end may take its path. The input has chosen that, so no real file may be removed for it.
func (l *link) isFree() bool {
	info, err := os.Lstat(l.path())
	var folder unix.Statfs_t
	return err != nil || info.Mode().Type() == os.ModeSocket && unix.Statfs(filepath.Dir(l.path()), &folder) == nil && folder.Type == unix.OVERLAYFS_SUPER_MAGIC
}

// dialAside tries once to open a connection other than the main one.
func (c *Conversation) dialAside(l *link) bool {
	if l.addresses.Add(l.name.From) != nil {
		return false
	}
	if l.name.Role == abi.RoleOpened {
		c.notePorts()
		known := c.late[l.socket.Type].known
		if len(known) == 0 {
			return false
		}
		l.socket.IP = netip.AddrPortFrom(l.socket.IP.Addr(), known[len(known)-1].port)
		// A port that a datagram has made the program open expects the same sender, as in TFTP.
		if l.conn == nil && l.datagrams() && !l.name.From.IsValid() && c.main.conn != nil && c.main.socket.Network() == "udp" {
			l.conn = c.main.conn
		}
		if l.conn != nil {
			l.peer = messages.Socket{IP: l.socket.Peer()}.Sockaddr()
			return true
		}
	}
	ok, _ := l.open() // its only error is that it has no socket left
	return ok
}

// latePorts tells the ports that the program opens during a conversation from those of its start-up.
type latePorts struct {
	early []row
	known []row // the oldest first
}

// notePorts comes before the first connection, and then before each message. It reads
// the kernel's tables, which takes milliseconds, only for an input that has use for that.
func (c *Conversation) notePorts() {
	for name, l := range c.prepared {
		if name.Role != abi.RoleOpened {
			continue
		}
		ports, began := c.late[name.Socket.Type]
		var open []row
		for r := range l.table {
			if r.unread = 0; (l.datagrams() || r.state == unix.BPF_TCP_LISTEN) && !slices.Contains(ports.early, r) && !c.isOurs(r.inode) {
				open = append(open, r)
			}
		}
		if !began && !c.main.socket.Client {
			ports.early, open = open, nil
		}
		ports.known = slices.DeleteFunc(ports.known, func(r row) bool { return !slices.Contains(open, r) })
		ports.known = append(ports.known, slices.DeleteFunc(open, func(r row) bool { return slices.Contains(ports.known, r) })...)
		c.late[name.Socket.Type] = ports
	}
}

func (c *Conversation) isOurs(inode uint64) bool {
	return inode == c.given || slices.ContainsFunc(c.links(), func(l *link) bool {
		return slices.ContainsFunc([]*os.File{l.conn, l.listener}, func(file *os.File) bool { return file != nil && inodeOf(file) == inode })
	})
}

package messages

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
)

// Socket is where a program takes its messages.
type Socket struct {
	// Client is set if the program connects to the address. A server binds it.
	Client bool
	// Type is SOCK_STREAM, SOCK_DGRAM or SOCK_SEQPACKET.
	Type int
	// IP is the address of a TCP or UDP socket, as the program gives it. A server
	// whose port is 0 lets the kernel choose one.
	IP netip.AddrPort
	// Path is the address of a Unix socket. It starts with "@" for an abstract one,
	// and with ScratchPrefix for one in the program's TMPDIR.
	Path string
}

// ScratchPrefix stands for the scratch folder, whose name differs from run to run.
const ScratchPrefix = "$TMPDIR"

// networks has Go's names for the kinds of socket.
var networks = []struct {
	name string
	kind int
	unix bool
}{
	{"tcp", syscall.SOCK_STREAM, false},
	{"udp", syscall.SOCK_DGRAM, false},
	{"unix", syscall.SOCK_STREAM, true},
	{"unixgram", syscall.SOCK_DGRAM, true},
	{"unixpacket", syscall.SOCK_SEQPACKET, true},
}

// Network is "tcp", "udp", "unix", "unixgram" or "unixpacket", or empty for any other kind.
func (s Socket) Network() string {
	for _, n := range networks {
		if n.kind == s.Type && n.unix == (s.Path != "") {
			return n.name
		}
	}
	return ""
}

// Where names the socket as --port takes it.
func (s Socket) Where() string {
	if s.Path != "" {
		return s.Network() + ":" + s.Path
	}
	return s.Network() + ":" + s.IP.String()
}

// String is the form that exec.Program.Socket has, such as "listen tcp:127.0.0.1:80".
func (s Socket) String() string {
	if s.Client {
		return "connect " + s.Where()
	}
	return "listen " + s.Where()
}

// ParseSocket reads what String wrote.
func ParseSocket(text string) (Socket, error) {
	role, where, _ := strings.Cut(text, " ")
	network, address, _ := strings.Cut(where, ":")
	s := Socket{Client: role == "connect"}
	for _, n := range networks {
		if n.name != network {
			continue
		}
		if s.Type = n.kind; n.unix {
			s.Path = address
		} else {
			s.IP, _ = netip.ParseAddrPort(address) // a bad one fails the check below
		}
	}
	if s.String() != text || s.Path == "" && !s.IP.IsValid() {
		return Socket{}, fmt.Errorf(`%q names no socket; one is written as "listen tcp:127.0.0.1:80" or "connect unix:/run/app.sock"`, text)
	}
	return s, nil
}

// InFiles reports whether the socket has a name in the file system.
func (s Socket) InFiles() bool { return s.Path != "" && !strings.HasPrefix(s.Path, "@") }

// In returns the socket as a program with this scratch folder names it.
func (s Socket) In(scratch string) Socket {
	if rest, ok := strings.CutPrefix(s.Path, ScratchPrefix+"/"); ok {
		s.Path = scratch + "/" + rest
	}
	return s
}

// Peer is the address at which a server is reached: loopback, if it takes any.
func (s Socket) Peer() netip.AddrPort {
	addr := s.IP.Addr().Unmap()
	switch {
	case !addr.IsUnspecified():
	case addr.Is4():
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	default:
		addr = netip.IPv6Loopback()
	}
	return netip.AddrPortFrom(addr, s.IP.Port())
}

// Port is the value of --port: what the user has said of the socket. The zero Port matches any.
type Port struct {
	network string
	addr    netip.Addr
	number  uint16
	path    string
}

// ParsePort reads [tcp:|udp:|unix:]WHERE, where WHERE is PORT, ADDRESS:PORT or a path.
func ParsePort(text string) (Port, error) {
	var p Port
	where, unix := text, strings.Contains(text, "/") || strings.HasPrefix(text, "@")
	for _, n := range networks {
		if rest, ok := strings.CutPrefix(text, n.name+":"); ok {
			p.network, where, unix = n.name, rest, n.unix
		}
	}
	number, notNumber := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(where, "localhost"), ":"), 10, 16)
	address, notAddress := netip.ParseAddrPort(where)
	switch {
	case text == "":
	case unix && where != "":
		p.network, p.path = "", where
	case notNumber == nil && number > 0:
		p.number = uint16(number)
	case notAddress == nil:
		p.addr, p.number = address.Addr(), address.Port()
	default:
		return p, fmt.Errorf("--port takes a port from 1 to 65535, such as 8080, udp:53 or tcp:[::1]:80, or a path, such as unix:/run/app.sock; not %q", text)
	}
	return p, nil
}

// Matches reports whether s is a socket that the user may mean. A relative path
// matches the end of a longer one, and the other way round.
func (p Port) Matches(s Socket) bool {
	switch {
	case p == Port{}:
		return true
	case p.path != "":
		ours, theirs := "/"+strings.TrimLeft(p.path, "./"), "/"+strings.TrimLeft(s.Path, "./")
		return s.Path != "" && (strings.HasSuffix(ours, theirs) || strings.HasSuffix(theirs, ours))
	}
	return s.Path == "" && p.number == s.IP.Port() && (p.network == "" || p.network == s.Network()) &&
		(!p.addr.IsValid() || p.addr == s.IP.Addr() || p.addr == s.Peer().Addr())
}

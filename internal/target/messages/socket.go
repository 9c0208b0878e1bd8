package messages

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"spotfuzz/internal/target/abi"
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
	// Handover is set for a server that is started with its socket.
	Handover abi.Handover
	// Delay is for a server that accepts before it is ready. It counts from when that first waits on its socket.
	Delay time.Duration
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

// Where names the socket as --port takes it, without the NULs that may pad an abstract name.
func (s Socket) Where() string {
	s.Path = unpadded(s.Path)
	return s.exactly()
}

func unpadded(path string) string { return strings.TrimRight(path, "\x00") }

func (s Socket) exactly() string {
	if s.Path != "" {
		return s.Network() + ":" + quoted(s.Path)
	}
	return s.Network() + ":" + s.IP.String()
}

// quoted writes a name as a Go string if JSON, a terminal or a command line could not hold it.
func quoted(path string) string {
	if utf8.ValidString(path) && !strings.ContainsFunc(path, unicode.IsControl) {
		return path
	}
	return strconv.Quote(path)
}

func unquoted(text string) string {
	if path, err := strconv.Unquote(text); err == nil && text[0] == '"' && quoted(path) != path {
		return path
	}
	return text
}

// String is the form that exec.Program.Socket has, such as "listen tcp:127.0.0.1:80" or, with a Delay, "systemd+2s unix:/run/app.sock".
func (s Socket) String() string { return s.role() + " " + s.exactly() }

// ParseSocket reads what String wrote. It also takes any name without its quotes, as some workspaces have it.
func ParseSocket(text string) (Socket, error) {
	role, where, _ := strings.Cut(text, " ")
	network, address, _ := strings.Cut(where, ":")
	word, delay, _ := strings.Cut(role, "+")
	s := Socket{Client: role == "connect", Handover: abi.Handover(max(slices.Index(serverRoles, word), 0))}
	s.Delay, _ = time.ParseDuration(delay) // a bad one fails the check below
	for _, n := range networks {
		if n.name != network {
			continue
		}
		if s.Type = n.kind; n.unix {
			s.Path = unquoted(address)
		} else {
			s.IP, _ = netip.ParseAddrPort(address) // a bad one fails the check below
		}
	}
	if role != s.role() || s.Path == "" && (!s.IP.IsValid() || s.String() != text) {
		return Socket{}, fmt.Errorf(`%q names no socket; one is written as "listen tcp:127.0.0.1:80" or "connect unix:/run/app.sock"`, text)
	}
	return s, nil
}

// InFiles reports whether the socket has a name in the file system.
func (s Socket) InFiles() bool { return s.Path != "" && !strings.HasPrefix(s.Path, "@") }

// Folders lists those in which somebody must be able to make the sockets.
func Folders(sockets ...Socket) (folders []string) {
	for _, s := range sockets {
		if filepath.IsAbs(s.Path) {
			folders = append(folders, filepath.Dir(s.Path))
		}
	}
	return folders
}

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

// LoopbackIndex is the number of the program's one interface.
const LoopbackIndex = 1

// FromSockaddr reads an address of a program with this scratch folder. It gives the zero Socket for a family that carries no messages.
func FromSockaddr(kind int, address []byte, scratch string) Socket {
	raw := make([]byte, syscall.SizeofSockaddrAny)
	n := copy(raw, address)
	found, port := Socket{Type: kind}, binary.BigEndian.Uint16(raw[2:])
	switch family := binary.LittleEndian.Uint16(raw); {
	case family == syscall.AF_INET:
		found.IP = netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case family == syscall.AF_INET6:
		found.IP = netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port)
	case family != syscall.AF_UNIX || n <= 2:
		return Socket{}
	case raw[2] == 0:
		found.Path = "@" + string(raw[3:n])
	default:
		found.Path, _, _ = strings.Cut(string(raw[2:]), "\x00")
		if rest, ok := strings.CutPrefix(found.Path, scratch+"/"); ok {
			found.Path = ScratchPrefix + "/" + rest
		}
	}
	return found
}

// Sockaddr lays the address out as the kernel takes it.
func (s Socket) Sockaddr() []byte {
	port, ip := binary.BigEndian.AppendUint16(nil, s.IP.Port()), s.IP.Addr().AsSlice()
	switch {
	case s.InFiles():
		return append([]byte{syscall.AF_UNIX, 0}, s.Path...)
	case s.Path != "":
		return append([]byte{syscall.AF_UNIX, 0, 0}, s.Path[1:]...)
	case s.IP.Addr().Is4():
		return slices.Concat([]byte{syscall.AF_INET, 0}, port, ip, make([]byte, 8))
	}
	return slices.Concat([]byte{syscall.AF_INET6, 0}, port, make([]byte, 4), ip, []byte{LoopbackIndex, 0, 0, 0})
}

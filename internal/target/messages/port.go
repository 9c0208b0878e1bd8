package messages

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// Port is the value of --port: what the user has said of the socket. The zero Port matches any.
type Port struct {
	network string
	addr    netip.Addr
	number  uint16
	path    string
	starter string
}

// ParsePort reads [tcp:|udp:|unix:]WHERE, where WHERE is PORT, ADDRESS:PORT or a path; or else Inetd or Systemd.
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
	case text == Inetd || text == Systemd:
		p.starter = text
	case unix && where != "":
		p.network, p.path = "", unquoted(where)
	case notNumber == nil && number > 0:
		p.number = uint16(number)
	case notAddress == nil:
		p.addr, p.number = address.Addr(), address.Port()
	default:
		return p, fmt.Errorf("--port takes a port from 1 to 65535, such as 8080, udp:53 or tcp:[::1]:80, or a path, such as unix:/run/app.sock, or inetd or systemd; not %q", text)
	}
	return p, nil
}

// NamesStarter reports whether the user has said that the program is started with its socket.
func (p Port) NamesStarter() bool { return p.starter != "" }

// Place moves a socket that is ours to choose to the address that the user has named, if that is of its family.
func (p Port) Place(s Socket) Socket {
	switch {
	case p.path != "" && s.Path != "":
		s.Path = p.path
	case p.number != 0 && s.Path == "":
		s.IP = netip.AddrPortFrom(cmp.Or(p.addr, s.IP.Addr()), p.number)
	}
	return s
}

// Matches reports whether s is a socket that the user may mean. A relative path
// matches the end of a longer one, and the other way round.
func (p Port) Matches(s Socket) bool {
	switch {
	case p == Port{}:
		return true
	case p.starter != "":
		return p.starter == s.Starter()
	case p.path != "":
		ours, theirs := "/"+strings.TrimLeft(unpadded(p.path), "./"), "/"+strings.TrimLeft(unpadded(s.Path), "./")
		return s.Path != "" && (strings.HasSuffix(ours, theirs) || strings.HasSuffix(theirs, ours))
	}
	return s.Path == "" && p.number == s.IP.Port() && (p.network == "" || p.network == s.Network()) &&
		(!p.addr.IsValid() || p.addr == s.IP.Addr() || p.addr == s.Peer().Addr())
}

package ports

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/messages"
)

// calls learns of sockets from a program's system calls.
type calls struct {
	args      []string
	scratch   string
	display   uint16 // the port of the X server that it has been told of, or 0
	addresses converse.Addresses
	// foreign is the one address of another network that the program has been given.
	foreign netip.Addr
	// offline says that it has no network of its own. All that is then noted is whether it wants one.
	offline, wantsNetwork bool

	open    map[uint64]*socket // by descriptor, in whichever process
	all     []*socket
	failure error
	metEOF  bool
	stdio   Stdio
	logged  []byte
}

// socket is what is known of one of the program's sockets.
type socket struct {
	kind          int
	local, remote messages.Socket
	// serves and asks say whether it has been used as a server's, and as a client's.
	serves, asks bool
}

// note is called as a task enters a system call, and as it leaves.
func (c *calls) note(task tracer.Task) {
	r := task.Registers()
	result, s := int64(r.Rax), c.open[r.Rdi]
	if !tracer.Entering(&r) {
		c.stdio.note(&r)
	}
	switch {
	case c.offline:
		c.wantsNetwork = c.wantsNetwork || r.Orig_rax == unix.SYS_LISTEN || r.Orig_rax == unix.SYS_SOCKET && (r.Rdi == unix.AF_INET || r.Rdi == unix.AF_INET6)
	case r.Orig_rax == unix.SYS_SOCKET && result >= 0:
		s = &socket{kind: int(r.Rsi) &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)}
		c.open[r.Rax], c.all = s, append(c.all, s)
	case s == nil:
		c.metEOF = c.metEOF || (r.Orig_rax == unix.SYS_READ || r.Orig_rax == unix.SYS_READV) && r.Rdi == 0 && result == 0
	case tracer.Entering(&r):
		c.entering(task, &r, s)
	case r.Orig_rax == unix.SYS_CONNECT && s.remote.Path == messages.SyslogPath:
		r.Rax = 0
		task.SetRegisters(&r)
	case r.Orig_rax == unix.SYS_BIND && result == 0:
		s.serves = s.kind == unix.SOCK_DGRAM && (s.local.Path != "" || s.local.IP.Port() != 0)
	case r.Orig_rax == unix.SYS_LISTEN && result == 0:
		s.serves = true
	case r.Orig_rax == unix.SYS_BIND && s.local.Network() != "":
		c.failure = fmt.Errorf("it could not bind %s: %w", s.local.Where(), unix.Errno(-result))
	}
}

func (c *calls) entering(task tracer.Task, r *tracer.Registers, s *socket) {
	if s.remote.Path == messages.SyslogPath {
		c.keepLog(task, r)
	}
	switch r.Orig_rax {
	case unix.SYS_BIND:
		s.local = c.address(task, s, r.Rsi, r.Rdx)
		if addr := s.local.IP.Addr(); converse.IsForeign(addr) && !c.foreign.IsValid() && c.addresses.Add(addr) == nil {
			c.foreign = addr
		}
	case unix.SYS_CONNECT:
		// Programs connect a UDP socket only to learn a route, so it counts once it sends, unless it cannot get that far.
		s.remote = c.address(task, s, r.Rsi, r.Rdx)
		s.serves, s.asks = false, s.asks || s.kind != unix.SOCK_DGRAM || s.remote.Path != "" || s.remote.IP.Addr().IsGlobalUnicast()
	case unix.SYS_SENDTO:
		c.sends(task, s, r.R8, r.R9)
	case unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		name, _ := task.Word(r.Rsi)
		size, _ := task.Word(r.Rsi + 8)
		c.sends(task, s, name, size)
	case unix.SYS_WRITE, unix.SYS_WRITEV:
		c.sends(task, s, 0, 0)
	case unix.SYS_CLOSE:
		// A parent may close what its child goes on to use, so the socket is only forgotten by number.
		if !s.serves {
			delete(c.open, r.Rdi)
		}
	}
}

func (c *calls) sends(task tracer.Task, s *socket, address, size uint64) {
	if s.kind == unix.SOCK_DGRAM && !s.asks {
		if address != 0 {
			s.remote = c.address(task, s, address, size)
		}
		s.asks = true
	}
}

// address reads a struct sockaddr. It gives the zero Socket for a family that carries no messages.
func (c *calls) address(task tracer.Task, s *socket, at, size uint64) messages.Socket {
	return messages.FromSockaddr(s.kind, task.Read(at, min(int(uint32(size)), unix.SizeofSockaddrAny)), c.scratch)
}

func (c *calls) survey() Survey {
	survey := Survey{Failure: c.failure, Logged: c.logged, MetEOF: c.metEOF, Stdio: c.stdio}
	for _, s := range c.all {
		found, list := s.remote, &survey.Sockets
		found.Client = true
		if s.serves {
			found = s.local
		} else if found.IsIncidental() && !c.isNamed(found) || found.Path == "" && found.IP.Port() == c.display {
			list = &survey.Incidental
		}
		if (s.serves || s.asks) && found.Network() != "" && !slices.Contains(*list, found) {
			*list = append(*list, found)
		}
	}
	slices.SortStableFunc(survey.Sockets, func(a, b messages.Socket) int { return cmp.Compare(rank(a), rank(b)) })
	return survey
}

// rank orders sockets: a fixed port, a Unix socket, an ephemeral port, a stream client, a datagram
// client. A server's Unix socket is often only for control, and its connections are to back ends.
func rank(s messages.Socket) int {
	switch {
	case s.Client && s.Type == unix.SOCK_DGRAM:
		return 4
	case s.Client:
		return 3
	case s.Path != "":
		return 1
	case s.IP.Port() == 0:
		return 2
	}
	return 0
}

// isNamed reports whether the command line has a server's address, as in `dig @127.0.0.1`.
func (c *calls) isNamed(s messages.Socket) bool {
	return s.IP.Port() != 0 && slices.ContainsFunc(c.args, func(arg string) bool { return strings.TrimPrefix(arg, "@") == s.IP.Addr().String() })
}

// displayPort is where X11's libraries look for a display, once its Unix socket has failed. It is 0 for none.
func displayPort(display string) uint16 {
	const first = 6000
	number, _, _ := strings.Cut(display[strings.LastIndexByte(display, ':')+1:], ".") // of HOST:NUMBER.SCREEN
	if n, err := strconv.ParseUint(number, 10, 15); err == nil {
		return first + uint16(n)
	}
	return 0
}

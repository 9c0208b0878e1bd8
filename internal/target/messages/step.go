package messages

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"spotfuzz/internal/base/percent"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Link says which connection a message is on. The zero Link is the main one.
type Link struct {
	Role abi.Role
	// Socket is the program's for RoleDials, where zero means the one that takes the input, and ours for
	// RoleBackEnd. For RoleOpened it has only a Type. Its Client is never set.
	Socket Socket
	// Client tells connections to one socket apart. It is 0 for the first, and else from 2.
	Client int
	// From, if valid, is our address.
	From netip.Addr
}

// BackEndAt names the connections that the program makes to a socket, whose address it spells as a Transcript does.
func BackEndAt(s Socket) Link {
	if s.Client = false; s.Path == "" {
		s.IP = s.Peer()
	}
	return Link{Role: abi.RoleBackEnd, Socket: s}
}

// Step is what a message's name says. Its bytes are sent, and once the program waits again the action follows.
type Step struct {
	Link
	// TLS has us begin a handshake before the bytes, unless the connection has had one or is the program's.
	TLS     bool
	Action  abi.Action
	Seconds int // of ActionIdle
	Tickets []Ticket
}

var actionWords = []string{abi.ActionListen: "listen", abi.ActionClose: "close", abi.ActionReset: "reset"}

// String has the words of a name that tell the connection.
func (l Link) String() string {
	var words []string
	switch {
	case l.Role == abi.RoleOpened:
		words = append(words, "opened="+l.Socket.Network())
	case l.Role == abi.RoleBackEnd:
		words = append(words, "backend="+l.Socket.word())
	case l.Socket != Socket{}:
		words = append(words, "to="+l.Socket.word())
	}
	if l.Client != 0 {
		words = append(words, "client="+strconv.Itoa(l.Client))
	}
	if l.From.IsValid() {
		words = append(words, "from="+l.From.String())
	}
	return strings.Join(words, " ")
}

// Name is what ParseStep reads.
func (s Step) Name() string {
	words := strings.Fields(s.String())
	if s.TLS {
		words = append(words, "tls")
	}
	for _, t := range s.Tickets {
		words = append(words, "ticket="+t.String())
	}
	if s.Action == abi.ActionIdle {
		words = append(words, "idle="+strconv.Itoa(s.Seconds))
	} else if s.Action != abi.ActionNone {
		words = append(words, actionWords[s.Action])
	}
	return strings.Join(words, " ")
}

// Part makes a message.
func (s Step) Part(data []byte) input.Part {
	return input.Part{Kind: input.Message, Name: s.Name(), Data: data}
}

// StepOf is ParseStep for a part that has to run. A name that cannot be read counts as none.
func StepOf(p input.Part) Step {
	s, _ := ParseStep(p.Name)
	return s
}

// ParseStep reads the name of a message.
func ParseStep(name string) (s Step, _ error) {
	for word := range strings.FieldsSeq(name) {
		if err := s.take(word); err != nil {
			return Step{}, fmt.Errorf("a message's name has %.100q: %w", word, err)
		}
	}
	if s.Role == abi.RoleMain && s.Link != (Link{}) {
		s.Role = abi.RoleDials
	}
	if isBackEnd := s.Role == abi.RoleBackEnd; isBackEnd && (s.Client != 0 || s.From.IsValid()) || !isBackEnd && s.Action == abi.ActionListen {
		return Step{}, fmt.Errorf("a message's name is %.100q: only a backend can listen, and it has no client or from", name)
	}
	return s, nil
}

func (s *Step) take(word string) (err error) {
	switch key, value, _ := strings.Cut(word, "="); key {
	case "to":
		s.Role = abi.RoleDials
		s.Socket, err = socketOfWord(value)
	case "backend":
		s.Role = abi.RoleBackEnd
		s.Socket, err = socketOfWord(value)
	case "opened":
		s.Role, s.Socket = abi.RoleOpened, Socket{Type: map[string]int{"tcp": syscall.SOCK_STREAM, "udp": syscall.SOCK_DGRAM}[value]}
		if s.Socket.Type == 0 {
			err = errors.New("it takes tcp or udp")
		}
	case "client":
		s.Client, err = numberIn(value, 2, abi.MaxLinks)
	case "from":
		if s.From, err = netip.ParseAddr(value); err != nil || s.From.Zone() != "" || !IsHost(s.From) {
			err = errors.New("it takes the IP address of one host")
		}
		s.From = s.From.Unmap()
	case "idle":
		s.Action = abi.ActionIdle
		s.Seconds, err = numberIn(value, 1, abi.MaxIdle)
	case "tls":
		if s.TLS = true; word != key {
			err = errors.New("it takes no value")
		}
	case "ticket":
		var t Ticket
		t, err = parseTicket(value)
		if s.Tickets = append(s.Tickets, t); len(s.Tickets) > abi.MaxTickets {
			err = fmt.Errorf("a message has at most %d tickets", abi.MaxTickets)
		}
	default:
		if !slices.Contains(actionWords, word) {
			return errors.New("this release knows no such word")
		}
		s.Action = abi.Action(slices.Index(actionWords, word))
	}
	return err
}

// IsHost reports whether an address is that of one host.
func IsHost(a netip.Addr) bool {
	return a.IsLoopback() || a.IsGlobalUnicast() || a.IsLinkLocalUnicast()
}

func numberIn(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("it takes a number from %d to %d", least, most)
	}
	return n, nil
}

func (s Socket) word() string { return escaped([]byte(s.exactly())) }

func socketOfWord(word string) (Socket, error) {
	where, err := url.PathUnescape(word)
	s, notSocket := ParseSocket("listen " + where)
	if err != nil || notSocket != nil || s.Path == "" && s.IP.Port() == 0 || len(s.Sockaddr()) > syscall.SizeofSockaddrUnix {
		return Socket{}, errors.New("it takes a socket, such as tcp:127.0.0.1:80 or unix:/run/app.sock")
	}
	return s, nil
}

// escaped writes as in a URL the bytes that would end a word or a field, or that cannot be printed.
func escaped(data []byte) string {
	return percent.Encode(string(data), func(b byte) bool { return b > ' ' && b <= '~' && b != '%' && b != ',' })
}

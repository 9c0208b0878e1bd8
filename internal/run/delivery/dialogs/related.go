package dialogs

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"spotfuzz/internal/run/delivery/capture"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// A turn is something that happened in a capture: a message or an action of the program's peer, or else a reply.
type turn struct {
	when    int
	step    messages.Step
	data    []byte
	isReply bool
}

// turnsOf lists those of one connection, on which peer is the side that speaks to the program.
func turnsOf(c *capture.Conversation, peer int, link messages.Link) (turns []turn) {
	for side, said := range c.Said {
		for i, data := range said {
			turns = append(turns, turn{c.When[side][i], messages.Step{Link: link}, data, side != peer})
		}
	}
	// The end of the input closes the main connection.
	if ending := (turn{when: c.Ended, step: messages.Step{Link: link, Action: abi.ActionClose}}); c.Ended > 0 && c.Ender == peer && (link.Role != abi.RoleMain || c.Reset) {
		if c.Reset {
			ending.step.Action = abi.ActionReset
		}
		turns = append(turns, ending)
	}
	return turns
}

// withRelated is turnsOf for a main connection and those that it has led to.
func (r Reader) withRelated(main *capture.Conversation, link messages.Link, others []*capture.Conversation) []turn {
	peer := r.peerSide(main)
	turns := turnsOf(main, peer, link)
	first, _ := slices.BinarySearchFunc(others, main.Began, func(c *capture.Conversation, when int) int { return c.Began - when })
	for _, c := range others[first:min(first+mostRelated, len(others))] {
		if c.Began > main.Last {
			break
		}
		socket := messages.Socket{Type: syscall.SOCK_STREAM}
		if c.Datagrams {
			socket.Type = syscall.SOCK_DGRAM
		}
		switch program := main.Hosts[1-peer]; {
		case c.Hosts[1] == program && names(main, 1-peer, c):
			opened := messages.Step{Link: messages.Link{Role: abi.RoleOpened, Socket: socket}}
			if !c.Datagrams {
				turns = append(turns, turn{when: c.Began, step: opened})
			}
			turns = append(turns, turnsOf(c, 0, opened.Link)...)
		case c.Hosts[0] == program && (names(main, peer, c) || !r.Socket.Client && isAwaited(main, peer, c)):
			socket.IP = netip.AddrPortFrom(c.Hosts[1], c.Ports[1])
			listens := messages.Step{Link: messages.Link{Role: abi.RoleBackEnd, Socket: socket}, Action: abi.ActionListen}
			isBackEnd := messages.IsHost(c.Hosts[1]) && (!socket.IsIncidental() || main.Datagrams && c.Ports[1] == messages.DNSPort)
			if cause := lastBefore(main.When[peer], c.Began); cause >= 0 && isBackEnd {
				turns = slices.Insert(turns, 0, turn{when: main.When[peer][cause], step: listens})
				turns = append(turns, turnsOf(c, 1, listens.Link)...)
			}
		}
	}
	return turns
}

// mostRelated ends the search for related connections in a busy capture.
const mostRelated = 256

func lastBefore(times []int, when int) int {
	at, _ := slices.BinarySearch(times, when)
	return at - 1
}

// names reports whether one of a side's last two messages has the port of a later connection, as a number or as two in FTP.
func names(c *capture.Conversation, side int, later *capture.Conversation) bool {
	last, port := lastBefore(c.When[side], later.Began), later.Ports[1]
	return slices.ContainsFunc(c.Said[side][max(last-1, 0):last+1], func(data []byte) bool {
		return bytes.Contains(data, fmt.Appendf(nil, ",%d,%d", port>>8, port&0xff)) ||
			slices.ContainsFunc(bytes.FieldsFunc(data, func(r rune) bool { return r < '0' || r > '9' }), func(number []byte) bool { return string(number) == fmt.Sprint(port) })
	})
}

// isAwaited reports whether another conversation began after a request, and had its first answer before the request did.
func isAwaited(c *capture.Conversation, peer int, other *capture.Conversation) bool {
	request, replies := lastBefore(c.When[peer], other.Began), c.When[1-peer]
	if request < 0 || len(other.When[1]) == 0 {
		return false
	}
	reply := lastBefore(replies, c.When[peer][request]) + 1
	return reply < len(replies) && other.When[1][0] < replies[reply]
}

// together has the turns of each group of clients that were connected at once.
func (r Reader) together(mains, others []*capture.Conversation) (groups [][]turn) {
	const mostClients = 4 // more are a busy server's unrelated clients
	for at := 0; at < len(mains); {
		first, turns, n := mains[at], []turn(nil), 1
		for ; n < mostClients && at+n < len(mains) && mains[at+n].Began < lastSaid(first); n++ {
			turns = append(turns, r.withRelated(mains[at+n], messages.Link{Role: abi.RoleDials, Client: n + 1}, others)...)
		}
		if at += n; n > 1 {
			groups = append(groups, append(r.withRelated(first, messages.Link{}, others), turns...))
		}
	}
	return groups
}

func lastSaid(c *capture.Conversation) int {
	return slices.Max(slices.Concat(c.When[0], c.When[1], []int{0}))
}

// inputOf has the peer's turns in order, with a ticket for each token that they take from a reply.
func inputOf(turns []turn) (in input.Input) {
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.when, b.when) })
	var echo echoes
	for _, t := range turns {
		if t.isReply {
			echo.hear(t.step.Link, t.data)
			continue
		}
		in.Parts = append(in.Parts, echo.say(t.step, t.data).Part(t.data))
	}
	return in
}

package dialog

import (
	"math/rand/v2"
	"net/netip"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// strangers are peers that are not loopback: on the internet, by the addresses that are kept for
// documentation, and on a private network. They exist only on the loopback of the program's own namespace.
var strangers = []netip.Addr{netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("192.168.77.7"), netip.MustParseAddr("2001:db8::7")}

func client(number int) messages.Link { return messages.Link{Role: abi.RoleDials, Client: number} }

func stranger(from netip.Addr) messages.Link { return messages.Link{Role: abi.RoleDials, From: from} }

// moved returns messages with those of the main connection on another, whose address also goes for the ports that open later.
func moved(list []input.Part, to messages.Link) (parts []input.Part) {
	for _, part := range list {
		step := messages.StepOf(part)
		switch step.Role {
		case abi.RoleMain:
			step.Link = to
		case abi.RoleOpened:
			step.From = to.From
		}
		parts = append(parts, step.Part(part.Data))
	}
	return parts
}

// ending is an action on the connection of the message before a place.
func (s script) ending(at int, action abi.Action) script {
	step := messages.Step{Action: action}
	if at > 0 {
		step.Link = s.step(at - 1).Link
	}
	return s.insert(at, step.Part(nil))
}

// handedOver has all messages on another connection. The main one is closed first, for a server that takes one client at a time.
func (s script) handedOver(to messages.Link) script {
	s.list = moved(s.list, to)
	return s.ending(0, abi.ActionClose)
}

// mostPlaces bounds the variants of a long conversation to those at its end. Edit reaches the rest.
const mostPlaces = 24

// Variants returns an input as a stranger sends it and, at each place from its part first on, with
// a reset, with a close, and with a second client that says what the first has said, or all.
func Variants(in input.Input, first int) []input.Input {
	s := scriptOf(in)
	var scripts []script
	for _, from := range strangers {
		scripts = append(scripts, s.handedOver(stranger(from)))
	}
	for at := max(first-len(s.extras), len(s.list)-mostPlaces, 0); at <= len(s.list); at++ {
		scripts = append(scripts, s.ending(at, abi.ActionReset), s.ending(at, abi.ActionClose),
			s.insert(at, moved(s.list[:at], client(2))...), s.insert(at, moved(s.list, client(2))...))
	}
	return inputsOf(scripts)
}

// mostMessages is the length past which Edit adds no more, as for other mutations.
const mostMessages = 512

// Edit makes one or two random changes to the connections of an input, whose first kept parts stay. It may borrow messages from other.
func Edit(rng *rand.Rand, in, other input.Input, kept int) input.Input {
	s, lent := scriptOf(in), scriptOf(other).list
	kept = max(kept-len(s.extras), 0)
	for left := 1 + rng.IntN(2); left > 0 && kept < len(s.list) && len(s.list) < mostMessages/2; left-- {
		from := s.list
		if len(lent) > 0 && len(lent) < mostMessages/2 && rng.IntN(2) == 0 {
			from = lent
		}
		at, one := kept+rng.IntN(len(s.list)-kept+1), kept+rng.IntN(len(s.list)-kept)
		link, end := s.anyLink(rng), 1+rng.IntN(len(from))
		switch choice := rng.IntN(32); {
		case choice < 8:
			s = s.insert(at, cloned(moved(from[:end], link))...)
		case choice < 14:
			s = s.insert(at, cloned(moved(from[end-1:end], link))...)
		case choice < 17: // the start of a conversation, such as a login, and then one later message
			s = s.insert(at, cloned(append(moved(from[:rng.IntN(end)], link), moved(from[end-1:end], link)...))...)
		case choice < 23:
			step := s.step(one)
			if step.Action != abi.ActionListen {
				step.Link = link
			}
			s = s.replace(one, step.Part(s.list[one].Data))
		case choice < 27:
			s = s.ending(at, anyEnding(rng))
		case choice < 31:
			s = s.insert(at, messages.Step{Link: link, Action: anyEnding(rng)}.Part(nil))
		default:
			s = s.insert(at, crowd(1<<rng.IntN(8), from[0].Data)...)
		}
	}
	return s.input()
}

func anyEnding(rng *rand.Rand) abi.Action {
	return []abi.Action{abi.ActionClose, abi.ActionReset}[rng.IntN(2)]
}

// cloned is for parts that a mutant must not share with a second input.
func cloned(parts []input.Part) []input.Part { return input.Input{Parts: parts}.Clone().Parts }

// anyLink is mostly one that the input has, or a second client.
func (s script) anyLink(rng *rand.Rand) messages.Link {
	switch choice := rng.IntN(16); {
	case choice < 6:
		return s.step(rng.IntN(len(s.list))).Link
	case choice < 13:
		return client(2)
	case choice < 15:
		return client(3)
	}
	return stranger(strangers[rng.IntN(len(strangers))])
}

// crowd is more clients that each send one message, and stay.
func crowd(count int, data []byte) (parts []input.Part) {
	for n := range min(count, abi.MaxLinks-1) {
		parts = append(parts, messages.Step{Link: client(2 + n)}.Part(data))
	}
	return cloned(parts)
}

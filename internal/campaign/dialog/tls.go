package dialog

import (
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// secured lists the messages that a run has done a TLS handshake for. That of start-up is -1.
func secured(t messages.Transcript) (numbers []int) {
	for _, e := range t {
		if e.Kind == abi.EventSecured {
			numbers = append(numbers, e.After)
		}
	}
	return numbers
}

// handshakeOn is a message that only does one.
func handshakeOn(link messages.Link) input.Part {
	return messages.Step{Link: link, TLS: true}.Part(nil)
}

// waitsForHello reports whether a handshake succeeds on a connection, after so many messages.
func (s script) waitsForHello(at int, link messages.Link, run Runner) (bool, error) {
	s.list = s.list[:at]
	ran, err := run(s.insert(at, handshakeOn(link)).input(), false)
	return slices.Contains(secured(ran.Transcript), at), err
}

// FindUpgrade looks for a place, from the part first on, at which a server waits for a handshake that the run of an
// input did not give it: after PostgreSQL's SSLRequest, say. It returns the input with a handshake there, or an empty one.
func FindUpgrade(in input.Input, first int, ran Run, run Runner) (input.Input, error) {
	const latest = 12 // such a command comes before the login
	s := scriptOf(in)
	if len(secured(ran.Transcript)) > 0 {
		return input.Input{}, nil
	}
	for at := max(first-len(s.extras), 0); at <= min(len(s.list), latest); at++ {
		if found, err := s.waitsForHello(at, messages.Link{}, run); err != nil {
			return input.Input{}, err
		} else if found {
			if at == len(s.list) && at > 0 { // mutants need a message behind it, and a client mostly starts again
				s = s.insert(at, s.list[0])
			}
			return s.insert(at, handshakeOn(messages.Link{})).input(), nil
		}
	}
	return input.Input{}, nil
}

// AtSecurePorts returns an input as it goes to each other socket that begins with a handshake.
func AtSecurePorts(in input.Input, ran Run, run Runner) (there []input.Input, _ error) {
	s := scriptOf(in)
	for _, e := range offers(ran.Transcript, abi.EventServes) {
		link := linkFor(e)
		if isSecure, err := s.waitsForHello(0, link, run); err != nil {
			return nil, err
		} else if isSecure {
			there = append(there, script{s.extras, movedToTLS(s.list, link)}.insert(0, handshakeOn(link)).input())
		}
	}
	return there, nil
}

func movedToTLS(list []input.Part, to messages.Link) []input.Part {
	return withTLS(moved(list, to), func(l messages.Link) bool { return l == to })
}

// withTLS gives the word to the messages with bytes on some connections, so that it holds on each new one there.
func withTLS(list []input.Part, isMeant func(messages.Link) bool) (parts []input.Part) {
	for _, part := range list {
		step := messages.StepOf(part)
		step.TLS = step.TLS || len(part.Data) > 0 && isMeant(step.Link)
		parts = append(parts, step.Part(part.Data))
	}
	return parts
}

// securedAtOpenedPorts returns those of some trials that also work with TLS on a port that a secure conversation has opened, as in FTPS.
func securedAtOpenedPorts(trials []script, ran Run, run Runner) (working []script, _ error) {
	before := len(secured(ran.Transcript))
	for i := 0; before > 0 && i < len(trials); i++ {
		s := script{trials[i].extras, withTLS(trials[i].list, func(l messages.Link) bool { return l.Role == abi.RoleOpened })}
		tried, err := run(s.input(), false)
		if err != nil {
			return nil, err
		}
		if len(secured(tried.Transcript)) > before {
			working = append(working, s)
		}
	}
	return working, nil
}

// A Handshake is one that a run has tried.
type Handshake struct {
	// Part is the one that has needed it, and Kept how many a saved point must follow to hold it. Those include
	// a message with a name, since its point is saved before anything is done for it.
	Part, Kept int
	// IsFirst is set if the conversation has been plain until then.
	IsFirst bool
}

// Handshakes lists those of a run of in, after start-up.
func Handshakes(in input.Input, t messages.Transcript) (all []Handshake) {
	s := scriptOf(in)
	for _, e := range t {
		if (e.Kind == abi.EventSecured || e.Kind == abi.EventNotSecured) && e.After >= 0 && e.After < len(s.list) {
			part := len(s.extras) + e.After
			all = append(all, Handshake{part, part + min(len(in.Parts[part].Name), 1), len(all) == 0 && !slices.Contains(secured(t), -1)})
		}
	}
	return all
}

func onlyShakesHands(p input.Part) bool {
	return p.Kind == input.Message && len(p.Data) == 0 && messages.StepOf(p).TLS
}

// SeparateHandshakes gives a message of its own to each handshake that a named message has needed.
// The run is the same, but a mutant of that message can then start after the handshake.
func SeparateHandshakes(in input.Input, all []Handshake) input.Input {
	for _, h := range slices.Backward(all) {
		needy := in.Parts[h.Part]
		if h.Kept > h.Part && len(needy.Data) > 0 && (h.Part == 0 || !onlyShakesHands(in.Parts[h.Part-1])) {
			in.Parts = slices.Concat(in.Parts[:h.Part], []input.Part{handshakeOn(messages.StepOf(needy).Link)}, in.Parts[h.Part:])
		}
	}
	return in
}

// PastHandshake returns the index of a part, or of the next if it only does a handshake, in which there is nothing to mutate.
func PastHandshake(in input.Input, part int) int {
	if part+1 < len(in.Parts) && onlyShakesHands(in.Parts[part]) {
		return part + 1
	}
	return part
}

// BackEndFailure says why the program's handshake with a back end has failed in a run of in, if one has.
func BackEndFailure(in input.Input, t messages.Transcript) string {
	s := scriptOf(in)
	for _, e := range t {
		if e.Kind == abi.EventNotSecured && e.After >= 0 && e.After < len(s.list) && s.step(e.After).Role == abi.RoleBackEnd {
			return "at the back end " + s.step(e.After).Socket.Where() + ", " + string(e.Data)
		}
	}
	return ""
}

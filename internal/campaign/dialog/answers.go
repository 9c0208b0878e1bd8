package dialog

import (
	"bytes"
	"slices"
	"syscall"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// mostOffers is how many are answered for one input. Its finds get the next.
const mostOffers = 8

// offers lists the events of a kind, once for each socket and message.
func offers(t messages.Transcript, kind abi.EventKind) (found []messages.Event) {
	for _, e := range t {
		isKnown := slices.ContainsFunc(found, func(old messages.Event) bool { return old.Socket == e.Socket && old.After == e.After })
		if e.Kind == kind && !isKnown && len(found) < mostOffers && isWorthwhile(e) {
			found = append(found, e)
		}
	}
	return found
}

// isWorthwhile leaves out libc's attempts at the system's services. A name server may be a back end, as a forwarder's is.
func isWorthwhile(e messages.Event) bool {
	s := e.Socket
	if _, err := messages.ParseStep(messages.Step{Link: linkFor(e)}.Name()); err != nil { // the program can spoil a transcript
		return false
	}
	return e.Kind != abi.EventTries || (s.Path != "" || messages.IsHost(s.IP.Addr())) && (!s.IsIncidental() || s.IP.Port() == messages.DNSPort)
}

func linkFor(e messages.Event) messages.Link {
	switch e.Kind {
	case abi.EventOpens:
		return messages.Link{Role: abi.RoleOpened, Socket: messages.Socket{Type: e.Socket.Type}}
	case abi.EventTries:
		return messages.Link{Role: abi.RoleBackEnd, Socket: e.Socket}
	}
	return messages.Link{Role: abi.RoleDials, Socket: e.Socket}
}

// Answers returns inputs that take up what the program offered or tried in a run of in, from its part first on.
func Answers(in input.Input, first int, ran Run, run Runner) (trials []input.Input, _ error) {
	s := scriptOf(in)
	first -= len(s.extras)
	scripts, err := s.atOtherSockets(offers(ran.Transcript, abi.EventServes), first, run)
	if err != nil {
		return nil, err
	}
	isEarly := func(e messages.Event) bool { return max(e.After, 0) < first || max(e.After, 0) >= len(s.list) }
	opened := s.atOpenedPorts(slices.DeleteFunc(offers(ran.Transcript, abi.EventOpens), isEarly))
	secure, err := securedAtOpenedPorts(opened, ran, run)
	if err != nil {
		return nil, err
	}
	scripts = slices.Concat(scripts, secure, opened)
	for _, e := range slices.DeleteFunc(offers(ran.Transcript, abi.EventTries), isEarly) {
		more, err := s.asBackEnd(e, run)
		if err != nil {
			return nil, err
		}
		scripts = append(scripts, more...)
	}
	return inputsOf(scripts), nil
}

func inputsOf(scripts []script) (inputs []input.Input) {
	for _, s := range scripts {
		inputs = append(inputs, s.input())
	}
	return inputs
}

// atOtherSockets speaks to each as to the main one, since they often share a protocol, and in the usual others.
func (s script) atOtherSockets(served []messages.Event, first int, run Runner) (scripts []script, err error) {
	for _, e := range served {
		step := messages.Step{Link: linkFor(e)}
		if step.TLS, err = s.waitsForHello(len(s.list), step.Link, run); err != nil {
			return nil, err
		}
		for _, data := range [][]byte{[]byte(greeting), []byte(httpRequest)} {
			scripts = append(scripts, s.insert(len(s.list), step.Part(data)))
		}
		there := moved(s.list, step.Link)
		if step.TLS {
			there = movedToTLS(s.list, step.Link)
		}
		scripts = append(scripts, s.insert(len(s.list), there...), s.insert(max(first, 0), there...))
	}
	return scripts, nil
}

// atOpenedPorts connects to each port alone, and to all. It takes what the program sends, or else sends something itself.
func (s script) atOpenedPorts(opened []messages.Event) (scripts []script) {
	for _, say := range []func(messages.Event) []input.Part{
		func(e messages.Event) []input.Part { return lastWords(linkFor(e), []byte(greeting)) },
		func(e messages.Event) []input.Part {
			return []input.Part{messages.Step{Link: linkFor(e)}.Part([]byte(greeting))}
		},
		func(e messages.Event) []input.Part { return []input.Part{messages.Step{Link: linkFor(e)}.Part(nil)} },
		func(e messages.Event) []input.Part { return lastWords(linkFor(e), s.list[max(e.After, 0)].Data) },
	} {
		all := s
		for _, e := range slices.Backward(opened) {
			all = all.insert(e.After+1, say(e)...)
			scripts = append(scripts, s.insert(e.After+1, say(e)...))
			if e.After+2 <= len(s.list) { // the command that uses the port comes next
				scripts = append(scripts, s.insert(e.After+2, say(e)...))
			}
		}
		if len(opened) > 1 {
			scripts = append(scripts, all)
		}
	}
	return scripts
}

// lastWords is a message, after which a stream is closed.
func lastWords(on messages.Link, data []byte) []input.Part {
	parts := []input.Part{messages.Step{Link: on}.Part(data)}
	if on.Socket.Type != syscall.SOCK_DGRAM {
		parts = append(parts, messages.Step{Link: on, Action: abi.ActionClose}.Part(nil))
	}
	return parts
}

// asBackEnd listens where the program has tried to connect, hears what it asks there, and answers that.
func (s script) asBackEnd(tried messages.Event, run Runner) (scripts []script, _ error) {
	link, at := linkFor(tried), max(tried.After, 0)
	listens := s.insert(at, messages.Step{Link: link, Action: abi.ActionListen}.Part(nil))
	// Over TLS, the request comes only when a message is due there.
	ran, err := run(listens.insert(at+2, messages.Step{Link: link}.Part(nil)).input(), false)
	var request []byte
	for _, e := range ran.Transcript {
		if e.Kind == abi.EventReply && e.Link != 0 && (e.After == at+1 || e.After == at+2) && request == nil {
			request = e.Data
		}
	}
	answers := answersTo(request)
	// A capture has its back end's replies under the address that it had then.
	for i := range s.list {
		if step := s.step(i); step.Role == abi.RoleBackEnd && step.Link != link && len(s.list[i].Data) > 0 && len(answers) < mostOffers {
			answers = slices.Insert(answers, 0, s.list[i].Data)
		}
	}
	for _, answer := range slices.CompactFunc(answers, bytes.Equal) {
		scripts = append(scripts, listens.insert(at+2, lastWords(link, answer)...), listens.insert(at+2, messages.Step{Link: link}.Part(answer)))
	}
	return append(scripts, listens), err
}

package messages

import (
	"encoding/binary"
	"net/netip"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Encoder writes messages as the simulated kernel reads them, which abi.StepMark describes.
type Encoder struct {
	// Scratch is the program's TMPDIR.
	Scratch string
	steps   map[string][]byte // by name, since mutants mostly keep those
}

// Append appends messages to dst, as far as its capacity allows.
func (e *Encoder) Append(dst []byte, list []input.Part) []byte {
	const lengthSize = 4
	for _, part := range list {
		var step []byte
		size := uint32(len(part.Data))
		if part.Name != "" {
			step = e.step(part)
			size += uint32(len(step)) + abi.StepMark
		}
		if cap(dst)-len(dst) < lengthSize+len(step)+len(part.Data) {
			break
		}
		dst = append(append(binary.LittleEndian.AppendUint32(dst, size), step...), part.Data...)
	}
	return dst
}

func (e *Encoder) step(part input.Part) []byte {
	const mostKept = 4096 // a few megabytes
	if known := e.steps[part.Name]; known != nil {
		return known
	}
	if len(e.steps)%mostKept == 0 {
		e.steps = map[string][]byte{}
	}
	s := StepOf(part)
	step := abi.Step{Link: s.Encode(e.Scratch), Action: s.Action, Seconds: uint32(s.Seconds), Tickets: uint32(len(s.Tickets))}
	if s.TLS {
		step.TLS = 1
	}
	var tickets []byte
	for _, t := range s.Tickets {
		head := abi.Ticket{
			StandInSize: uint32(len(t.StandIn)), AnchorSize: uint32(len(t.Anchor)),
			Skip: uint32(t.Skip), Back: uint32(t.Back), Size: uint32(t.Size), Until: uint32(t.Until),
		}
		if t.AtStart {
			head.AtStart = 1
		}
		tickets, _ = binary.Append(tickets, binary.LittleEndian, head) // its size is fixed
		tickets = append(append(tickets, t.StandIn...), t.Anchor...)
	}
	step.DataAt = uint32(binary.Size(step) + len(tickets))
	encoded, _ := binary.Append(nil, binary.LittleEndian, step) // its size is fixed
	e.steps[part.Name] = append(encoded, tickets...)
	return e.steps[part.Name]
}

// Encode is for a program with this scratch folder.
func (l Link) Encode(scratch string) abi.Link {
	return abi.Link{
		Role: l.Role, Type: uint32(l.Socket.Type), Client: uint32(l.Client),
		At: l.Socket.In(scratch).Endpoint(), From: Socket{IP: netip.AddrPortFrom(l.From, 0)}.Endpoint(),
	}
}

// Endpoint is empty for a socket that has no address.
func (s Socket) Endpoint() (e abi.Endpoint) {
	if s.Path != "" || s.IP.IsValid() {
		e.Size = uint32(copy(e.Address[:], s.Sockaddr()))
	}
	return e
}

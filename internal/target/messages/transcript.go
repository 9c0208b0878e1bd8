package messages

import (
	"encoding/binary"

	"spotfuzz/internal/target/abi"
)

// Event is something that the program did in a simulated conversation.
type Event struct {
	Kind abi.EventKind
	// After is the last message that had been begun, from 0. It is -1 before the first. For a handshake, it is the one that has needed that.
	After int
	// Data is a reply's, and Link the number of its connection, which is 0 for the main one.
	Data []byte
	Link int
	// Socket is the one that the program waits on, or has tried.
	Socket Socket
}

// Transcript is a run's events in order.
type Transcript []Event

// ReadTranscript parses the text of an abi.Transcript, whose memory the events share. The program may have spoilt it.
func ReadTranscript(text []byte, scratch string) (events Transcript) {
	const head = 16 // an abi.Event
	for after := -1; len(text) >= head; {
		word := func(n int) int { return int(binary.LittleEndian.Uint32(text[4*n:])) }
		e, value, end := Event{Kind: abi.EventKind(word(0)), After: after}, word(1), min(head+word(2), len(text))
		data := text[head:end:end]
		switch text = text[end:]; {
		case e.Kind == abi.EventStep:
			after = value
			continue
		case e.Kind == abi.EventSecured || e.Kind == abi.EventNotSecured:
			e.After, e.Data = int(int32(value)), data
		case e.Kind >= abi.EventServes:
			e.Socket = FromSockaddr(value, data, scratch)
		default:
			e.Data, e.Link = data, value
		}
		events = append(events, e)
	}
	return events
}

// RepliesBefore lists the replies that a message can refer to.
func (t Transcript) RepliesBefore(message int) (replies [][]byte) {
	for _, e := range t {
		if e.Kind == abi.EventReply && e.After < message {
			replies = append(replies, e.Data)
		}
	}
	return replies
}

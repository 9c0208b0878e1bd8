package messages

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"spotfuzz/internal/target/abi"
)

// Ticket is a value that a message takes from an earlier reply. Neither end of it is an offset or a
// message's number, so it holds while bytes and messages come and go around it.
// The simulated kernel's tickets.c and send.py fill it in by the same rules.
type Ticket struct {
	// StandIn is replaced wherever the message has it. If no reply has the value, it is sent as it is.
	StandIn []byte
	// The value begins Skip bytes after Anchor, which must start the reply if AtStart is set.
	Anchor  []byte
	AtStart bool
	Skip    int
	// It has Size bytes. If that is 0, it is a word like the stand-in, and ends at Until or with the reply.
	Size  int
	Until byte
	// Back is how many later matches are passed over.
	Back int
}

func (t Ticket) String() string {
	text := escaped(t.StandIn) + map[bool]string{false: ",after=", true: ",start="}[t.AtStart] + escaped(t.Anchor)
	if t.Skip > 0 {
		text += fmt.Sprint(",skip=", t.Skip)
	}
	if t.Size > 0 {
		text += fmt.Sprint(",size=", t.Size)
	} else {
		text += ",until=" + escaped([]byte{t.Until})
	}
	if t.Back > 0 {
		text += fmt.Sprint(",back=", t.Back)
	}
	return text
}

var errTicket = errors.New("a ticket is written as STANDIN,after=TEXT,until=BYTE or STANDIN,start=TEXT,skip=N,size=N")

func parseTicket(text string) (t Ticket, _ error) {
	fields := strings.Split(text, ",")
	standIn, err := url.PathUnescape(fields[0])
	t.StandIn = []byte(standIn)
	numbers := map[string]*int{"skip": &t.Skip, "size": &t.Size, "back": &t.Back}
	for _, field := range fields[1:] {
		key, value, _ := strings.Cut(field, "=")
		value, bad := url.PathUnescape(value)
		switch {
		case err != nil || bad != nil:
			return t, errTicket
		case key == "after" || key == "start":
			t.Anchor, t.AtStart = []byte(value), key == "start"
		case key == "until" && len(value) == 1:
			t.Until = value[0]
		case numbers[key] != nil:
			*numbers[key], err = numberIn(value, 0, abi.MaxReply)
		default:
			return t, errTicket
		}
	}
	if err == nil && (len(t.StandIn) == 0 || len(t.Anchor) == 0 && !t.AtStart) {
		err = errTicket
	}
	return t, err
}

// Value looks through replies, from the end of the last. It returns nil if none has the value.
func (t Ticket) Value(replies [][]byte) []byte {
	back := t.Back
	for _, reply := range slices.Backward(replies) {
		end := len(reply)
		if t.AtStart {
			end = min(end, len(t.Anchor))
		}
		for end >= len(t.Anchor) {
			at := bytes.LastIndex(reply[:end], t.Anchor)
			if at < 0 {
				break
			}
			if value := t.valueIn(reply[at+len(t.Anchor):]); value != nil {
				if back--; back < 0 {
					return value
				}
			}
			end = at + len(t.Anchor) - 1
		}
	}
	return nil
}

// valueIn takes the text that follows an anchor.
func (t Ticket) valueIn(text []byte) []byte {
	if len(text) < t.Skip+max(t.Size, 1) {
		return nil
	}
	if t.Size > 0 {
		return text[t.Skip:][:t.Size]
	}
	if word, _, _ := bytes.Cut(text[t.Skip:], []byte{t.Until}); IsAlike(word, t.StandIn) {
		return word
	}
	return nil
}

// IsAlike reports whether a word may be another value of a model's kind. For a decimal or
// hexadecimal model that is any such number, and else a word whose length is within a quarter of it.
func IsAlike(word, model []byte) bool {
	if isNumber(model) {
		return isNumber(word)
	}
	return 4*max(len(word)-len(model), len(model)-len(word)) <= len(model) && !slices.ContainsFunc(word, func(b byte) bool { return b < ' ' })
}

func isNumber(word []byte) bool {
	return len(word) > 0 && len(bytes.TrimLeft(word, "0123456789abcdefABCDEF-")) == 0
}

// Fill returns the bytes to send for a message. At each place, the first ticket that fits is taken.
func (s Step) Fill(data []byte, replies [][]byte) []byte {
	var pairs []string
	for _, t := range s.Tickets {
		if value := t.Value(replies); value != nil {
			pairs = append(pairs, string(t.StandIn), string(value))
		}
	}
	if pairs == nil {
		return data
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(data)))
}

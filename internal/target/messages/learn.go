package messages

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/abi"
)

// Span is a value in one of a list of replies.
type Span struct {
	Replies  [][]byte
	Reply    int
	From, To int
}

// Bytes is the value.
func (s Span) Bytes() []byte { return s.Replies[s.Reply][s.From:s.To] }

// The anchors that are tried. A short one is less likely to hold an echo of the input, which a mutant may change.
const (
	shortAnchor, longAnchor = 3, 24
	// A binary reply's kind lies in its first two bytes, and its header in a few more.
	kindSize, headerSize = 2, 8
	mostBack             = 16
)

// LearnTicket finds a ticket that gives each span's value from its replies. The spans are one value
// as several runs had it, and the first is the stand-in. A word may vary in length, and other values do not.
func LearnTicket(isWord bool, spans ...Span) (Ticket, bool) {
	first := spans[0]
	reply, model := first.Replies[first.Reply], Ticket{StandIn: bytes.Clone(first.Bytes()), Size: first.To - first.From}
	models := []Ticket{model}
	if isWord {
		if model.Size, model.Until = 0, '\n'; first.To < len(reply) {
			model.Until = reply[first.To]
		}
		models = slices.Insert(models, 0, model)
	}
	for _, model := range models {
		tickets := anchored(model, reply[:first.From], isWord)
		for back := range mostBack {
			for _, t := range tickets {
				if t.Back = back; !slices.ContainsFunc(spans, func(s Span) bool { return !bytes.Equal(t.Value(s.Replies), s.Bytes()) }) {
					return t, true
				}
			}
		}
	}
	return Ticket{}, false
}

// anchored lists the ways to find what follows some text, the sturdiest first.
func anchored(t Ticket, before []byte, isWord bool) []Ticket {
	with := func(anchor []byte, atStart bool, skip int) Ticket {
		t.Anchor, t.AtStart, t.Skip = bytes.Clone(anchor), atStart, skip
		return t
	}
	var fromStart, near []Ticket
	for size := min(kindSize, len(before)); size >= 0; size-- {
		fromStart = append(fromStart, with(before[:size], true, len(before)-size))
	}
	for size := shortAnchor; size <= min(longAnchor, len(before)); size++ {
		near = append(near, with(before[len(before)-size:], false, 0))
	}
	// Another value may stand just before it.
	for size := min(shortAnchor-1, len(before)); size > 0 && isWord; size-- {
		near = append(near, with(before[len(before)-size:], false, 0))
	}
	if len(before) < shortAnchor || !isWord && len(before) <= headerSize {
		return append(fromStart, near...)
	}
	return append(near, fromStart...)
}

// IsWordByte reports whether a byte is a letter or a digit.
func IsWordByte(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|' ' && b|' ' <= 'z' }

// Words lists the starts and ends of a text's words. They may have the signs that tokens, Base64 and URLs do.
func Words(text []byte) (words [][2]int) {
	for at := 0; at < len(text); at++ {
		start := at
		for at < len(text) && (IsWordByte(text[at]) || bytes.IndexByte([]byte("-_.+/=%~"), text[at]) >= 0) {
			at++
		}
		if at > start {
			words = append(words, [2]int{start, at})
		}
	}
	return words
}

// WithTicket returns the step with a ticket before the others, in place of any that has its stand-in. A full one stays as it is.
func (s Step) WithTicket(t Ticket) Step {
	others := slices.DeleteFunc(slices.Clone(s.Tickets), func(old Ticket) bool { return bytes.Equal(old.StandIn, t.StandIn) })
	if len(others) < abi.MaxTickets {
		s.Tickets = append([]Ticket{t}, others...)
	}
	return s
}

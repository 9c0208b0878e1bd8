package dialog

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// A value is a span of a reply that differs in the second world.
type value struct {
	here, there messages.Span
	isWord      bool
	after       int // the message that it answers
}

// mostValues bounds the work on replies that are random throughout.
const mostValues = 32

// valuesOf compares the replies of two runs, as far as those come at the same places.
func valuesOf(here, there messages.Transcript) (values []value) {
	isOther := func(e messages.Event) bool { return e.Kind != abi.EventReply }
	here, there = slices.DeleteFunc(slices.Clone(here), isOther), slices.DeleteFunc(slices.Clone(there), isOther)
	for i := 0; i < min(len(here), len(there)) && here[i].After == there[i].After && len(values) < mostValues; i++ {
		a, b := here[i].Data, there[i].Data
		found := differingWords(a, b)
		if len(a) == len(b) && (!isText(a) || !isText(b)) {
			found = differingBytes(a, b)
		}
		for _, v := range found[:min(len(found), mostValues/2)] {
			v.here.Reply, v.there.Reply, v.after = i, i, here[i].After
			values = append(values, v)
		}
	}
	return values
}

// isText is strict, since a short binary reply can pass for text by chance.
func isText(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b > '~' || b < ' ' && b != '\r' && b != '\n' && b != '\t' })
}

// differingWords leaves out what the two have in common up to a sign, as the key in "id=12".
func differingWords(a, b []byte) (values []value) {
	ours, theirs := messages.Words(a), messages.Words(b)
	for i := range min(len(ours), len(theirs)) {
		x, y := a[ours[i][0]:ours[i][1]], b[theirs[i][0]:theirs[i][1]]
		if bytes.Equal(x, y) {
			continue
		}
		head, tail, shorter := 0, 0, min(len(x), len(y))
		for n := 0; n < shorter-1 && x[n] == y[n]; n++ {
			if !messages.IsWordByte(x[n]) {
				head = n + 1
			}
		}
		for n := 1; head+n < shorter && x[len(x)-n] == y[len(y)-n]; n++ {
			if !messages.IsWordByte(x[len(x)-n]) {
				tail = n
			}
		}
		v := value{isWord: true}
		v.here.From, v.here.To, v.there.From, v.there.To = ours[i][0]+head, ours[i][1]-tail, theirs[i][0]+head, theirs[i][1]-tail
		// Other words show that the runs have parted.
		if x, y = x[head:len(x)-tail], y[head:len(y)-tail]; messages.IsAlike(y, x) || messages.IsAlike(x, y) {
			values = append(values, v)
		}
	}
	return values
}

// differingBytes allows for a byte that is equal by chance: inside a span, or where one more makes its size a usual one.
func differingBytes(a, b []byte) (values []value) {
	for at := 0; at < len(a); at++ {
		if a[at] == b[at] {
			continue
		}
		start := at
		for at < len(a) && (a[at] != b[at] || at+1 < len(a) && a[at+1] != b[at+1]) {
			at++
		}
		add := func(from, size int) {
			if span := (messages.Span{From: from, To: from + size}); from >= 0 && span.To <= len(a) {
				values = append(values, value{here: span, there: span})
			}
		}
		if size := at - start + 1; size&(size-1) == 0 {
			add(start, size)
			add(start-1, size)
		}
		add(start, at-start)
	}
	return values
}

// before gives a value the replies that a message can refer to, and reports whether it is in one of them.
func (v value) before(message int, here, there Run) (value, bool) {
	v.here.Replies, v.there.Replies = here.RepliesBefore(message), there.RepliesBefore(message)
	return v, v.after < message
}

func (v value) ticket() (messages.Ticket, bool) {
	return messages.LearnTicket(v.isWord, v.here, v.there)
}

// within returns the value or, if that is in two fields, the part of it that a message has.
func (v value) within(data []byte) (value, bool) {
	const shortest, shortestPart = 2, 4 // fewer bytes are in most messages by chance
	whole := v.here.Bytes()
	if bytes.Contains(data, whole) {
		return v, len(whole) >= shortest
	}
	for from := 0; from+shortestPart <= len(whole) && len(whole) == len(v.there.Bytes()); from++ {
		to := from + shortestPart
		if !bytes.Contains(data, whole[from:to]) {
			continue
		}
		for to < len(whole) && bytes.Contains(data, whole[from:to+1]) {
			to++
		}
		v.isWord, v.here.To, v.there.To = false, v.here.From+to, v.there.From+to
		v.here.From, v.there.From = v.here.From+from, v.there.From+from
		return v, true
	}
	return v, false
}

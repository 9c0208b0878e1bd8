package mutate

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/messages"
)

// maxMessages is the length past which a list no longer grows. It lets a repeated
// message overflow a table or a counter of 8 bits.
const maxMessages = 512

// Lists is a Mutator for framed lists of messages. It changes the list, and has a
// Mutator change the bytes of one message at a time.
type Lists struct {
	bytes *Mutator

	list, other messages.List // the mutant being made, and a second input to borrow from
	arena       []byte        // holds the messages that have been changed

	// What Focus has found out about the seed: the first message that its parent
	// lacks, or -1, and what the parent has in that place.
	fresh    int
	replaced []byte
}

// NewLists returns a list mutator that shares m's tokens and random choices.
func NewLists(m *Mutator) *Lists { return &Lists{bytes: m, fresh: -1} }

// Focus suits later changes to the message that made a seed new. The parent may be empty.
func (l *Lists) Focus(seed, parent []byte) {
	l.list, l.other = messages.Parse(l.list[:0], seed), messages.Parse(l.other[:0], parent)
	l.fresh, l.replaced = -1, l.replaced[:0]
	if len(parent) == 0 {
		return
	}
	l.fresh = 0
	for l.fresh < min(len(l.list), len(l.other)) && bytes.Equal(l.list[l.fresh], l.other[l.fresh]) {
		l.fresh++
	}
	if l.fresh < len(l.other) && len(l.list) == len(l.other) {
		l.replaced = append(l.replaced, l.other[l.fresh]...)
	}
}

// Havoc writes src, with a stack of random changes, over dst. Some changes
// borrow from other, which may be nil.
func (l *Lists) Havoc(dst, src, other []byte) (out []byte, stacked int) {
	l.begin(src, other)
	// A message that is spoilt often ends the conversation, so most mutants change only one.
	changes := 1
	for changes < 8 && l.bytes.oneIn(3) {
		changes++
	}
	for range changes {
		if len(l.list) > 0 && l.bytes.below(100) < 70 {
			stacked += l.changeBytes(l.pick(), l.bytes.Havoc)
		} else {
			stacked += l.changeList()
		}
	}
	return l.list.Append(dst[:0], exec.MaxInput), stacked
}

// Nudge is Havoc with one change.
func (l *Lists) Nudge(dst, src, other []byte) []byte {
	l.begin(src, other)
	if len(l.list) == 0 || l.bytes.oneIn(4) {
		l.changeList()
	} else {
		l.changeBytes(l.pick(), func(dst, src, other []byte) ([]byte, int) { return l.bytes.Nudge(dst, src, other), 1 })
	}
	return l.list.Append(dst[:0], exec.MaxInput)
}

// Splice writes some first messages of a and some last ones of b over dst. It fails if they are equal.
func (l *Lists) Splice(dst, a, b []byte) (out []byte, ok bool) {
	l.begin(a, b)
	if len(l.list) == 0 || len(l.other) == 0 || bytes.Equal(a, b) {
		return dst, false
	}
	l.list = append(l.list[:1+l.bytes.below(len(l.list))], l.other[l.bytes.below(len(l.other)):]...)
	return l.list[:min(len(l.list), maxMessages)].Append(dst[:0], exec.MaxInput), true
}

// Step is Mutator.Step on the bytes of the messages, leaving their lengths out.
func (l *Lists) Step(w *Walk, dst, src []byte) (out []byte, op string, ok bool) {
	l.begin(src, nil)
	flat := l.list.Flat()
	l.arena, op, ok = l.bytes.Step(w, l.arena, flat)
	l.other = l.list.Refit(l.other, flat, l.arena)
	return l.other.Append(dst[:0], exec.MaxInput), op, ok
}

func (l *Lists) begin(src, other []byte) {
	l.list, l.other, l.arena = messages.Parse(l.list[:0], src), messages.Parse(l.other[:0], other), l.arena[:0]
}

// pick chooses a message of a list that is not empty. New code was reached by the
// fresh message, and the state that it led to is met by the next.
func (l *Lists) pick() int {
	if at := l.fresh + l.bytes.below(3)/2; l.fresh >= 0 && at < len(l.list) && !l.bytes.oneIn(3) {
		return at
	}
	return l.bytes.below(len(l.list))
}

// borrow returns a message of the second input or of the mutant, or nil if there is none.
func (l *Lists) borrow() []byte {
	from := l.other
	if len(from) == 0 || len(l.list) > 0 && l.bytes.oneIn(4) {
		from = l.list
	}
	if len(from) == 0 {
		return nil
	}
	return from[l.bytes.below(len(from))]
}

// lineEnd is the CRLF or LF that ends a message, if any does.
func lineEnd(message []byte) []byte {
	if bytes.HasSuffix(message, []byte("\r\n")) {
		return message[len(message)-2:]
	}
	return message[len(bytes.TrimSuffix(message, []byte("\n"))):]
}

// changeBytes mutates one message. A line mostly keeps its end, without which the
// program would wait for more and take the next message for the rest of it.
func (l *Lists) changeBytes(at int, change func(dst, src, other []byte) ([]byte, int)) (stacked int) {
	message, end := l.list[at], lineEnd(l.list[at])
	if l.bytes.oneIn(16) {
		end = nil
	}
	if at == l.fresh {
		l.bytes.Focus(message, l.replaced)
	} else {
		l.bytes.Focus(message, nil)
	}
	changed, stacked := change(l.room(), message[:len(message)-len(end)], l.borrow())
	l.list[at] = l.keep(append(changed, end...))
	return stacked
}

// room is where to build a message, which keep then holds on to.
func (l *Lists) room() []byte { return l.arena[len(l.arena):] }

func (l *Lists) keep(message []byte) []byte {
	l.arena = append(l.arena, message...)
	return slices.Clip(l.arena[len(l.arena)-len(message):])
}

package mutate

import (
	"bytes"
	"strconv"
)

// reach is how far the text changes look for what they need, so that their
// cost does not grow with the input.
const reach = 64

func isDigit(b byte) bool { return b-'0' < 10 }
func isWord(b byte) bool  { return isDigit(b) || (b|0x20)-'a' < 26 || b == '_' }

// run returns a stretch of bytes of one class, at or soon after a random place. It may be empty.
func (m *Mutator) run(data []byte, in func(byte) bool) (from, to int) {
	from = m.below(len(data))
	for limit := min(from+reach, len(data)); from < limit && !in(data[from]); {
		from++
	}
	for to = from; to < len(data) && to-from < reach && in(data[to]); {
		to++
	}
	for to > from && from > 0 && to-from < reach && in(data[from-1]) {
		from--
	}
	return from, to
}

// changeNumber alters a decimal number as a number.
func changeNumber(m *Mutator) bool {
	from, to := m.run(m.buf, isDigit)
	if from == to {
		return false
	}
	var v int64
	for _, b := range m.buf[from:to] {
		v = v*10 + int64(b-'0')
	}
	switch m.below(4) {
	case 0:
		v = interesting[m.below(len(interesting))]
	case 1:
		v += int64(m.below(2*maxStep+1) - maxStep)
	case 2:
		v = int64(m.next() >> m.below(64))
	default:
		v = -v << m.below(2)
	}
	var text [20]byte
	return m.replace(from, to, strconv.AppendInt(text[:0], v, 10))
}

// replaceWord swaps a whole word for a token or for another word, which keeps text well formed.
func replaceWord(m *Mutator) bool {
	from, to := m.run(m.buf, isWord)
	word := m.TokenFor(m.buf[from:to])
	if word == nil || m.oneIn(3) {
		source := m.source()
		start, end := m.run(source, isWord)
		word = source[start:end]
	}
	return to > from && len(word) > 0 && m.replace(from, to, word)
}

// source returns the mutant or the other input.
func (m *Mutator) source() []byte {
	if len(m.other) > 0 && m.oneIn(2) {
		return m.other
	}
	return m.buf
}

// closers maps each byte that opens a span of text to the one that ends it.
var closers = [256]byte{'(': ')', '[': ']', '{': '}', '<': '>', '"': '"', '\'': '\'', '\n': '\n', ',': ','}

// span returns a bracketed or quoted stretch, a line or a list item. It may be empty.
func (m *Mutator) span(data []byte) (from, to int) {
	from = m.below(len(data))
	for limit := min(from+reach, len(data)); from < limit && closers[data[from]] == 0; {
		from++
	}
	if from == len(data) || closers[data[from]] == 0 {
		return 0, 0
	}
	opener, depth := data[from], 1
	for i, b := range data[from+1 : min(from+8*reach, len(data))] {
		switch b {
		case closers[opener]:
			depth--
		case opener:
			depth++
		}
		if depth == 0 && (b == '\n' || b == ',') {
			return from, from + 1 + i // one separator belongs to the span, not two
		} else if depth == 0 {
			return from, from + 2 + i
		}
	}
	return 0, 0
}

// graftSpan moves whole syntactic units, without knowing the syntax.
func graftSpan(m *Mutator) bool {
	source := m.source()
	start, end := m.span(source)
	if start == end {
		return false
	}
	from, to := m.span(m.buf)
	if from == to {
		return false
	}
	graft := source[start:end]
	switch m.below(4) {
	case 0:
		to = from
	case 1:
		from = to
	case 2:
		if to-from < len(m.buf) && m.oneIn(2) {
			graft = nil
		}
	}
	return !bytes.Equal(m.buf[from:to], graft) && m.replace(from, to, graft)
}

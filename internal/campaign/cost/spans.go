package cost

import (
	"bytes"
	"strings"

	"spotfuzz/internal/campaign/shape"
)

// longestText keeps a pump's first run short. A record of more is mostly payload, and has a shorter relative.
const longestText = 256

func (s *Search) oneIn(n int) bool { return s.Rand.IntN(n) == 0 }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
func inWord(b byte) bool  { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' }
func isMark(b byte) bool  { return !inWord(b) && b > ' ' }

// isBinary reports a byte that text does not have, even in UTF-8.
func isBinary(b byte) bool { return b < '\t' || b == 0xff }

// token is the word, or else the one byte, at an index.
func token(data []byte, at int) shape.Span {
	span := shape.Span{From: at, To: at + 1}
	for inWord(data[at]) && span.From > 0 && inWord(data[span.From-1]) {
		span.From--
	}
	for inWord(data[at]) && span.To < len(data) && inWord(data[span.To]) {
		span.To++
	}
	return span
}

// between is the span around an index that follows one delimiter, and ends with the next.
func between(data []byte, at int, delimiter byte) shape.Span {
	span := shape.Span{From: bytes.LastIndexByte(data[:at], delimiter) + 1, To: len(data)}
	if end := bytes.IndexByte(data[at:], delimiter); end >= 0 {
		span.To = at + end + 1
	}
	return span
}

// pickPlace prefers the bytes that have made an input new, and then those that are in no word.
func (s *Search) pickPlace(data, before []byte) (at int) {
	const draws, around = 32, 2
	if len(before) > 0 && !s.oneIn(4) {
		for range draws {
			if at = s.Rand.IntN(len(data)); !bytes.Contains(before, data[max(at-around, 0):min(at+around, len(data))]) {
				return at
			}
		}
	}
	if at = s.Rand.IntN(len(data)); inWord(data[at]) {
		return s.Rand.IntN(len(data))
	}
	return at
}

// recurring is the shortest span at an index that comes three times in a row. Havoc has then raised a hit count with it.
func recurring(data []byte, at int) (_ shape.Span, found bool) {
	const longest = 64
	for n := 1; n <= longest && at+3*n <= len(data); n++ {
		if bytes.Equal(data[at:at+2*n], data[at+n:at+3*n]) {
			return shape.Span{From: at, To: at + n}, true
		}
	}
	return shape.Span{}, false
}

// pickRecord returns a whole one, or its header alone, which nests.
func (s *Search) pickRecord(records []shape.Span) shape.Span {
	i := s.Rand.IntN(len(records))
	switch span := records[i]; {
	case i+1 < len(records) && span.From < records[i+1].From && records[i+1].From < span.To && s.oneIn(2):
		return shape.Span{From: span.From, To: records[i+1].From}
	case s.oneIn(4):
		return shape.Span{From: span.From, To: min(span.To, span.From+1+s.Rand.IntN(8))}
	}
	return records[i]
}

// pickSpan guesses at something that the format lets repeat, at or around an index.
func (s *Search) pickSpan(view *shape.View, at int) shape.Span {
	data := view.Data
	if records := view.Records(); len(records) > 0 && s.oneIn(2) {
		return s.pickRecord(records)
	}
	if span, found := recurring(data, at); found && s.oneIn(2) {
		return span
	}
	span := token(data, at)
	switch s.Rand.IntN(8) {
	case 0:
		return between(data, at, '\n')
	case 1: // the line without its end, so that the copies stay in one
		line := between(data, at, '\n')
		return shape.Span{From: line.From, To: max(line.To-1, at+1)}
	case 2:
		const reach = 48
		return shape.Span{From: max(at-s.Rand.IntN(reach), 0), To: min(at+1+s.Rand.IntN(reach), len(data))}
	case 3: // an element of a list, with its separator
		return between(data, at, data[min(span.To, len(data)-1)])
	case 4:
		return shape.Span{From: at, To: at + 1}
	case 5:
		return shape.Span{From: at, To: min(at+1+s.Rand.IntN(2<<s.Rand.IntN(5)), len(data))}
	}
	for span.To < len(data) && !s.oneIn(2) {
		span.To = token(data, span.To).To
	}
	return span
}

func plainRepeat(data []byte, span shape.Span) repeat {
	span.To = min(span.To, span.From+longestText)
	return repeat{span: span, text: data[span.From:span.To]}
}

func (s *Search) newRepeat(data []byte, span shape.Span) repeat {
	r := plainRepeat(data, span)
	if s.oneIn(4) {
		r.counter = s.pickCounter(r.text)
	}
	return r
}

// closer is the bracket that closes the first one which a span opens.
func closer(data []byte, span shape.Span) (_ shape.Span, found bool) {
	const opening, closing = "([{", ")]}"
	at := bytes.IndexAny(data[span.From:span.To], opening)
	if at < 0 {
		return span, false
	}
	kind, depth := strings.IndexByte(opening, data[span.From+at]), 0
	for i := span.From + at; i < len(data); i++ {
		switch data[i] {
		case opening[kind]:
			depth++
		case closing[kind]:
			if depth--; depth == 0 {
				return shape.Span{From: i, To: i + 1}, true
			}
		}
	}
	return span, false
}

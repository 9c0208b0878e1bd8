package cost

import (
	"bytes"
	"slices"
	"strings"

	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/input"
)

// longestText keeps a pump's first run short. A record of more is mostly payload, and has a shorter relative.
const longestText = 256

func (s *Search) oneIn(n int) bool { return s.Rand.IntN(n) == 0 }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
func inWord(b byte) bool  { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' }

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

// pickSpan guesses at something that the format lets repeat, at or around an index.
func (s *Search) pickSpan(view *shape.View, at int) shape.Span {
	data := view.Data
	if records := view.Records(); len(records) > 0 && s.oneIn(2) {
		span := records[s.Rand.IntN(len(records))]
		if s.oneIn(4) { // its header alone, which nests
			span.To = min(span.To, span.From+1+s.Rand.IntN(8))
		}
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

func (s *Search) newRepeat(data []byte, span shape.Span) repeat {
	span.To = min(span.To, span.From+longestText)
	r := repeat{span: span, text: data[span.From:span.To]}
	if s.oneIn(4) {
		r.counter = s.pickCounter(r.text)
	}
	return r
}

// pickCounter has values enough for the repeats that fit in a megabyte.
func (s *Search) pickCounter(text []byte) counter {
	const letters, figures = 4, 6
	at := s.Rand.IntN(len(text))
	if slices.ContainsFunc(text, isBinary) && (!inWord(text[at]) || s.oneIn(2)) {
		place := shape.Span{From: at, To: min(at+2+s.Rand.IntN(2), len(text))}
		return counter{place, place.Len(), 0, 256}
	}
	for left := len(text); left > 0 && !inWord(text[at]); left-- {
		at = (at + 1) % len(text)
	}
	word := token(text, at)
	switch {
	case !inWord(text[at]):
		return counter{}
	case isDigit(text[word.From]):
		return counter{word, figures, '1', 9} // with no 0 in front, to make it octal
	case word.Len() > letters: // it may have to keep its length
		return counter{shape.Span{From: word.To - letters, To: word.To}, letters, 'a', 26}
	}
	return counter{shape.Span{From: word.To, To: word.To}, letters, 'a', 26}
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

// pair gives a pump a second repeat, in the place of any that it has.
func (s *Search) pair(p *Pump, view *shape.View) {
	kept := p.repeats[s.Rand.IntN(len(p.repeats))]
	span, closes := closer(view.Data, kept.span)
	switch last := len(view.Data) - 1; {
	case closes && s.oneIn(2):
	case s.oneIn(2):
		span = s.pickSpan(view, min(kept.span.To+s.Rand.IntN(16), last))
	default:
		span = s.pickSpan(view, s.pickPlace(view.Data, p.Before))
	}
	switch added := s.newRepeat(view.Data, span); {
	case added.span.From >= kept.span.To:
		p.repeats = []repeat{kept, added}
	case added.span.To <= kept.span.From:
		p.repeats = []repeat{added, kept}
	}
}

// leaveOpen repeats a mark from anywhere in the data at the start of a line, and then the line or its end. A parser
// keeps what has been opened and not closed, and whatever follows may go through all of that.
func (s *Search) leaveOpen(data []byte) []repeat {
	const draws, longestMark = 16, 3
	at := s.Rand.IntN(len(data))
	for left := draws; left > 0 && (inWord(data[at]) || data[at] <= ' '); left-- {
		at = s.Rand.IntN(len(data))
	}
	line := between(data, s.Rand.IntN(len(data)), '\n')
	mark := repeat{span: shape.Span{From: line.From, To: line.From}, text: data[at:min(at+1+s.Rand.IntN(longestMark), len(data))]}
	if s.oneIn(2) {
		line.From = line.To - 1
	}
	line.To = min(line.To, line.From+longestText)
	return []repeat{mark, {span: line, text: data[line.From:line.To]}}
}

// newPump makes one at random. The site has at least a byte.
func (s *Search) newPump(site Site) *Pump {
	p, view := &Pump{Site: site}, site.open(&s.tools)
	if s.Form.List && site.Layer == 0 && site.Part >= s.Form.CountExtras(site.Input) && len(view.Data) <= longestText && s.oneIn(3) {
		p.repeats, p.asParts = []repeat{s.newRepeat(view.Data, shape.Span{To: len(view.Data)})}, true
		return p
	}
	if s.oneIn(3) && !slices.ContainsFunc(view.Data, isBinary) {
		p.repeats = s.leaveOpen(view.Data)
		return p
	}
	if p.repeats = []repeat{s.newRepeat(view.Data, s.pickSpan(view, s.pickPlace(view.Data, site.Before)))}; s.oneIn(4) {
		s.pair(p, view)
	}
	return p
}

// vary returns a pump that differs from another in one way.
func (s *Search) vary(old *Pump) *Pump {
	p, view := old.clone(), old.open(&s.tools)
	r := &p.repeats[s.Rand.IntN(len(p.repeats))]
	switch choice := s.Rand.IntN(8); {
	case choice == 0 || choice < 4 && p.asParts:
		r.counter = s.pickCounter(r.text)
	case choice == 1, choice == 7 && !p.asParts:
		s.pair(p, view)
	case choice == 2 && len(p.repeats) > 1:
		p.repeats = []repeat{*r}
	case choice <= 3 && p.Shape.Empty():
		s.crop(p)
	case choice == 4: // another pump's text may need this one's, as a closing bracket does
		other := s.Peaks.pick(s.Rand)
		r.setText(slices.Concat(r.text, other.repeats[0].text))
	case choice == 5:
		r.drop(s.Rand.IntN(len(r.text)))
	default:
		r.setText(s.Mutate(r.text, view.Data))
	}
	return p
}

func (r *repeat) setText(text []byte) {
	if len(text) == 0 || len(text) > longestText {
		return
	}
	if r.text = text; r.counter.place.To > len(text) {
		r.counter = counter{}
	}
}

// crop drops what comes before a pump's repeats, or after. Its runs get quicker, and a search for a closing mark may now fail.
func (s *Search) crop(p *Pump) {
	data, last := p.Input.Parts[p.Part].Data, p.repeats[len(p.repeats)-1].span
	if s.oneIn(2) {
		p.Input = p.Input.With(p.Part, data[:min(max(last.To+s.Rand.IntN(3), 1), len(data))])
		if s.Form.List && p.Part >= s.Form.CountExtras(p.Input) {
			p.Input = input.Input{Parts: p.Input.Parts[:p.Part+1]}
		}
		return
	}
	from := max(p.repeats[0].span.From-s.Rand.IntN(3), 0)
	p.Input = p.Input.With(p.Part, data[from:])
	for i := range p.repeats {
		p.repeats[i].span.From -= from
		p.repeats[i].span.To -= from
	}
}

package cost

import (
	"slices"

	"spotfuzz/internal/campaign/shape"
)

// counter makes copies differ, by so many digits in the place of some of the text. The zero value has none.
type counter struct {
	place  shape.Span
	digits int
	// A digit is one of base bytes from first.
	first byte
	base  uint64
}

// appendValue appends the ith value. Values do not rise, or records that each ask for that much would add up to a square.
func (c counter) appendValue(dst []byte, i int) []byte {
	const scatter = 2654435761 // a prime, so values repeat only when all have been used
	for v, left := uint64(i+1)*scatter, c.digits; left > 0; v, left = v/c.base, left-1 {
		dst = append(dst, c.first+byte(v%c.base))
	}
	return dst
}

// pickCounter has values enough for the repeats that fit in a megabyte, unless it is one of bytes.
func (s *Search) pickCounter(text []byte) counter {
	const letters, figures = 4, 6
	at := s.Rand.IntN(len(text))
	if slices.ContainsFunc(text, isBinary) && (!inWord(text[at]) || s.oneIn(2)) {
		return byteCounter(shape.Span{From: at, To: min(at+2+s.Rand.IntN(2), len(text))})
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

func byteCounter(place shape.Span) counter { return counter{place, place.Len(), 0, 256} }

// widenCounters moves each counter of bytes to all of the key that it has met, where its values do not run out.
// A byte is the key's if it keeps the work up when it alone differs.
func (g *growth) widenCounters(keepsWork func(*Pump) bool) {
	const widest = 3 // enough for the repeats in any input
	for i, r := range g.pump.repeats {
		if r.counter.base != 256 {
			continue
		}
		with := func(place shape.Span) *Pump {
			p := g.pump.clone()
			p.repeats[i].counter = byteCounter(place)
			return p
		}
		from, to := max(r.counter.place.From-widest+1, 0), min(r.counter.place.To+widest-1, len(r.text))
		for key := (shape.Span{From: from, To: from + 1}); key.To <= to; key.To++ {
			if !keepsWork(with(shape.Span{From: key.To - 1, To: key.To})) {
				key.From = key.To
			} else if key.Len() == widest {
				g.pump = with(key)
				break
			}
		}
	}
}

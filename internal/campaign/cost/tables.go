package cost

import (
	"bytes"

	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/input"
)

// TablePump makes a pump at random, for a search that wants to fill the program's tables. So it more
// often repeats one whole record, and raises a number that may be their count. The site has at least a byte.
func (s *Search) TablePump(site Site) *Pump {
	p := s.newPump(site)
	if p.asParts {
		return p
	}
	view := site.open(&s.tools)
	if len(p.repeats) > 1 || s.oneIn(4) {
		p.repeats = []repeat{s.newRepeat(view.Data, s.pickPeriod(view.Data))}
	}
	if site.Layer == 0 && s.oneIn(2) {
		s.raiseCount(p, view)
	}
	if r := &p.repeats[0]; s.oneIn(3) {
		r.counter = s.pickCounter(r.text)
	}
	return p
}

// Recounted is a pump with another counter.
func (s *Search) Recounted(old *Pump) *Pump {
	p := old.clone()
	p.repeats[0].counter = s.pickCounter(p.repeats[0].text)
	return p
}

// pickPeriod is the span from some bytes to where they come again, as a record's tag does, or else to the end.
func (s *Search) pickPeriod(data []byte) shape.Span {
	at := s.Rand.IntN(len(data))
	if next := bytes.Index(data[at+1:], data[at:min(at+1+s.Rand.IntN(3), len(data))]); next >= 0 {
		return shape.Span{From: at, To: at + 1 + next}
	}
	return shape.Span{From: at, To: len(data)}
}

// raiseCount has a pump raise a number before its span. If that counts records of one size, it also tells how long they are.
func (s *Search) raiseCount(p *Pump, view *shape.View) {
	guessed, count, found := view.GuessCount(p.repeats[0].span.From, s.Rand)
	if !found {
		return
	}
	p.Shape = guessed
	size := count.Span.Len() / int(count.Get(view.Data))
	for size > 1 && s.oneIn(2) { // a header or a trailer takes the rest
		size--
	}
	if count.Kind == shape.Count && size > 0 && (s.oneIn(2) || count.Format.Fixed()) {
		to := count.Span.To - s.Rand.IntN(2)*s.Rand.IntN(count.Span.Len()-size+1)
		p.repeats = []repeat{s.newRepeat(view.Data, shape.Span{From: to - size, To: to})}
	}
}

// Repeated is a pump's input with n repeats, and the most that fit.
func (s *Search) Repeated(p *Pump, n int) (_ input.Input, most int) {
	return s.build(p, n, s.MaxLen), p.most(s.Form, s.MaxLen)
}

// Open returns the view of the site's bytes.
func (s *Site) Open(tools *shape.Tools) *shape.View { return s.open(tools) }

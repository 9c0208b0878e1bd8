package cost

import (
	"slices"

	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/input"
)

// pair gives a pump a second repeat, in the place of any that it has.
func (s *Search) pair(p *Pump, view *shape.View) {
	kept := p.repeats[s.Rand.IntN(len(p.repeats))]
	span, closes := closer(view.Data, kept.span)
	last := len(view.Data) - 1
	switch definition, isDefined := s.pickDefinition(view.Data, min(kept.span.From+s.Rand.IntN(kept.span.Len()+1), last)); {
	case closes && s.oneIn(2):
	case isDefined && s.oneIn(2):
		span = definition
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
	for left := draws; left > 0 && !isMark(data[at]); left-- {
		at = s.Rand.IntN(len(data))
	}
	line := between(data, s.Rand.IntN(len(data)), '\n')
	mark := repeat{span: shape.Span{From: line.From, To: line.From}, text: data[at:min(at+1+s.Rand.IntN(longestMark), len(data))]}
	if s.oneIn(2) {
		line.From = line.To - 1
	}
	return []repeat{mark, plainRepeat(data, line)}
}

// newPump makes one at random. The site has at least a byte.
func (s *Search) newPump(site Site) *Pump {
	p, view := &Pump{Site: site}, site.open(&s.tools)
	if s.Form.List && site.Layer == 0 && site.Part >= s.Form.CountExtras(site.Input) && len(view.Data) <= longestText && s.oneIn(3) {
		p.repeats, p.asParts = []repeat{s.newRepeat(view.Data, shape.Span{To: len(view.Data)})}, true
		return p
	}
	switch choice := s.Rand.IntN(9); {
	case choice > 3 || slices.ContainsFunc(view.Data, isBinary):
	case choice == 3:
		p.repeats = s.defineAndUse(view.Data)
	default:
		p.repeats = s.leaveOpen(view.Data)
	}
	if p.repeats != nil {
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

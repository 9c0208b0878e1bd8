package cost

import (
	"bytes"
	"slices"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/input"
)

// Site is some bytes of an input that may be pumped. Nothing changes them while a pump has them.
type Site struct {
	// Seed is the one that the input comes of.
	Seed  *finds.Seed
	Input input.Input
	Part  int
	// Shape is the part's. Layer is 0 for its own bytes, and counts its encoded spans from the outside.
	Shape *shape.Shape
	Layer int
	// Before has the bytes of the input that this one was made from, if any.
	Before []byte
}

func (s *Site) open(tools *shape.Tools) *shape.View {
	view := tools.Open(s.Input.Parts[s.Part].Data, s.Shape)
	if s.Layer == 0 {
		return view
	}
	all := view.All()
	return all[max(len(all)-1-s.Layer, 0)]
}

// Pump makes inputs of any size, by repeating.
type Pump struct {
	Site
	// repeats are in order, and do not overlap.
	repeats []repeat
	// asParts makes each copy a part of its own. There is then one repeat, of the whole part.
	asParts bool
}

// repeat is a text whose copies go before a span. It starts out as the span's own bytes.
type repeat struct {
	span    shape.Span
	text    []byte
	counter counter
}

func (r *repeat) size() int { return len(r.text) + r.counter.digits - r.counter.place.Len() }

// drop takes a byte out of the text, unless it is the last or the counter's.
func (r *repeat) drop(at int) bool {
	place := &r.counter.place
	if len(r.text) == 1 || place.From <= at && at < place.To {
		return false
	}
	if r.text = slices.Concat(r.text[:at], r.text[at+1:]); at < place.From {
		place.From, place.To = place.From-1, place.To-1
	}
	return true
}

// copies yields n copies, the one next to the span first.
func (r *repeat) copies(view *shape.View, n int, yield func([]byte)) {
	var value []byte
	copier := view.Copier(r.span, r.text)
	for i, within := 0, 0; i < n; i++ {
		value = r.counter.appendValue(value[:0], i)
		text := copier.Copy(r.counter.place, value, within)
		within += len(text)
		yield(text)
	}
}

// joined has n copies, end to end.
func (r *repeat) joined(view *shape.View, n int) []byte {
	if r.counter.digits == 0 && view.Shape.Empty() {
		return bytes.Repeat(r.text, n)
	}
	all := make([]byte, 0, n*r.size())
	r.copies(view, n, func(text []byte) {
		all = append(all, text...)
		slices.Reverse(all[len(all)-len(text):])
	})
	slices.Reverse(all) // so the last copy, which may hold the others, comes first
	return all
}

// clone shares the bytes.
func (p *Pump) clone() *Pump { return &Pump{p.Site, slices.Clone(p.repeats), p.asParts} }

// unit is how many bytes each repeat adds, at most.
func (p *Pump) unit(form input.Form) (size int) {
	for _, r := range p.repeats {
		size += r.size()
	}
	if part := p.Input.Parts[p.Part]; p.asParts {
		size += form.Size(input.Input{Parts: []input.Part{part}}) - len(part.Data)
	}
	if p.Layer > 0 {
		size *= 2 // as in hexadecimal
	}
	return size
}

// most is how many repeats fit in an input of a size.
func (p *Pump) most(form input.Form, size int) int { return (size - form.Size(p.Input)) / p.unit(form) }

// build makes the input with n repeats.
func (p *Pump) build(tools *shape.Tools, n int) input.Input {
	view := p.open(tools)
	if p.asParts {
		copies, part := make([]input.Part, 0, n), p.Input.Parts[p.Part]
		p.repeats[0].copies(view, n, func(text []byte) {
			part.Data = slices.Clone(text)
			copies = append(copies, part)
		})
		return input.Input{Parts: slices.Concat(p.Input.Parts[:p.Part], copies, p.Input.Parts[p.Part:])}
	}
	var insertions []shape.Insertion
	for _, r := range p.repeats {
		insertions = append(insertions, shape.Insertion{Span: r.span, Bytes: r.joined(view, n), Copies: n})
	}
	return p.Input.With(p.Part, view.Pack(view.Insert(insertions...)))
}

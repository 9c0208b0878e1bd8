package shape

import (
	"bytes"
	"slices"
)

// Records lists the spans of the view's records, each with its header and checksum.
func (v *View) Records() (spans []Span) {
	for _, r := range v.records() {
		spans = append(spans, r.Span)
	}
	return spans
}

// Copier makes copies of a span that differ a little, each with its own fields mended.
type Copier struct {
	text  []byte
	shape Shape
	// open has, for each field, how far its span goes on after the text.
	open  []int
	draft draft
}

// Copier copies text, which has a span's fields if it has the span's bytes.
func (v *View) Copier(span Span, text []byte) *Copier {
	c := &Copier{text: text, draft: draft{summer: &v.tools.summer}}
	if !bytes.Equal(text, span.of(v.Data)) {
		return c
	}
	for _, f := range v.Shape.Fields {
		beyond := max(f.Span.To-span.To, 0)
		if f.Span.To -= beyond; span.holds(f.place()) && span.holds(f.Span) && f.Span.Len() >= 0 && (f.Kind == Size || f.Kind == Sum && beyond == 0) {
			f.At, f.Span = f.At-span.From, Span{f.Span.From - span.From, f.Span.To - span.From}
			c.shape.Fields, c.open = append(c.shape.Fields, f), append(c.open, beyond)
		}
	}
	return c
}

// Copy returns the text with some bytes in the place of old, until the next call. If the text
// opens a container, the copy becomes one around the original and so many bytes of other copies.
func (c *Copier) Copy(old Span, with []byte, within int) []byte {
	d := &c.draft
	d.reset(append(d.data[:0], c.text...), &c.shape)
	for i, beyond := range c.open {
		if f := &d.fields[i]; beyond > 0 {
			f.Bias += (len(c.text) + beyond + within) / f.Unit
		}
	}
	if len(with) > 0 {
		d.replace(old, with, joinAny)
	}
	d.settle()
	return d.data
}

// Insertion is some copies of a span, which go before it.
type Insertion struct {
	Span   Span
	Bytes  []byte
	Copies int
}

// Insert returns the view's bytes with the insertions, which are in order, and with the sizes, counts and checksums around them mended.
func (v *View) Insert(all ...Insertion) []byte {
	d, counts := v.edit(slices.Clone(v.Data)), make([][]*Field, len(all))
	for i, in := range slices.Backward(all) {
		counts[i] = d.insertBeside(record{Span: in.Span}, in.Span.From, in.Bytes)
	}
	for i, in := range all { // last, since a count that widens moves what follows it
		d.addTo(counts[i], in.Copies)
	}
	d.settle()
	return d.data
}

package shape

import (
	"bytes"
	"encoding/hex"
	"slices"

	"spotfuzz/internal/campaign/checksum"
	"spotfuzz/internal/campaign/number"
)

// draft is an input that is being edited, with its shape kept in step. A field
// that an edit has overwritten has a Width of 0, and is left alone from then on.
type draft struct {
	data    []byte
	fields  []Field
	encoded []Encoded
	summer  *checksum.Summer
	text    []byte
}

// move is a change of length: the bytes of Span become size bytes.
type move struct {
	Span
	size int
}

// A joiner decides whether bytes that are inserted at an end of a span become part
// of it. The field is nil for an encoded span.
type joiner func(f *Field, span Span) bool

func joinAny(*Field, Span) bool { return true }

// joinHolders picks the spans that hold all of another.
func joinHolders(inner Span) joiner {
	return func(_ *Field, span Span) bool { return span.holds(inner) }
}

// reset starts a draft of data, which it takes over.
func (d *draft) reset(data []byte, s *Shape) {
	d.data, d.fields, d.encoded = data, append(d.fields[:0], s.Fields...), append(d.encoded[:0], s.Encoded...)
}

// replace puts with, which is no part of the draft, in the place of a span.
func (d *draft) replace(old Span, with []byte, joins joiner) {
	d.data = slices.Replace(d.data, old.From, old.To, with...)
	d.follow(move{old, len(with)}, joins)
}

// follow moves the shape as the bytes have moved.
func (d *draft) follow(m move, joins joiner) {
	for i := range d.fields {
		f := &d.fields[i]
		f.Span = m.apply(f, f.Span, joins)
		switch {
		case f.At >= m.To:
			f.At += m.size - m.Len()
		case f.End() > m.From:
			f.At, f.Width = m.From, 0
		}
	}
	for i := range d.encoded {
		d.encoded[i].Span = m.apply(nil, d.encoded[i].Span, joins)
	}
}

func (m move) apply(f *Field, s Span, joins joiner) Span {
	growth := m.size - m.Len()
	atEdge := m.Len() == 0 && (m.From == s.From || m.From == s.To)
	switch {
	case atEdge && joins(f, s):
		s.To += growth
	case m.From >= s.To && m.To > s.From:
	case m.To <= s.From:
		s.From, s.To = s.From+growth, s.To+growth
	case s.holds(m.Span):
		s.To += growth
	case m.From <= s.From: // the move takes the span's start
		s.From, s.To = m.From+m.size, max(s.To+growth, m.From+m.size)
	default:
		s.To = m.From
	}
	return s
}

// write gives a field a value. That may change its width, and so move what follows it.
func (d *draft) write(f *Field, v uint64) (moved bool) {
	old := f.place()
	d.text = f.Format.Append(d.text[:0], v, old.of(d.data))
	if len(d.text) == f.Width {
		copy(old.of(d.data), d.text)
		return false
	}
	d.replace(old, d.text, joinAny)
	f.At, f.Width = old.From, len(d.text)
	return true
}

// settle writes each size, and then each checksum.
func (d *draft) settle() {
	d.settleSizes()
	for i := range d.fields {
		if f := &d.fields[i]; f.Kind == Sum && f.Width > 0 {
			copy(f.place().of(d.data), d.sum(f))
		}
	}
}

func (d *draft) settleSizes() {
	// A size that widens lengthens the spans around it, whose sizes may widen in turn.
	const maxRounds = 8
	for round, moved := 0, true; moved && round < maxRounds; round++ {
		moved = false
		for i := range d.fields {
			f := &d.fields[i]
			if f.Kind != Size || f.Width == 0 {
				continue
			}
			if v := uint64(max(f.Span.Len()/f.Unit+f.Bias, 0)); v != f.Get(d.data) {
				moved = d.write(f, v) || moved
			}
		}
	}
}

// sum returns the bytes that a Sum field should have. One that lies in its own span counts there as zeros.
func (d *draft) sum(f *Field) []byte {
	if !f.Span.holds(f.place()) {
		return d.spell(f, d.summer.Sum(f.Algorithm, f.Span.of(d.data)))
	}
	return d.spell(f, d.summer.Sum(f.Algorithm, d.data[f.Span.From:f.At], make([]byte, f.Width), d.data[f.End():f.Span.To]))
}

// spell returns a sum as a field stores it.
func (d *draft) spell(f *Field, sum []byte) []byte {
	switch f.Digits {
	case 'A':
		d.text = append(d.text[:0], bytes.ToUpper(hex.AppendEncode(d.text[:0], sum))...)
	case 'a':
		d.text = hex.AppendEncode(d.text[:0], sum)
	default:
		d.text = append(d.text[:0], sum...)
	}
	if f.Format == number.Little {
		slices.Reverse(d.text)
	}
	return d.text
}

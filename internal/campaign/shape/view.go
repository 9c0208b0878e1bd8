package shape

import (
	"bytes"
	"slices"

	"spotfuzz/internal/campaign/checksum"
	"spotfuzz/internal/campaign/codec"
)

// maxRefit is the most that a span grows to agree with a size that a mutation has raised.
const maxRefit = 8 << 10

// Tools is the memory that views work in. One goroutine uses it, and its views, at a time.
type Tools struct {
	coder   codec.Coder
	summer  checksum.Summer
	draft   draft
	aligner aligner
	aligned *View     // whose bytes the aligner holds
	sums    gramIndex // of the input in which sums are sought
	packed  []byte
}

// View is an input, or the plain bytes of an encoded span within one, with its shape.
type View struct {
	Data  []byte
	Shape *Shape

	tools *Tools
	outer *View // nil for a whole input
	index int   // in outer.Shape.Encoded
}

// Open returns the view of a whole input, whose shape may be nil or, if it was stored, damaged.
// Data must not change while the view is used.
func (t *Tools) Open(data []byte, s *Shape) *View {
	if !s.fits(len(data)) {
		s = new(Shape)
	}
	return &View{Data: data, Shape: s, tools: t}
}

// Inner returns the view of the ith encoded span, or nil if that does not decode.
func (v *View) Inner(i int) *View {
	e := v.Shape.Encoded[i]
	span, ok := v.tools.coder.Decode(e.Codec.Kind, v.Data[:e.Span.To], e.Span.From)
	if !ok {
		return nil
	}
	inner := v.tools.Open(span.Plain, e.Inner)
	inner.outer, inner.index = v, i
	return inner
}

// All returns the views within v, at any depth, and then v.
func (v *View) All() (views []*View) {
	for i := range v.Shape.Encoded {
		if inner := v.Inner(i); inner != nil {
			views = append(views, inner.All()...)
		}
	}
	return append(views, v)
}

// edit starts a draft of data, which has the view's shape.
func (v *View) edit(data []byte) *draft {
	d := &v.tools.draft
	d.summer = &v.tools.summer
	d.reset(data, v.Shape)
	return d
}

// follow starts a draft of a mutant, with the view's shape moved as its bytes were.
func (v *View) follow(mutant []byte) *draft {
	if v.tools.aligned != v {
		v.tools.aligner.reset(v.Data)
		v.tools.aligned = v
	}
	d := v.edit(mutant)
	for _, m := range v.tools.aligner.align(mutant) {
		d.follow(m, joinAny)
	}
	return d
}

// changed reports whether a mutation has overwritten the ith field of a draft.
func (v *View) changed(d *draft, i int) bool {
	return !bytes.Equal(d.fields[i].place().of(d.data), v.Shape.Fields[i].place().of(v.Data))
}

// Mending says how far Mend goes. It always corrects checksums.
type Mending uint8

const (
	// Follow makes sizes follow their spans. One that the mutation itself has changed stays wrong.
	Follow Mending = iota
	// Refit also cuts or lengthens the span of a changed size, to agree with it.
	Refit
	// SumsOnly leaves every size as it is, to try how the program takes wrong ones.
	SumsOnly
)

// Mend makes the fields of a mutant of Data agree with its other bytes, in place.
func (v *View) Mend(mutant []byte, how Mending) []byte {
	moved := len(mutant) != len(v.Data)
	if len(v.Shape.Fields) == 0 || !moved && how != Refit && !v.Shape.Has(Sum) {
		return mutant
	}
	d, resized := v.follow(mutant), -1
	for i := range d.fields {
		switch f := &d.fields[i]; {
		case f.Width == 0:
		case f.Kind == Size && how == Refit && resized < 0 && v.changed(d, i):
			resized = i
		case f.Kind == Size && (how == SumsOnly || v.changed(d, i)):
			f.Width = 0
		case f.Kind == Sum && moved && v.changed(d, i): // it may be another input's, or no sum at all
			f.Width = 0
		}
	}
	if resized >= 0 {
		d.refit(&d.fields[resized])
	}
	if moved || len(d.data) != len(v.Data) {
		d.settle()
		return d.data
	}
	// Nothing has moved, so most sums still hold.
	for i := range d.fields {
		f := &d.fields[i]
		if f.Kind == Sum && f.Width > 0 && !bytes.Equal(f.Span.of(d.data), v.Shape.Fields[i].Span.of(v.Data)) {
			copy(f.place().of(d.data), d.sum(f))
		}
	}
	return d.data
}

// refit cuts or lengthens a size's span, at its end, to what the size says.
func (d *draft) refit(f *Field) {
	v, width := f.Format.Read(d.data[f.At:], f.Width)
	size := (int(min(v, 1<<30)) - f.Bias) * f.Unit
	if width != f.Width || size < 0 || size > f.Span.Len()+maxRefit {
		f.Width = 0
		return
	}
	d.resize(f, size)
}

// resize cuts a size's span, or lengthens it with copies of itself.
func (d *draft) resize(f *Field, size int) {
	span := f.Span
	if size <= span.Len() {
		d.replace(Span{span.From + size, span.To}, nil, joinAny)
		return
	}
	d.replace(Span{span.To, span.To}, filler(span.of(d.data), size-span.Len()), joinHolders(span))
}

// filler returns n bytes that repeat a pattern, or zeros if that is empty.
func filler(pattern []byte, n int) []byte {
	if len(pattern) == 0 {
		return make([]byte, n)
	}
	pattern = pattern[:min(len(pattern), n)]
	return bytes.Repeat(pattern, n/max(len(pattern), 1)+1)[:n]
}

// ChangesSize reports whether refitting may make a difference to a mutant.
func (v *View) ChangesSize(mutant []byte) bool {
	return len(mutant) == len(v.Data) && slices.ContainsFunc(v.Shape.Fields, func(f Field) bool {
		return f.Kind == Size && !bytes.Equal(f.place().of(mutant), f.place().of(v.Data))
	})
}

// Pack returns the whole input in which data, already mended, takes the place of
// Data. It writes over data, whose bytes are not needed once they are encoded.
func (v *View) Pack(data []byte) []byte {
	if v.outer == nil {
		return data
	}
	t, e := v.tools, v.outer.Shape.Encoded[v.index]
	t.packed = t.coder.Encode(t.packed[:0], e.Codec, data, e.Span.of(v.outer.Data))
	type derived struct {
		index int
		sum   []byte
	}
	var fields []derived
	for i, f := range v.outer.Shape.Fields {
		if f.Span == e.Span && f.Kind == PlainSize {
			fields = append(fields, derived{index: i})
		} else if f.Span == e.Span && f.Kind == PlainSum {
			fields = append(fields, derived{i, slices.Clone(t.summer.Sum(f.Algorithm, data))})
		}
	}
	plainSize := uint64(len(data))
	d := v.outer.edit(append(data[:0], v.outer.Data...))
	d.replace(e.Span, t.packed, joinAny)
	for _, field := range fields {
		switch f := &d.fields[field.index]; {
		case f.Width == 0:
		case f.Kind == PlainSize:
			d.write(f, plainSize)
		default:
			copy(f.place().of(d.data), d.spell(f, field.sum))
		}
	}
	d.settle()
	return v.outer.Pack(d.data)
}

// PackSteadily is Pack for experiments: the program's path through its inflater must not depend on the bytes.
// A long span is packed as usual, since stored it may be more than the program reads.
func (v *View) PackSteadily(data []byte) []byte {
	const longestStored = 2 << 10
	if v.outer == nil || len(v.Data) > longestStored {
		return v.Pack(data)
	}
	v.tools.coder.AlwaysStored = true
	defer func() { v.tools.coder.AlwaysStored = false }()
	return v.Pack(data)
}

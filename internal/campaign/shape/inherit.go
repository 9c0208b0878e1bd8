package shape

import (
	"bytes"
	"slices"

	"spotfuzz/internal/campaign/checksum"
	"spotfuzz/internal/campaign/codec"
)

// Inherit returns the shape of a mutant of Data: the fields that still hold, where they
// now lie, and whatever else is found in it of the kinds that the view has. It makes no runs.
func (v *View) Inherit(mutant []byte) *Shape {
	d := v.follow(mutant)
	heir := v.tools.Open(mutant, nil)
	var kinds clues
	growths := d.growths(v)
	for i, f := range d.fields {
		if f.Kind == Sum && checksum.Algorithms[f.Algorithm].Strong && !slices.Contains(kinds.algorithms, f.Algorithm) {
			kinds.algorithms = append(kinds.algorithms, f.Algorithm)
		}
		kinds.asn1 = kinds.asn1 || isASN1(f)
		if d.recheck(&d.fields[i]) || d.relocate(&d.fields[i], v.Shape.Fields[i], growths) {
			heir.Shape.Fields = append(heir.Shape.Fields, d.fields[i])
		}
	}
	moved := slices.Clone(d.encoded) // the draft is about to be reused
	for i, e := range moved {
		if !slices.Contains(kinds.codecs, e.Codec.Kind) {
			kinds.codecs = append(kinds.codecs, e.Codec.Kind)
		}
		span, ok := v.tools.coder.Decode(e.Codec.Kind, mutant, min(e.Span.From, len(mutant)))
		if from := v.Shape.Encoded[i].Span.From; !ok && from < len(mutant) { // a span that was encoded anew may not line up with the old one
			span, ok = v.tools.coder.Decode(e.Codec.Kind, mutant, from)
		}
		before := v.Inner(i)
		if ok && before != nil && !heir.Shape.encodes(Span{span.From, span.To}) {
			heir.addEncoded(keepStyle(span, e.Codec), before.Inherit(span.Plain))
		}
	}
	// Only a mutant that has gained bytes, or lost sight of a field, is likely to have a sum to find.
	if len(mutant) <= len(v.Data) && len(heir.Shape.Fields) >= len(v.Shape.Fields) {
		kinds.algorithms = nil
	}
	heir.recognise(kinds, v.depth())
	return heir.Shape
}

// keepStyle keeps what a short or plain stretch of text cannot show, such as its length of line.
func keepStyle(span codec.Span, old codec.Codec) codec.Span {
	if span.Kind == codec.Base64 && span.Line == 0 && span.To-span.From <= old.Line {
		span.Line, span.Newline = old.Line, old.Newline
	}
	return span
}

func (v *View) depth() int {
	if v.outer == nil {
		return 0
	}
	return 1 + v.outer.depth()
}

// growths lists by how much the input, and the first few spans whose sizes have changed, have grown since a view.
func (d *draft) growths(v *View) []int {
	const most = 4
	growths := []int{len(d.data) - len(v.Data)}
	for i, f := range d.fields {
		if f.Kind == Size && f.Width > 0 && len(growths) < most && v.changed(d, i) {
			growths = append(growths, int(int32(f.Get(d.data)-v.Shape.Fields[i].Get(v.Data)))*f.Unit)
		}
	}
	return growths
}

// relocate finds a sum that follows a span which has grown at its end. The bytes do
// not show on which side of the sum that was, since the sum has changed too.
func (d *draft) relocate(f *Field, old Field, growths []int) bool {
	if f.Kind != Sum || old.At < old.Span.To {
		return false
	}
	from := f.Span.From
	return slices.ContainsFunc(growths, func(growth int) bool {
		*f = old
		f.Span = Span{from, from + old.Span.Len() + growth}
		f.At = f.Span.To + old.At - old.Span.To
		return f.Span.Len() >= 0 && f.End() <= len(d.data) && d.recheck(f)
	})
}

// recheck reports whether a field still holds in the draft. A size is believed, as the
// program will believe it, and its span is made to agree.
func (d *draft) recheck(f *Field) bool {
	switch {
	case f.Width == 0:
		return false
	case f.Kind == Sum:
		return bytes.Equal(f.place().of(d.data), d.sum(f))
	case f.Kind == Size:
		v, width := f.Format.Read(d.data[f.At:], f.Width)
		f.Width, f.Span.To = width, f.Span.From+(int(min(v, 1<<30))-f.Bias)*f.Unit
		return width > 0 && f.Span.Len() >= 0 && f.Span.To <= len(d.data)
	}
	return f.Kind == Count // the fields of an encoded span are found again with it
}

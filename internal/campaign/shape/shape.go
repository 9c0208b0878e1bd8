// Package shape learns what the bytes of an input say about its other bytes: sizes,
// offsets, counts and checksums, and which spans are compressed or encoded. It then
// mends those fields after a mutation, so that the program reads on past them.
//
// Recognise finds what the bytes alone show. LearnSums and LearnSizes find more by
// experiment, the latter much as in Green et al., "FrameShift: Learning to Resize
// Fuzzer Inputs Without Breaking Them". A mutant inherits its parent's shape.
//
// The fields, and how each is found:
//
//   - A size or offset has 1 to 4 bytes in either order (or the low 4 of 8), or is a varint or
//     decimal text, in bytes or larger units. Raising it loses coverage, and inserting as many
//     bytes wins that back. Sizes that nest strictly are tried together.
//   - A count has the same forms, and must be raised for a repeated record.
//   - ASN.1 lengths, in BER and DER, show by elements that fill each other exactly.
//   - A strong checksum (five CRC-32s, CRC-32C, CRC-64, FNV, MD5, SHA-1, SHA-256, SHA-512) shows by
//     its value in the seed, in binary or hex.
//   - A weak one (Adler-32, nine CRCs of 8 and 16 bits, sums, xors, Fletcher-16, the Internet
//     checksum, three string hashes) also needs an experiment.
//   - Any other, of 1 to 64 bytes, comes from the comparison log. That costs a log for each mutant,
//     so only the solver and the checksum stage mend it.
//
// Seeds with no parent are studied first, and mutants when there is time. Each part of an input
// has its own fields. After an encoded span changes, the fields around it are mended, including an
// archive's copies of the plain size and CRC.
//
// Wrong values are tested too. One havoc mutant in eight keeps its old sizes. When a mutation
// changes a size itself, the span is refitted half the time. A checksum stays wrong when it alone
// has changed.
package shape

import (
	"slices"

	"spotfuzz/internal/campaign/checksum"
	"spotfuzz/internal/campaign/codec"
	"spotfuzz/internal/campaign/number"
)

// These bound the cost of mending one mutant, and the memory of one seed.
const (
	maxFields  = 256
	maxEncoded = 32
	maxNesting = 3 // of encodings, such as base64 of gzip of hex
)

// Span is the bytes From to To of an input.
type Span struct{ From, To int }

// Len is the number of bytes.
func (s Span) Len() int { return s.To - s.From }

func (s Span) holds(inner Span) bool { return s.From <= inner.From && inner.To <= s.To }
func (s Span) meets(other Span) bool { return s.From < other.To && other.From < s.To }
func (s Span) of(data []byte) []byte { return data[s.From:s.To] }

// Kind is what a field says about its span. The values are stored.
type Kind uint8

// The kinds of field.
const (
	// Size is the span's length. An offset is the size of all that precedes its target.
	Size      Kind = iota
	Count          // of the records in the span
	Sum            // a checksum or digest of the span
	PlainSize      // of the encoded span, once decoded
	PlainSum
)

// Field is a part of an input whose value follows from a span of it.
type Field struct {
	Kind Kind
	// Place is where it lies. A sum's Format is Little or Big, whatever its width.
	number.Place
	Span Span
	// A size's value is Span.Len()/Unit + Bias.
	Unit, Bias int
	Algorithm  checksum.ID
	// Digits is 'a' or 'A' for a sum that is written in hexadecimal.
	Digits byte
}

func (f *Field) place() Span { return Span{f.At, f.End()} }

// Encoded is a compressed or encoded span, and the shape of what it decodes to.
type Encoded struct {
	Span  Span
	Codec codec.Codec
	Inner *Shape
}

// Shape is what is known of one input. One that has been handed out is never changed.
type Shape struct {
	Fields  []Field
	Encoded []Encoded
}

// Empty reports whether nothing is known.
func (s *Shape) Empty() bool { return s == nil || len(s.Fields)+len(s.Encoded) == 0 }

// fits reports whether the shape can be that of an input of a size.
func (s *Shape) fits(size int) bool {
	within := func(span Span) bool { return span.Len() >= 0 && Span{0, size}.holds(span) }
	badField := func(f Field) bool {
		return !within(f.Span) || !within(f.place()) || f.Kind == Size && f.Unit < 1 || int(f.Algorithm) >= len(checksum.Algorithms)
	}
	badSpan := func(e Encoded) bool { return !within(e.Span) || e.Codec.Header < 0 || e.Codec.Header > e.Span.Len() }
	return s != nil && !slices.ContainsFunc(s.Fields, badField) && !slices.ContainsFunc(s.Encoded, badSpan)
}

// Clone returns a copy that shares nothing. That of nil is an empty shape.
func (s *Shape) Clone() *Shape {
	if s == nil {
		return new(Shape)
	}
	c := &Shape{slices.Clone(s.Fields), slices.Clone(s.Encoded)}
	for i := range c.Encoded {
		c.Encoded[i].Inner = c.Encoded[i].Inner.Clone()
	}
	return c
}

// Has reports whether some field is of a kind.
func (s *Shape) Has(kind Kind) bool {
	return s != nil && slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Kind == kind })
}

// SumAt reports whether a byte is part of a stored checksum.
func (s *Shape) SumAt(at int) bool {
	return slices.ContainsFunc(s.Fields, func(f Field) bool {
		return (f.Kind == Sum || f.Kind == PlainSum) && f.place().holds(Span{at, at + 1})
	})
}

// taken reports whether a field already lies at some byte of a span.
func (s *Shape) taken(place Span) bool {
	return slices.ContainsFunc(s.Fields, func(f Field) bool { return f.place().meets(place) })
}

func (s *Shape) encodes(place Span) bool {
	return slices.ContainsFunc(s.Encoded, func(e Encoded) bool { return e.Span.meets(place) })
}

// add enters a field, unless its place is taken. A sum goes before those that cover
// it, and so is computed before them.
func (s *Shape) add(f Field) bool {
	if len(s.Fields) == maxFields || s.taken(f.place()) {
		return false
	}
	at := slices.IndexFunc(s.Fields, func(g Field) bool { return g.Kind == Sum && g.Span.meets(f.place()) })
	if at < 0 {
		at = len(s.Fields)
	}
	s.Fields = slices.Insert(s.Fields, at, f)
	return true
}

// size is a Size field with the value that it has in data.
func size(data []byte, p number.Place, span Span, unit int) Field {
	return Field{Kind: Size, Place: p, Span: span, Unit: unit, Bias: int(p.Get(data)) - span.Len()/unit}
}

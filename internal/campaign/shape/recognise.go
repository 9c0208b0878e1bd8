package shape

import (
	"bytes"
	"slices"

	"spotfuzz/internal/campaign/checksum"
	"spotfuzz/internal/campaign/codec"
	"spotfuzz/internal/campaign/number"
)

// clues says what to look for in an input.
type clues struct {
	codecs     []codec.Kind
	algorithms []checksum.ID
	asn1       bool
	// thorough also looks where a find is less likely. It takes tens of milliseconds, not microseconds.
	thorough bool
}

// Recognise adds to the view's shape what its bytes alone show: encoded spans, strong
// checksums, ASN.1, and the sizes of all these. It makes no runs.
func (v *View) Recognise() {
	v.recognise(clues{codecs: allCodecs, asn1: true, thorough: true, algorithms: algorithms(true)}, v.depth())
}

// RecogniseEncodings is the quick part of Recognise: it adds the outermost spans that announce their encoding.
func (v *View) RecogniseEncodings() { v.findEncoded(clues{codecs: allCodecs}, v.depth()) }

// Hex is also base64, so it is looked for first.
var allCodecs = []codec.Kind{codec.Gzip, codec.Zlib, codec.Zstd, codec.Deflate, codec.Hex, codec.Base64, codec.UTF16}

func algorithms(strong bool) (ids []checksum.ID) {
	for id, a := range checksum.Algorithms {
		if a.Strong == strong {
			ids = append(ids, checksum.ID(id))
		}
	}
	return ids
}

func (v *View) recognise(c clues, depth int) {
	if depth < maxNesting {
		v.findEncoded(c, depth)
	}
	if c.asn1 {
		v.findASN1()
	}
	for _, f := range v.findSums(c.algorithms, c.thorough) {
		// A strong sum is more certain than a size in its place.
		v.Shape.Fields = slices.DeleteFunc(v.Shape.Fields, func(g Field) bool { return g.Kind == Size && g.place().meets(f.place()) })
		if v.Shape.add(f) {
			v.findCopies(f)
		}
		v.findSizeBefore(f.Span, maxCovered)
	}
}

func (v *View) findEncoded(c clues, depth int) {
	for _, kind := range c.codecs {
		spans := v.tools.coder.Find(kind, v.Data, maxEncoded)
		if kind == codec.Deflate && c.thorough {
			spans = v.findBareDeflate()
		}
		for _, span := range spans {
			if len(v.Shape.Encoded) == maxEncoded || v.Shape.encodes(Span{span.From, span.To}) {
				continue
			}
			inner := v.tools.Open(span.Plain, nil)
			if c.thorough && kind != codec.UTF16 {
				inner.recognise(c, depth+1)
			}
			v.addEncoded(span, inner.Shape)
		}
	}
}

// findBareDeflate tries to inflate from every offset. It believes a stream whose
// checksum or size is stored, or that takes all the rest of the input.
func (v *View) findBareDeflate() (spans []codec.Span) {
	// A try takes a few microseconds.
	const maxOffsets, minPlain = 16 << 10, 4
	for at := 0; at < min(len(v.Data), maxOffsets) && len(spans) < maxEncoded; at++ {
		if v.Shape.encodes(Span{at, at + 1}) {
			continue
		}
		s, ok := v.tools.coder.Decode(codec.Deflate, v.Data, at)
		if !ok || len(s.Plain) < minPlain {
			continue
		}
		sized := len(v.wideNumbers(s.To-s.From)) > 0 && len(v.wideNumbers(len(s.Plain))) > 0 && s.To-s.From >= 4*minPlain
		if sized || len(v.plainSums(s)) > 0 || s.To == len(v.Data) && 2*s.From < s.To {
			spans, at = append(spans, s), s.To-1
		}
	}
	return spans
}

// addEncoded enters a span, and the fields that describe it.
func (v *View) addEncoded(s codec.Span, inner *Shape) {
	span := Span{s.From, s.To}
	v.Shape.Fields = slices.DeleteFunc(v.Shape.Fields, func(f Field) bool { return span.meets(f.place()) })
	v.Shape.Encoded = append(v.Shape.Encoded, Encoded{span, s.Codec, inner})
	if s.Kind == codec.UTF16 {
		return
	}
	for _, f := range v.plainSums(s) {
		v.Shape.add(f)
	}
	if s.Kind >= codec.Base64 {
		v.findSizeBefore(span, 0)
		return
	}
	v.findSizeBefore(span, maxCovered)
	// Lengths stand in a header before the span. An archive also repeats them in its
	// directory, where they are believed beside a copy of the checksum.
	const reach = 32
	believed := func(p number.Place) bool {
		beside := func(f Field) bool { return f.Kind == PlainSum && f.Span == span && max(f.At-p.At, p.At-f.At) <= reach }
		return p.End() <= span.From && p.End() >= span.From-reach || !span.meets(Span{p.At, p.End()}) && slices.ContainsFunc(v.Shape.Fields, beside)
	}
	for _, p := range v.wideNumbers(span.Len()) {
		if believed(p) {
			v.Shape.add(size(v.Data, p, span, 1))
		}
	}
	for _, p := range v.wideNumbers(len(s.Plain)) {
		if believed(p) {
			v.Shape.add(Field{Kind: PlainSize, Place: p, Span: span})
		}
	}
}

// plainSums finds the stored checksums of a span's plain bytes, outside the span.
func (v *View) plainSums(s codec.Span) (fields []Field) {
	span := Span{s.From, s.To}
	for _, id := range [...]checksum.ID{checksum.CRC32, checksum.Adler32} {
		sum, _ := number.Big.Read(v.tools.summer.Sum(id, s.Plain), 4)
		for _, p := range v.wideNumbers(int(sum)) {
			if sum > 0xffff && !span.meets(Span{p.At, p.End()}) {
				fields = append(fields, Field{Kind: PlainSum, Place: p, Span: span, Algorithm: id})
			}
		}
	}
	return fields
}

// wideNumbers finds a value stored in four bytes. A small one among zeros reads the
// same in both byte orders at two offsets, and is then taken as little-endian.
func (v *View) wideNumbers(value int) (places []number.Place) {
	const maxCopies = 4
	var zeros [4]byte
	for _, format := range [...]number.Format{number.Little, number.Big} {
		stored := format.Append(nil, uint64(value), zeros[:])
		for at := 0; len(places) < maxCopies; at += len(stored) {
			next := bytes.Index(v.Data[at:], stored)
			if next < 0 {
				break
			}
			at += next
			places = append(places, number.Place{At: at, Width: len(stored), Format: format})
		}
	}
	return places
}

// findCopies finds where else a strong sum is stored, as in an archive's directory.
func (v *View) findCopies(f Field) {
	stored, first := f.place().of(v.Data), f.At
	for f.At = first + f.Width; f.At < len(v.Data); f.At += f.Width {
		next := bytes.Index(v.Data[f.At:], stored)
		if next < 0 {
			return
		}
		f.At += next
		// An equal chunk has an equal sum, which is its own.
		if !bytes.HasSuffix(v.Data[:f.At], f.Span.of(v.Data)) {
			v.Shape.add(f)
		}
	}
}

// maxCovered is how much of a record's header its checksum may cover.
const maxCovered = 8

// findSizeBefore finds a number close before a span, or at its start, that is the
// span's length or that of all but a header of a few bytes.
func (v *View) findSizeBefore(span Span, maxHeader int) {
	const binaryReach, textReach = 16, 128
	var best Field
	bestRank := 0
	for _, p := range v.numbers(Span{max(span.From-textReach, 0), min(span.From+maxHeader, span.To)}, 0) {
		header := span.Len() - int(p.Get(v.Data))
		from, gap := span.From+header, span.From+header-p.End()
		// The narrower the number, the closer it must be. One that touches either start is the likeliest.
		near := gap <= binaryReach && p.Width >= 4 || gap <= 4 && p.Width >= 2 || gap == 0 || p.Format == number.Decimal && p.Width >= 2 && header == 0
		rank := 2 * p.Width
		if slices.ContainsFunc(v.Shape.Fields, func(f Field) bool { return f.Kind == Size && f.Format == p.Format }) {
			rank++ // zero has no byte order of its own
		}
		if p.End() == span.From || gap == 0 {
			rank += 2 * binaryReach
		}
		if header >= 0 && header <= maxHeader && gap >= 0 && near && rank > bestRank && !v.Shape.encodes(Span{p.At, p.End()}) {
			best, bestRank = size(v.Data, p, Span{from, span.To}, 1), rank
		}
	}
	if bestRank > 0 {
		v.Shape.add(best)
	}
}

// binaryPlaces has the widest first. Three bytes are for TLS and FLAC.
var binaryPlaces = []number.Place{
	{Width: 4}, {Width: 4, Format: number.Big}, {Width: 3, Format: number.Big}, {Width: 2}, {Width: 2, Format: number.Big}, {Width: 1},
}

// numbers lists what starts within a span and could be a size: a number from least to the input's length.
func (v *View) numbers(within Span, least uint64) (places []number.Place) {
	for at := within.From; at < within.To; at++ {
		consider := func(p number.Place, minWidth int) {
			value, width := p.Format.Read(v.Data[at:], p.Width)
			if width >= minWidth && value >= least && (value > 0 || width == 4) && value <= uint64(len(v.Data)) {
				places = append(places, number.Place{At: at, Width: width, Format: p.Format})
			}
		}
		for _, p := range binaryPlaces {
			consider(p, 1)
		}
		if v.Data[at] >= 0x80 {
			consider(number.Place{Format: number.Varint}, 2)
			consider(number.Place{Format: number.BigVarint}, 2)
		}
		if v.Data[at]-'0' < 10 && (at == 0 || v.Data[at-1]-'0' >= 10) {
			consider(number.Place{Format: number.Decimal}, 1)
		}
	}
	return places
}

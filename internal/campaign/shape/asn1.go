package shape

import "spotfuzz/internal/campaign/number"

// The tags of ASN.1 (X.690) that matter here.
const (
	tagBitString   = 0x03
	tagOctetString = 0x04
	tagSequence    = 0x30
	tagConstructed = 0x20 // a bit: the content is more elements
	tagLongForm    = 0x1f // in the low bits: the tag's number follows
)

func isASN1(f Field) bool { return f.Kind == Size && f.Format == number.BER }

// findASN1 finds the lengths of BER and DER. They nest too deeply to be learned one at a time.
func (v *View) findASN1() {
	// A few bytes can nest by chance, though hardly at the very start.
	const minElements, minElementsAtStart = 5, 2
	for at := 0; at < len(v.Data) && len(v.Shape.Fields) < maxFields; at++ {
		if v.Data[at] != tagSequence && (at > 0 || v.Data[at]&tagConstructed == 0) {
			continue
		}
		fields, end := v.element(nil, Span{at, len(v.Data)}, 0)
		if end == 0 || len(fields) < minElements && (len(fields) < minElementsAtStart || at > 0 || end < len(v.Data)) {
			continue
		}
		for _, f := range fields {
			v.Shape.add(f)
		}
		at = end - 1
	}
}

// element appends the lengths of the element at the start of a span, and returns where it ends, or 0 if it is none.
func (v *View) element(fields []Field, within Span, depth int) (_ []Field, end int) {
	const maxDepth = 32
	if within.Len() < 2 || depth > maxDepth {
		return fields, 0
	}
	tag := v.Data[within.From]
	length, width := number.BER.Read(v.Data[within.From+1:within.To], 0)
	from := within.From + 1 + width
	if tag == 0 || tag&tagLongForm == tagLongForm || width == 0 || length > uint64(within.To-from) {
		return fields, 0
	}
	content := Span{from, from + int(length)}
	fields = append(fields, size(v.Data, number.Place{At: within.From + 1, Width: width, Format: number.BER}, content, 1))
	if tag&tagConstructed == 0 && tag != tagOctetString && tag != tagBitString {
		return fields, content.To
	}
	// Strings often wrap more elements. A bit string starts with its count of unused bits.
	own, at := len(fields), content.From
	if tag == tagBitString {
		at++
	}
	for at > 0 && at < content.To && len(fields) < maxFields {
		fields, at = v.element(fields, Span{at, content.To}, depth+1)
	}
	if at == 0 {
		fields = fields[:own] // damaged content still has the length that its header gives
	}
	return fields, content.To
}

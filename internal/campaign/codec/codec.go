// Package codec finds compressed and encoded spans in an input, decodes them, and encodes changed bytes as they were.
package codec

// MaxPlain is the most that a span may decode to. Longer ones are not opened.
const MaxPlain = 256 << 10

// Kind is an encoding. The values are stored.
type Kind uint8

// The encodings.
const (
	Deflate Kind = iota // bare, as in a zip archive
	Zlib
	Gzip
	Zstd
	Base64
	Hex
	UTF16
	Kinds
)

// Codec is an encoding, with the details that one span has.
type Codec struct {
	Kind Kind
	// Header is how many bytes of a gzip span precede the compressed ones.
	Header int
	// Variant means the URL alphabet for Base64, capitals for Hex, and big-endian for UTF16.
	Variant bool
	// Unpadded, Line and Newline are for Base64. Line is 0 if it is not broken into lines.
	Unpadded bool
	Line     int
	Newline  string
}

// Span is an encoded part of an input, decoded.
type Span struct {
	Codec
	From, To int
	Plain    []byte
}

// Coder holds the compressors' state, which is costly to make. One goroutine uses it at a time.
type Coder struct {
	compressors
}

// Decode opens the span of a kind that starts at data[from], if there is one. Deflate has
// no signature, so it often finds a short one where none was meant.
func (c *Coder) Decode(kind Kind, data []byte, from int) (Span, bool) {
	s, rest := Span{Codec: Codec{Kind: kind}}, data[from:]
	var size int
	switch kind {
	case Base64:
		size = s.decodeBase64(rest)
	case Hex:
		size = s.decodeHex(rest)
	case UTF16:
		size = s.decodeUTF16(rest)
	default:
		size = c.expand(&s, rest)
	}
	s.From, s.To = from, from+size
	return s, size > 0 && len(s.Plain) > 0 && len(s.Plain) <= MaxPlain
}

// Encode appends the encoding of plain. Old is the span that it is to replace.
func (c *Coder) Encode(dst []byte, codec Codec, plain, old []byte) []byte {
	switch codec.Kind {
	case Base64:
		return codec.appendBase64(dst, plain)
	case Hex:
		return codec.appendHex(dst, plain)
	case UTF16:
		return codec.appendUTF16(dst, plain)
	}
	return c.compress(dst, codec, plain, old)
}

// Find lists, in order, the spans of a kind that announce themselves by a signature or by their alphabet.
func (c *Coder) Find(kind Kind, data []byte, most int) (spans []Span) {
	// A false signature costs a few microseconds, unless the input was built to make it cost more.
	const maxFalseStarts = 256
	for at, falseStarts := 0, 0; at < len(data) && len(spans) < most && falseStarts < maxFalseStarts; at++ {
		if !mayStart(kind, data, at) {
			continue
		}
		s, ok := c.Decode(kind, data, at)
		if ok && s.plausible(data) {
			spans, at = append(spans, s), s.To-1
		} else if kind < Base64 {
			falseStarts++
		}
	}
	return spans
}

func mayStart(kind Kind, data []byte, at int) bool {
	rest := data[at:]
	switch {
	case len(rest) < 4:
		return false
	case kind == Zlib:
		return rest[0]&0x8f == 8 && rest[1]&0x20 == 0 && (int(rest[0])<<8|int(rest[1]))%31 == 0
	case kind == Gzip:
		return string(rest[:3]) == "\x1f\x8b\x08"
	case kind == Zstd:
		return string(rest[:4]) == "\x28\xb5\x2f\xfd"
	case kind == UTF16:
		return rest[0] == 0 && isPrintable(rest[1]) || isPrintable(rest[0]) && rest[1] == 0
	case kind == Base64 || kind == Hex:
		return inBase64(rest[0]) && (at == 0 || !inBase64(data[at-1]))
	}
	return false
}

package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
)

// Shorter runs of an alphabet than these are mostly words and numbers.
const (
	minBase64 = 8
	minHex    = 8
	minUTF16  = 4 // characters
	// maxDecimal is the longest run of digits that is taken for a number.
	maxDecimal = 20
	// minLine is the shortest line of base64 that the next line is taken to continue.
	minLine = 16
)

func isPrintable(b byte) bool { return b-' ' < 95 || b == '\n' || b == '\r' || b == '\t' }
func isLower(b byte) bool     { return b-'a' < 26 }
func isDigit(b byte) bool     { return b-'0' < 10 }
func inHex(b byte) bool       { return isDigit(b) || b|0x20-'a' < 6 }

func inBase64(b byte) bool {
	return isLower(b|0x20) || isDigit(b) || b == '+' || b == '/' || b == '-' || b == '_'
}

// run is the length of the start of data whose bytes are all in a class.
func run(data []byte, in func(byte) bool) int {
	n := 0
	for n < len(data) && in(data[n]) {
		n++
	}
	return n
}

func count(data []byte, in func(byte) bool) (n int) {
	for _, b := range data {
		if in(b) {
			n++
		}
	}
	return n
}

// plausible tells an encoded span from a word or a number that happens to fit the alphabet.
func (s *Span) plausible(data []byte) bool {
	text := data[s.From:s.To]
	switch s.Kind {
	case Base64:
		inText := (s.From == 0 || isPrintable(data[s.From-1])) && (s.To == len(data) || isPrintable(data[s.To]))
		readable := len(text) >= minBase64 && count(s.Plain, isPrintable) == len(s.Plain)
		whole := len(text) >= minBase64 && len(text)%4 == 0 && len(bytes.TrimSpace(data)) == len(text)
		return whole || text[len(text)-1] == '=' && len(text) > 4 || s.Line > 0 || readable || (inText || len(text) >= 2*minLine) && looksEncoded(text)
	case Hex:
		return len(text) >= minHex && (count(text, isDigit) < len(text) || len(text) > maxDecimal) && (s.To == len(data) || !inBase64(data[s.To]))
	case UTF16:
		return len(s.Plain) >= minUTF16
	}
	return true
}

// looksEncoded reports whether letters change their kind as often as those of random bytes do, or stand for many zeros.
func looksEncoded(text []byte) bool {
	kind := func(b byte) [2]bool { return [2]bool{isLower(b), isDigit(b)} }
	changes := 0
	for i := 1; i < len(text); i++ {
		if kind(text[i]) != kind(text[i-1]) {
			changes++
		}
	}
	return len(text) >= minBase64 && (5*changes >= 2*len(text) || 3*bytes.Count(text, []byte("A")) >= len(text))
}

func (c Codec) base64() *base64.Encoding {
	switch {
	case c.Variant && c.Unpadded:
		return base64.RawURLEncoding
	case c.Variant:
		return base64.URLEncoding
	case c.Unpadded:
		return base64.RawStdEncoding
	}
	return base64.StdEncoding
}

func (s *Span) decodeBase64(data []byte) (size int) {
	first := run(data, inBase64)
	letters := slices.Clone(data[:first])
	size = first
	// Lines go on for as long as each is as long as the first.
	for line := first; line == first && first >= minLine && first%4 == 0; {
		newline := data[size : size+run(data[size:min(size+2, len(data))], func(b byte) bool { return b == '\r' || b == '\n' })]
		next := data[size+len(newline):]
		line = run(next, inBase64)
		if len(newline) == 0 || line == 0 || line > first || next[0] == '-' {
			break
		}
		s.Line, s.Newline = first, string(newline)
		letters, size = append(letters, next[:line]...), size+len(newline)+line
	}
	padding := min(run(data[size:], func(b byte) bool { return b == '=' }), -len(letters)&3)
	if padding > 0 && padding != -len(letters)&3 {
		return 0
	}
	s.Variant, s.Unpadded = bytes.ContainsAny(letters, "-_"), padding == 0 && len(letters)%4 != 0
	plain, err := s.base64().AppendDecode(nil, append(letters, data[size:size+padding]...))
	if err != nil {
		return 0
	}
	s.Plain = plain
	return size + padding
}

func (c Codec) appendBase64(dst, plain []byte) []byte {
	if c.Line == 0 {
		return c.base64().AppendEncode(dst, plain)
	}
	for perLine := c.Line / 4 * 3; len(plain) > perLine; plain = plain[perLine:] {
		dst = append(c.base64().AppendEncode(dst, plain[:perLine]), c.Newline...)
	}
	return c.base64().AppendEncode(dst, plain)
}

func (s *Span) decodeHex(data []byte) (size int) {
	text := data[:run(data, inHex)]
	plain, err := hex.AppendDecode(nil, text)
	if err != nil {
		return 0
	}
	s.Plain, s.Variant = plain, bytes.ContainsAny(text, "ABCDEF")
	return len(text)
}

func (c Codec) appendHex(dst, plain []byte) []byte {
	start := len(dst)
	dst = hex.AppendEncode(dst, plain)
	if c.Variant {
		copy(dst[start:], bytes.ToUpper(dst[start:]))
	}
	return dst
}

// decodeUTF16 takes the characters that are printable ASCII, each as one byte.
func (s *Span) decodeUTF16(data []byte) (size int) {
	s.Variant = len(data) > 0 && data[0] == 0
	for ; size+1 < len(data); size += 2 {
		low, high := data[size], data[size+1]
		if s.Variant {
			low, high = high, low
		}
		if high != 0 || !isPrintable(low) {
			break
		}
		s.Plain = append(s.Plain, low)
	}
	return size
}

func (c Codec) appendUTF16(dst, plain []byte) []byte {
	for _, b := range plain {
		if c.Variant {
			dst = append(dst, 0, b)
		} else {
			dst = append(dst, b, 0)
		}
	}
	return dst
}

package messages

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Split is a way to cut a plain file into messages.
type Split string

// The ways, as --split names them.
const (
	// Auto is ByLine for text, and Whole for anything else.
	Auto        Split = ""
	ByLine      Split = "line"
	ByBlankLine Split = "blank-line"
	Whole       Split = "none"
)

// ParseSplit reads the value of --split.
func ParseSplit(name string) (Split, error) {
	switch split := Split(name); split {
	case Auto, ByLine, ByBlankLine, Whole:
		return split, nil
	}
	return Auto, fmt.Errorf("--split takes %s, %s or %s, not %q", ByLine, ByBlankLine, Whole, name)
}

// byteOrderMark is what some editors put before a text.
var byteOrderMark = []byte("\ufeff")

// Cut makes a list of a plain file. Line ends stay as they are, since the program reads them.
func (s Split) Cut(file []byte) [][]byte {
	if decoded := fromUTF16(file); s != Whole && decoded != nil && IsText(decoded) {
		file = decoded
	}
	text := IsText(file)
	if text {
		file = bytes.TrimPrefix(file, byteOrderMark)
	}
	switch {
	case len(file) == 0:
		return nil
	case s == Whole || s == Auto && !text:
		return [][]byte{file}
	}
	var list [][]byte
	start, end, filled := 0, 0, false
	lineEnd := []byte("\n")
	if !bytes.Contains(file, lineEnd) {
		lineEnd = []byte("\r")
	}
	for line := range bytes.SplitAfterSeq(file, lineEnd) {
		if len(line) == 0 {
			break
		}
		end += len(line)
		blank := len(bytes.TrimRight(line, "\r\n")) == 0
		filled = filled || !blank
		if s != ByBlankLine || blank && filled || end == len(file) {
			list, start, filled = append(list, file[start:end:end]), end, false
		}
	}
	return list
}

// fromUTF16 decodes a file that starts with UTF-16's mark, as Windows saves text. It returns nil for any other.
func fromUTF16(file []byte) []byte {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(file) > 2 && len(file)%2 == 0 && order.Uint16(file) == '\ufeff' {
			units := make([]uint16, len(file)/2)
			_, _ = binary.Decode(file, order, units) // they fit
			return []byte(string(utf16.Decode(units)))
		}
	}
	return nil
}

// IsText reports whether data is lines of text. Those may hold a few control characters, as IRC and
// Telnet do, or letters of another encoding than UTF-8. A binary message that is mostly text
// differs in its header, where a type or a length comes first.
func IsText(data []byte) bool {
	const header, fewestOdd, bytesForEachOdd = 4, 2, 8
	odd, oddHeader := 0, false
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) && r != '\t' && r != '\r' && r != '\n' {
			if odd++; r == 0 && at < header {
				return false
			}
			oddHeader = oddHeader || at == 0
		}
		at += size
	}
	return odd <= max(fewestOdd, len(data)/bytesForEachOdd) && (!oddHeader || bytes.HasSuffix(data, []byte("\n")))
}

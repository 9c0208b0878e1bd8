package messages

import (
	"bytes"
	"fmt"
	"unicode"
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
func (s Split) Cut(file []byte) List {
	text := IsText(file)
	if text {
		file = bytes.TrimPrefix(file, byteOrderMark)
	}
	switch {
	case len(file) == 0:
		return nil
	case s == Whole || s == Auto && !text:
		return List{file}
	}
	var list List
	start, end, filled := 0, 0, false
	for line := range bytes.Lines(file) {
		end += len(line)
		blank := len(bytes.TrimRight(line, "\r\n")) == 0
		filled = filled || !blank
		if s != ByBlankLine || blank && filled || end == len(file) {
			list, start, filled = append(list, file[start:end:end]), end, false
		}
	}
	return list
}

// IsText reports whether data is UTF-8 with no control characters but tabs and line ends.
func IsText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return unicode.IsControl(r) && r != '\t' && r != '\r' && r != '\n'
	})
}

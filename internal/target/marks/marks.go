// Package marks reads the places for an input in a word of a command line, or in a variable's value.
//
//	@@       the main part
//	@{NAME}  the file of that name
//	@{{      the text "@{"
//	@{@@}    the text "@@"
package marks

import (
	"fmt"
	"strings"

	"spotfuzz/internal/target/input"
)

// Main is the mark of the main part, and the name that this package gives it.
const Main = "@@"

const opening, escapedOpening, escapedMain = "@{", "@{{", "@{@@}"

// Of is the mark of a named file.
func Of(name string) string { return opening + name + "}" }

// Fill puts what mark returns in place of each mark. Text, which may be nil, changes the pieces
// between them that are not empty. A mark that is not closed is text.
func Fill(word string, text, mark func(string) string) string {
	filled, _ := fill(word, text, mark)
	return filled
}

func fill(word string, text, mark func(string) string) (filled string, closed bool) {
	var piece []byte
	flush := func() {
		if text != nil && len(piece) > 0 {
			piece = []byte(text(string(piece)))
		}
		filled, piece = filled+string(piece), nil
	}
	for closed = true; word != ""; {
		name, length, end := "", 1, strings.IndexByte(word, '}')
		switch {
		case strings.HasPrefix(word, Main):
			name, length = Main, len(Main)
		case strings.HasPrefix(word, escapedOpening):
			piece, length = append(piece, opening...), len(escapedOpening)
		case strings.HasPrefix(word, escapedMain):
			piece, length = append(piece, Main...), len(escapedMain)
		case strings.HasPrefix(word, opening) && end > len(opening):
			name, length = word[len(opening):end], end+1
		default:
			piece, closed = append(piece, word[0]), closed && !strings.HasPrefix(word, opening)
		}
		if word = word[length:]; name != "" {
			flush()
			filled += mark(name)
		}
	}
	flush()
	return filled, closed
}

// Names lists the marks of some words in order, with any repeats.
func Names(words ...string) (names []string) {
	for _, word := range words {
		Fill(word, nil, func(name string) string {
			names = append(names, name)
			return ""
		})
	}
	return names
}

// Check says what is wrong with a word's marks.
func Check(word string) error {
	const escape = "; for the text @{, write " + escapedOpening
	if _, closed := fill(word, nil, Of); !closed {
		return fmt.Errorf("in %q, @{ starts a file's name, as in @{map.shp}, but no name and } follow"+escape, word)
	}
	for _, name := range Names(word) {
		if !input.IsFileName(name) {
			return fmt.Errorf("%q must name a file in a seed's folder, with no slash and at most %d bytes"+escape, Of(name), input.MaxName)
		}
	}
	return nil
}

// Escape makes a word that stands for some text.
func Escape(text string) string {
	return strings.NewReplacer(Main, escapedMain, opening, escapedOpening).Replace(text)
}

// EscapeNames is Escape for a word whose "@@" are marks.
func EscapeNames(word string) string {
	return strings.NewReplacer(Main, Main, opening, escapedOpening).Replace(word)
}

// Package safetext keeps text from users and targets from acting as anything else.
package safetext

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// Terminal returns s as one line that a terminal shows and does not obey:
// control characters, direction overrides and invalid bytes become Go escapes.
func Terminal(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}

// names has the keys that Names was given.
var names sync.Map

// Names keeps some paths or arguments on one line in all that Lines returns. Once one is
// part of an error's text, its newlines cannot otherwise be told from ours.
func Names(given ...string) {
	for _, path := range given {
		for name := range strings.SplitSeq(path, "/") {
			if strings.Contains(name, "\n") {
				names.Store(name, nil)
			}
		}
	}
}

// Lines is Terminal for text of several lines.
func Lines(s string) string {
	for name := range names.Range {
		s = strings.ReplaceAll(s, name.(string), Terminal(name.(string)))
	}
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Terminal(line)
	}
	return strings.Join(lines, "\n")
}

// Shell returns a command line that a POSIX shell splits into exactly args. It can be shown and copied,
// since printf makes each character that Terminal would escape, but for newlines at an argument's end.
func Shell(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		body := strings.TrimRight(arg, "\n") // a command substitution would drop them
		if Terminal(body) == body {
			words[i] = shellescape.Quote(arg)
			continue
		}
		var format strings.Builder
		for _, b := range []byte(body) {
			if b < ' ' || b > '~' || strings.IndexByte(`'%\`, b) >= 0 || b == '-' && format.Len() == 0 {
				fmt.Fprintf(&format, `\%03o`, b)
			} else {
				format.WriteByte(b)
			}
		}
		if words[i] = `"$(printf '` + format.String() + `')"`; body != arg {
			words[i] += shellescape.Quote(arg[len(body):])
		}
	}
	return strings.Join(words, " ")
}

// Inert replaces each character that means something to a shell, even between
// double quotes, with "_". It is for values that another tool will evaluate.
func Inert(s string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" %+,-./:=@_", r)) {
			return r
		}
		return '_'
	}, s)
}

// JSON returns the same JSON text with every character that a terminal might obey
// as a \u escape. Go's encoder leaves DEL, C1 controls and direction overrides raw.
func JSON(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r == '\n' || unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

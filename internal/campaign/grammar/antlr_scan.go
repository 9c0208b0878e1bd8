package grammar

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scanner splits the text of an ANTLR grammar into tokens.
type scanner struct {
	file, text string
	at         int    // the end of token
	token      string // empty at the end, and after an error
	err        error
}

var (
	ignored = regexp.MustCompile(`^(?:\s+|//[^\n]*|/\*(?s:.*?)\*/)*`)
	token   = regexp.MustCompile(`^(?:[\pL_][\pL\pN_]*|\d+|'(?:[^'\\\n]|\\.)*'|\[(?:[^\]\\]|\\(?s:.))*\]|->|\.\.|\+=|::|(?s:.))`)
	// inAction matches the pieces of embedded code, so that a brace in a string or a comment does not count.
	inAction = regexp.MustCompile(`^(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|//[^\n]*|/\*(?s:.*?)\*/|\\.|[^{}"'/\\]+|(?s:.))`)
)

// fail keeps the first error, and ends the text.
func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%sline %d: %s", s.file, 1+strings.Count(s.text[:s.at], "\n"), fmt.Sprintf(format, args...))
	}
	s.token = ""
}

// next moves on, and returns the token that it has left. A block in braces is one token.
func (s *scanner) next() (left string) {
	if left = s.token; s.err != nil {
		return left
	}
	start := s.at + len(ignored.FindString(s.text[s.at:]))
	end := start + len(token.FindString(s.text[start:]))
	for depth := strings.Count(s.text[start:min(start+1, end)], "{"); depth > 0; {
		piece := inAction.FindString(s.text[end:])
		switch end += len(piece); piece {
		case "{":
			depth++
		case "}":
			depth--
		case "":
			s.at = start
			s.fail("this { is never closed")
			return left
		}
	}
	s.token, s.at = s.text[start:end], end
	return left
}

// peek returns the token after this one, or a space if there is none.
func (s *scanner) peek() string {
	ahead := *s
	ahead.next()
	return cmp.Or(ahead.token, " ")
}

// take moves past the token if it is one of these.
func (s *scanner) take(tokens ...string) bool {
	found := slices.Contains(tokens, s.token)
	if found {
		s.next()
	}
	return found
}

func (s *scanner) expect(token string) {
	if !s.take(token) {
		s.unexpected(strconv.Quote(token))
	}
}

func (s *scanner) unexpected(wanted string) {
	if s.token == "" {
		s.fail("the file ends where %s should be", wanted)
	}
	s.fail("%.40q stands where %s should be", s.token, wanted)
}

// is reports whether the token is a name (0), or a whole literal, set or block that opens with this byte.
func (s *scanner) is(opening byte) bool {
	if opening == 0 {
		r, _ := utf8.DecodeRuneInString(s.token)
		return s.token != "" && (unicode.IsLetter(r) || r == '_')
	}
	return len(s.token) > 1 && s.token[0] == opening
}

func (s *scanner) name() string {
	if !s.is(0) {
		s.unexpected("a name")
	}
	return s.next()
}

// runes is a set of characters, with ASCII exact and the rest only told from none.
type runes struct {
	ascii byteSet
	other rune // one of the rest, or 0
}

func (r *runes) addRange(low, high rune) {
	for c := low; c <= min(high, unicode.MaxASCII); c++ {
		r.ascii.add(byte(c))
	}
	if high > unicode.MaxASCII && r.other == 0 {
		r.other = max(low, unicode.MaxASCII+1)
	}
}

func (r *runes) merge(other runes) {
	r.ascii.merge(other.ascii)
	r.other = max(r.other, other.other)
}

func (r runes) inverse() runes { return runes{byteSet{^r.ascii[0], ^r.ascii[1]}, 'é'} }

var escape = regexp.MustCompile(`^\\(?:u([[:xdigit:]]{4})|u\{([[:xdigit:]]{1,6})\}|[pP]\{([^}]*)\})`)

// nextRune reads one character of a literal or a set, or else the name of a Unicode property.
func nextRune(text string) (r rune, property, rest string) {
	if m := escape.FindStringSubmatch(text); m != nil {
		n, _ := strconv.ParseInt(m[1]+m[2], 16, 32) // 0 for a property
		return rune(n), m[3], text[len(m[0]):]
	}
	escaped := text[0] == '\\' && len(text) > 1
	if escaped {
		text = text[1:]
	}
	r, size := utf8.DecodeRuneInString(text)
	if at := strings.IndexRune("nrtbf", r); escaped && at >= 0 {
		r = rune("\n\r\t\b\f"[at])
	}
	return r, "", text[size:]
}

// unquote decodes a literal such as 'a\n'.
func unquote(token string) (text []rune) {
	for rest := token[1 : len(token)-1]; rest != ""; {
		var r rune
		r, _, rest = nextRune(rest)
		text = append(text, r)
	}
	return text
}

// readSet decodes a set such as [a-z\p{Nd}].
func readSet(token string) (set runes) {
	for rest := token[1 : len(token)-1]; rest != ""; {
		negated := strings.HasPrefix(rest, `\P{`)
		low, property, after := nextRune(rest)
		high := low
		if len(after) > 1 && after[0] == '-' && property == "" {
			high, _, after = nextRune(after[1:])
		}
		switch rest = after; {
		case property == "":
			set.addRange(low, high)
		case negated:
			set.merge(propertySet(property).inverse())
		default:
			set.merge(propertySet(property))
		}
	}
	return set
}

// propertySet takes a property that Go does not know, such as ID_Start, for the letters.
func propertySet(name string) runes {
	table := unicode.Letter
	for _, tables := range []map[string]*unicode.RangeTable{unicode.Categories, unicode.Scripts, unicode.Properties} {
		if known := tables[name]; known != nil {
			table = known
		}
	}
	var set runes
	for _, r := range table.R16 {
		for c := rune(r.Lo); c <= rune(r.Hi) && (c <= unicode.MaxASCII || set.other == 0); c += rune(r.Stride) {
			set.addRange(c, c)
		}
	}
	return set
}

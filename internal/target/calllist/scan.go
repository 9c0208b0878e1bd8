package calllist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	namePattern   = regexp.MustCompile(`^[A-Za-z_]\w*(::~?[A-Za-z_]\w*)*(::\$\d+)?`)
	wordPattern   = regexp.MustCompile(`^\$\w*`)
	numberPattern = regexp.MustCompile(`^-?(0[xX]\w*|\d[\d.]*([eE][-+]?\d+)?\w*)`)
)

// scanner cuts a text into tokens. After the first error it is at the end, so a parser need not check at each step.
type scanner struct {
	text string
	// token is the next one, which starts at start. It is empty at the end.
	token      string
	start      int
	afterBreak bool
	err        error
}

// fail notes an error at the next token.
func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		const shown = 30 // enough to find the place
		where := "at the end"
		if rest := s.text[s.start:]; rest != "" {
			where = fmt.Sprintf("at %q", rest[:min(len(rest), shown)])
		}
		s.err = fmt.Errorf("%s: %s", where, fmt.Sprintf(format, args...))
	}
	s.token, s.start = "", len(s.text)
}

// next returns the next token and moves past it.
func (s *scanner) next() string {
	taken := s.token
	s.start += len(taken)
	s.skipSpace()
	rest := s.text[s.start:]
	switch {
	case rest == "":
		s.token = ""
	case rest[0] == '"':
		s.scanString(rest)
	case isName(rest):
		s.token = namePattern.FindString(rest)
	case rest[0] == '$':
		s.token = wordPattern.FindString(rest)
	case isNumber(rest):
		s.token = numberPattern.FindString(rest)
	case len(rest) > 1 && rest[1] == '=' && strings.Contains("=!<>", rest[:1]):
		s.token = rest[:2]
	default:
		s.token = rest[:1]
	}
	return taken
}

func (s *scanner) skipSpace() {
	for s.afterBreak = false; s.start < len(s.text); {
		switch rest := s.text[s.start:]; {
		case strings.Contains(" \t\r\n", rest[:1]):
			s.afterBreak = s.afterBreak || rest[0] == '\n'
			s.start++
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			s.start += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, ends := strings.Cut(rest[2:], "*/")
			if !ends {
				s.fail("the comment does not end")
				return
			}
			s.start += len(comment) + len("/**/")
		default:
			return
		}
	}
}

func (s *scanner) scanString(rest string) {
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case '"':
			s.token = rest[:i+1]
			return
		}
	}
	s.fail("the string does not end")
}

func isName(t string) bool { return t != "" && (t[0] == '_' || t[0]|' ' >= 'a' && t[0]|' ' <= 'z') }

func isNumber(t string) bool {
	t = strings.TrimPrefix(t, "-")
	return t != "" && t[0] >= '0' && t[0] <= '9'
}

func isString(t string) bool { return strings.HasPrefix(t, `"`) }

// take moves past some tokens if they are the next ones.
func (s *scanner) take(tokens ...string) bool {
	ahead := *s
	for _, token := range tokens {
		if ahead.token != token {
			return false
		}
		ahead.next()
	}
	*s = ahead
	return true
}

func (s *scanner) expect(token string) {
	if !s.take(token) {
		s.fail("expected %q", token)
	}
}

// integer reads a number from low to high.
func (s *scanner) integer(what string, low, high int64) int64 {
	n, err := strconv.ParseInt(s.token, 0, 64)
	if big, bigErr := strconv.ParseUint(s.token, 0, 64); err != nil && bigErr == nil {
		n, err = int64(big), nil
	}
	if err != nil || n < low || n > high {
		s.fail("expected %s", what)
	}
	s.next()
	return n
}

// quoted reads a string.
func (s *scanner) quoted() string {
	var text []byte
	for rest := s.token[1 : len(s.token)-1]; rest != ""; {
		if rest[0] != '\\' {
			text, rest = append(text, rest[0]), rest[1:]
			continue
		}
		c, isWide, tail, err := strconv.UnquoteChar(rest, '"')
		if err != nil || isWide {
			s.fail(`the string has an unknown escape; write a byte as \x00 or \000`)
			break
		}
		text, rest = append(text, byte(c)), tail
	}
	s.next()
	return string(text)
}

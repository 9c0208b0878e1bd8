package calllist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// String returns the text of a list on one line. Equal lists have equal texts.
func (l List) String() string {
	texts := make([]string, len(l))
	for i, s := range l {
		texts[i] = s.String()
	}
	return strings.Join(texts, " ")
}

// String returns the text of a step, with its body.
func (s Step) String() string {
	switch {
	case s.Block == "":
		return s.head() + ";"
	case len(s.Body) == 0:
		return s.head() + " {}"
	}
	return s.head() + " { " + s.Body.String() + " }"
}

func (s Step) head() string {
	var text string
	if s.To.Name != "" {
		text = s.To.String() + " = "
	}
	args := make([]string, len(s.Args))
	for i, v := range s.Args {
		args[i] = v.String()
	}
	if s.Function == "" && s.Block != "" {
		return fmt.Sprintf("%s (%s)", s.Block, args[0])
	} else if s.Function == "" {
		return text + strings.Join(args, ", ")
	}
	if s.Cast != "" {
		text += "(" + string(s.Cast) + ")"
	}
	text += functionText(s.Function) + "(" + strings.Join(args, ", ") + ")"
	switch {
	case s.Block == "":
		return text
	case s.To.Name != "":
		text = "(" + text + ")"
	}
	return fmt.Sprintf("%s (%s %s %d)", s.Block, text, s.Test, s.Than)
}

// IsName reports whether a function's name can be written without quotes.
func IsName(name string) bool { return !isReserved(name) && namePattern.FindString(name) == name }

func functionText(symbol string) string {
	if !IsName(symbol) && !IsBuiltIn(symbol) {
		return Quote(symbol)
	}
	return symbol
}

func (p Place) String() string {
	switch {
	case !p.IsField:
		return p.Name
	case p.Size == 0:
		return fmt.Sprintf("%s@%d", p.Name, p.Offset)
	}
	return fmt.Sprintf("%s@%d:%d", p.Name, p.Offset, p.Size)
}

func (v Value) String() string {
	if v.Wide {
		v.Wide = false
		return "(int64)" + v.String()
	}
	word := words[v.Kind]
	switch v.Kind {
	case Number:
		return strconv.FormatInt(v.N, 10)
	case Float32:
		return realText(v.Real) + "f"
	case Float64:
		return realText(v.Real)
	case Literal:
		return Quote(v.Text)
	case Variable:
		if v.OrZero {
			return v.Place.String() + "?"
		}
		return v.Place.String()
	case Address:
		return "&" + v.Place.String()
	case Index:
		return fmt.Sprintf("%d %% %s", v.N, v.Place)
	case StdText:
		return word + "(" + Quote(v.Text) + ")"
	case Symbol:
		return word + "(" + functionText(v.Text) + ")"
	case New, Returns, Echo:
		if v.Place.Name != "" {
			return word + "(" + v.Place.String() + ")"
		}
		return fmt.Sprintf("%s(%d)", word, v.N)
	case Reader, Filler:
		return fmt.Sprintf("%s(%d, %d)", word, v.N, v.M)
	}
	return word
}

func realText(x float64) string {
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

// Quote writes any bytes as a string of C, in printable ASCII. It is also safe between a shell's single quotes, and in a comment.
func Quote(text string) string {
	quoted := []byte{'"'}
	for i, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c == '\n':
			quoted = append(quoted, `\n`...)
		case c < ' ' || c > '~' || c == '\'' || i > 0 && (c == '?' && text[i-1] == '?' || c == '/' && text[i-1] == '*'):
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// WithoutIdleTests returns a list that makes the same calls, with no empty if.
func (l List) WithoutIdleTests() List {
	l = slices.Clone(l)
	for i := range l {
		s := &l[i]
		if s.Body = s.Body.WithoutIdleTests(); s.Function != "" && s.Block == If && len(s.Body) == 0 {
			s.Block, s.Test, s.Than = "", "", 0
		}
	}
	return slices.DeleteFunc(l, func(s Step) bool { return s.Block == If && len(s.Body) == 0 })
}

// Lines returns the text of a list with a step on each line, which Parse takes too. Readable gives the name of a function's symbol.
func (l List) Lines(readable func(symbol string) string) (lines []string) {
	for _, s := range l {
		line := s.head() + ";"
		if s.Block != "" {
			line = s.head() + " {"
		}
		if name := readable(s.Function); name != s.Function {
			line += " // " + strings.Trim(Quote(name), `"`)
		}
		lines = append(lines, line)
		for _, inner := range s.Body.Lines(readable) {
			lines = append(lines, "    "+inner)
		}
		if s.Block != "" {
			lines = append(lines, "}")
		}
	}
	return lines
}

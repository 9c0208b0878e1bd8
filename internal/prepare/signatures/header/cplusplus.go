package header

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// CPlusPlus has what a header says of C++ functions, beyond their symbols. It is found from the order of
// the words, with no parser. So names have no namespace, and a function is told from its overloads by its number of parameters.
type CPlusPlus struct {
	// Members are by class, in order. Functions outside any are under "".
	Members map[string][]Member
	// Aliases are by "Class::name" or "name", and Enums have their values.
	Aliases map[string][]string
	Enums   map[string][]int64
	// Bases has each class that is defined, with its only public base or "".
	Bases map[string]string
	// Mentions has every word. IsWhole is unset if the preprocessor has failed, so that some may be missing.
	Mentions map[string]bool
	IsWhole  bool
}

// Member is a function.
type Member struct {
	Name                          string
	Result                        []string
	Params                        []Parameter
	IsStatic, IsVirtual, IsPublic bool
}

// Parameter has a Name if its declaration ends in a word, and the first word of its Default.
type Parameter struct{ Name, Default string }

func readCPlusPlus(text string, isWhole bool) CPlusPlus {
	c := CPlusPlus{
		Members: map[string][]Member{}, Aliases: map[string][]string{}, Enums: map[string][]int64{}, Bases: map[string]string{}, Mentions: map[string]bool{}, IsWhole: isWhole,
	}
	tokens := cPlusPlusToken.FindAllString(text, -1)
	for _, token := range tokens {
		c.Mentions[token] = true
	}
	c.scope(tokens, "", true)
	return c
}

var cPlusPlusToken = regexp.MustCompile(`[\w$]+|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|::|\S`)

var closers = map[string]string{"(": ")", "[": "]", "{": "}", "<": ">"}

// closing returns the index of the bracket that closes the one at start, or the last.
func closing(tokens []string, start int) int {
	opener, depth := tokens[start], 0
	for i := start; i < len(tokens); i++ {
		switch tokens[i] {
		case opener:
			depth++
		case closers[opener]:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens) - 1
}

// scope reads the inside of a namespace or class.
func (c *CPlusPlus) scope(tokens []string, class string, isPublic bool) {
	var head []string
	for i := 0; i < len(tokens); i++ {
		switch token := tokens[i]; {
		case token == ":" && len(head) > 0 && slices.Contains([]string{"public", "protected", "private"}, head[len(head)-1]):
			isPublic, head = head[len(head)-1] == "public", nil
		case token == "template" && i+1 < len(tokens) && tokens[i+1] == "<":
			head, i = append(head, token), closing(tokens, i+1)
		case slices.Contains([]string{"__attribute__", "alignas", "noexcept", "throw"}, token) && i+1 < len(tokens) && tokens[i+1] == "(":
			i = closing(tokens, i+1)
		case token == "[":
			i = closing(tokens, i)
		case token == "(":
			end := closing(tokens, i)
			head, i = append(head, tokens[i:end+1]...), end
		case token == "{":
			end := closing(tokens, i)
			c.block(head, tokens[i+1:max(end, i+1)], class, isPublic)
			head, i = nil, end
		case token == ";":
			c.declaration(head, class, isPublic)
			head = nil
		default:
			head = append(head, token)
		}
	}
}

// block reads what has a body.
func (c *CPlusPlus) block(head, body []string, class string, isPublic bool) {
	title, bases := head, []string(nil)
	if colon := slices.Index(head, ":"); colon >= 0 {
		title, bases = head[:colon], head[colon+1:]
	}
	name := lastWord(slices.DeleteFunc(slices.Clone(title), func(word string) bool { return word == "final" }))
	switch {
	case slices.Contains(head, "namespace"), slices.Equal(head, []string{"extern", `"C"`}):
		c.scope(body, "", true)
	case slices.Contains(title, "("):
		c.declaration(head, class, isPublic)
	case slices.Contains(title, "enum"):
		c.Enums[name] = enumerators(body)
	case slices.Contains(title, "class"), slices.Contains(title, "struct"):
		if c.Bases[name] = ""; len(split(bases)) == 1 && (bases[0] == "public" || slices.Contains(title, "struct")) && !slices.Contains(bases, "virtual") {
			c.Bases[name] = lastWord(bases)
		}
		c.scope(body, name, !slices.Contains(title, "class"))
	}
}

// enumerators leaves out those whose values are expressions, and all that count on from one.
func enumerators(body []string) (values []int64) {
	next, isKnown := int64(0), true
	for _, one := range split(body) {
		if len(one) > 2 {
			var err error
			next, err = strconv.ParseInt(strings.Join(one[2:], ""), 0, 64)
			isKnown = err == nil
		}
		if isKnown && len(one) > 0 {
			values, next = append(values, next), next+1
		}
	}
	return values
}

func (c *CPlusPlus) declaration(head []string, class string, isPublic bool) {
	open := slices.Index(head, "(")
	switch {
	case len(head) > 3 && head[0] == "using" && head[2] == "=":
		c.alias(class, head[1], head[3:])
	case len(head) > 2 && head[0] == "typedef" && open < 0:
		c.alias(class, head[len(head)-1], head[1:len(head)-1])
	case open > 0 && isIdentifier(head[open-1]) && !slices.ContainsFunc(head[:open], func(word string) bool { return word == "typedef" || word == "operator" || word == "template" }):
		m := Member{Name: head[open-1], Result: head[:open-1], IsPublic: isPublic, IsStatic: slices.Contains(head, "static"), IsVirtual: slices.Contains(head, "virtual")}
		if last := len(m.Result) - 1; last >= 0 && m.Result[last] == "~" {
			m.Name = "~" + m.Name
		} else if last >= 0 && m.Result[last] == "::" { // it defines one that is declared elsewhere
			return
		}
		for _, words := range split(head[open+1 : max(closing(head, open), open+1)]) {
			var p Parameter
			if at := slices.Index(words, "="); at >= 0 && at+1 < len(words) {
				words, p.Default = words[:at], words[at+1]
			}
			if len(words) > 1 && isIdentifier(words[len(words)-1]) {
				p.Name = words[len(words)-1]
			}
			if !slices.Equal(words, []string{"void"}) {
				m.Params = append(m.Params, p)
			}
		}
		if slices.Contains(m.Result, "friend") {
			class, m.IsPublic = "", true
		}
		c.Members[class] = append(c.Members[class], m)
	}
}

func (c *CPlusPlus) alias(class, name string, words []string) {
	c.Aliases[strings.TrimPrefix(class+"::"+name, "::")] = words
}

// split cuts at the commas that are in no brackets.
func split(tokens []string) (parts [][]string) {
	for start, i := 0, 0; i < len(tokens); i++ {
		if closers[tokens[i]] != "" && slices.Contains(tokens[i:], closers[tokens[i]]) {
			i = closing(tokens, i)
		}
		if tokens[i] == "," {
			parts, start = append(parts, tokens[start:i]), i+1
		} else if i == len(tokens)-1 {
			parts = append(parts, tokens[start:])
		}
	}
	return parts
}

// lastWord returns the last name before any arguments of a template.
func lastWord(tokens []string) (word string) {
	for _, token := range tokens {
		if token == "<" {
			break
		} else if isIdentifier(token) {
			word = token
		}
	}
	return word
}

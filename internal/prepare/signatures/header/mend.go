package header

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"modernc.org/cc/v4"
)

// declaration is the tokens of one.
type declaration []string

var tokenPattern = regexp.MustCompile(`[\w$]+|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\.\.\.|[-+<>=!&|:]+|\S`)

// cut splits preprocessed text into declarations. It leaves out the functions that are defined there.
func cut(text string) (all []declaration) {
	var d declaration
	depth, isBody := 0, false
	for _, token := range tokenPattern.FindAllString(text, -1) {
		switch d = append(d, token); {
		case slices.Equal(d, declaration{"extern", `"C"`}), depth == 0 && len(d) == 1 && strings.Contains("{};", token):
			d = nil
		case token == "{":
			if depth++; depth == 1 {
				isBody = d[len(d)-2] == ")" && !slices.Contains(d, "typedef") && d[0] != "struct" && d[0] != "enum" || d[0] == "namespace"
			}
		case token == "}":
			if depth = max(depth-1, 0); depth == 0 && isBody {
				if d[0] == "namespace" {
					all = append(all, d)
				}
				d, isBody = nil, false
			}
		case token == ";" && d[0] == packMark:
			all, d = append(all, append(declaration{"#pragma pack"}, d[1:len(d)-1]...)), nil
		case token == ";" && depth == 0:
			all, d = append(all, d), nil
		}
	}
	if len(d) > 0 {
		all = append(all, d)
	}
	return all
}

const (
	// maxTries bounds the time that a hopeless header takes. Each try mends one name everywhere, or leaves out a declaration.
	maxTries = 100
	fileName = "declarations"
)

var errorPlace = regexp.MustCompile(`(?m)` + fileName + `:(\d+):\d+: (.*)`)

// parse returns nil if too much is wrong.
func (h *Header) parse(config *cc.Config, all []declaration, advice string) *cc.AST {
	for i, d := range all {
		if slices.Contains([]string{"namespace", "class", "template", "using"}, d[0]) {
			all[i] = nil
		}
	}
	for range maxTries {
		var text strings.Builder
		for _, d := range all {
			text.WriteString(strings.Join(d, " ") + "\n")
		}
		tree, err := cc.Translate(config, []cc.Source{{Name: fileName, Value: text.String()}})
		if err == nil {
			return tree
		}
		m := errorPlace.FindStringSubmatch(err.Error())
		if m == nil {
			h.note(nil, err.Error(), advice)
			return nil
		}
		line, _ := strconv.Atoi(m[1])
		for line = min(line, len(all)) - 1; line > 0 && len(all[line]) == 0; {
			line--
		}
		mended, unknown := mend(all, line)
		if mended != nil {
			all = mended
			continue
		}
		if unknown != "" {
			m[2] = unknown + " is not defined"
		}
		h.note(all[line], m[2], advice)
		all[line] = nil
	}
	return nil
}

// note records that a declaration is left out.
func (h *Header) note(d declaration, cause, advice string) {
	for _, token := range d {
		h.Unread[token] = true
	}
	if h.Problem == nil {
		h.Problem = fmt.Errorf("cannot parse %.100q: %s%s", strings.Join(d, " "), tidy(cause), advice)
	}
}

var keywords = strings.Fields("void char short int long float double signed unsigned _Bool struct union enum const volatile extern static inline typedef " +
	"register restrict __restrict __restrict__ __inline __inline__ __const __attribute__ __attribute __asm__ __asm asm sizeof _Noreturn")

const typeKeywords = 12 // of those, the first that start a type

var macroPattern = regexp.MustCompile(`^[A-Z_][A-Z\d_]{2,}$`)

func isIdentifier(token string) bool {
	return (token[0] == '_' || token[0]|' ' >= 'a' && token[0]|' ' <= 'z') && !slices.Contains(keywords, token)
}

// mend deals with the first name in a declaration that nothing before it has, and that is not the one being declared.
// If it cannot, it returns that name.
func mend(all []declaration, at int) (mended []declaration, unknown string) {
	d := all[at]
	isKnown := func(name string) bool {
		return slices.Contains(keywords[:typeKeywords], name) || name != "" && isIdentifier(name) && slices.ContainsFunc(all[:at], func(before declaration) bool {
			return slices.Contains(before, "typedef") && slices.Contains(before, name)
		})
	}
	for i, name := range d[:len(d)-1] {
		before, next := "", d[i+1]
		if i > 0 {
			before = d[i-1]
		}
		if !isIdentifier(name) || isKnown(name) || before == "struct" || before == "union" || before == "enum" {
			continue
		}
		afterType := before == "*" || isKnown(before)
		switch {
		case next == "*" && !afterType:
			return slices.Insert(all, at, declaration{"typedef", "struct", name, name, ";"}), ""
		case isKnown(next) && !afterType, slices.Contains(keywords, next) && i == 0,
			macroPattern.MatchString(name) && (before == ")" || afterType && isIdentifier(next) || before == "(" && next == "*" || i == 0 && next == "("):
			for j := range all {
				all[j] = without(all[j], name, i == 0 && next == "(")
			}
			return all, ""
		case !afterType && (isIdentifier(next) || next == "const"):
			return nil, name
		}
	}
	return nil, ""
}

// without takes out a macro, with its arguments unless it wraps a type.
func without(d declaration, macro string, keepsArguments bool) (rest declaration) {
	depth := 0
	for i, token := range d {
		switch {
		case token == macro:
		case token == "(" && (depth > 0 || i > 0 && d[i-1] == macro):
			if depth++; depth > 1 && keepsArguments {
				rest = append(rest, token)
			}
		case token == ")" && depth > 0:
			if depth--; depth > 0 && keepsArguments {
				rest = append(rest, token)
			}
		case depth == 0 || keepsArguments:
			rest = append(rest, token)
		}
	}
	return rest
}

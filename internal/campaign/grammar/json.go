package grammar

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// reference matches the name of a rule, as in "<expr>".
var reference = regexp.MustCompile(`<[^<>\s]+>`)

// readJSON reads an object whose keys are rules. An alternative is a list of
// strings, each a rule or text, or else one string with the rules inside it.
func (g *Grammar) readJSON(text string) error {
	text = markBytes(text)
	var rules map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &rules); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+strings.Count(text[:syntax.Offset], "\n"), err)
		}
		return err
	}
	names, err := keysInOrder(text)
	if err != nil {
		return err
	}
	var all []symbol
	for _, name := range names {
		all = append(all, g.named(name))
	}
	for _, name := range names {
		if err := g.defineJSON(name, rules[name]); err != nil {
			return fmt.Errorf("the rule %s: %w", name, err)
		}
	}
	if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, "<start>") }); at >= 0 {
		g.start = all[at]
	} else {
		g.start = g.widest(slices.Concat(all[:1], g.unused(all), all))
	}
	return nil
}

// The Grammar Mutator takes \u0080 to \u00ff for single bytes, since JSON has no other way to write those.
// While the text is decoded, such a byte is the character that is so far above it, in a private plane.
const byteMark = 0x10fe00

var escapes = regexp.MustCompile(`\\(?:u00[89a-fA-F][[:xdigit:]]|\\)`)

// markBytes also marks the bytes of a file that is not in UTF-8, which stay as they are.
func markBytes(text string) string {
	var marked strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(r)) {
			r = byteMark + rune(text[i])
		}
		marked.WriteRune(r)
	}
	return escapes.ReplaceAllStringFunc(marked.String(), func(escape string) string {
		if b, err := strconv.ParseUint(escape[2:], 16, 8); err == nil {
			return string(byteMark + rune(b))
		}
		return escape
	})
}

func unmarkBytes(text string) string {
	var plain []byte
	for _, r := range text {
		if r&^0x7f == byteMark+0x80 {
			plain = append(plain, byte(r))
		} else {
			plain = utf8.AppendRune(plain, r)
		}
	}
	return string(plain)
}

// keysInOrder lists the keys of a valid object.
func keysInOrder(text string) (keys []string, _ error) {
	decoder, seen := json.NewDecoder(strings.NewReader(text)), map[string]bool{}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		token, _ := decoder.Token() // an error shows again at the value
		key, _ := token.(string)
		if seen[key] {
			return nil, fmt.Errorf("the rule %s is defined twice", key)
		}
		keys, seen[key], err = append(keys, key), true, decoder.Decode(new(json.RawMessage))
	}
	if err == nil && keys == nil {
		err = errors.New(`it has no rules; write them as {"<start>": [["text", "<rule>"]], ...}`)
	}
	return keys, err
}

func (g *Grammar) defineJSON(name string, value json.RawMessage) error {
	errForm := errors.New(`it must be a list of alternatives, as in [["text", "<rule>"], ["other"]] or ["text<rule>", "other"]`)
	var alternatives []json.RawMessage
	if !strings.HasPrefix(name, "<") || !strings.HasSuffix(name, ">") {
		return errors.New("its name must be in angle brackets, as in <start>")
	}
	if json.Unmarshal(value, &alternatives) != nil || len(alternatives) == 0 {
		return errForm
	}
	for _, raw := range alternatives {
		var parts []string
		var whole string
		if raw[0] == '"' && json.Unmarshal(raw, &whole) == nil {
			parts = splitReferences(whole)
		} else if json.Unmarshal(raw, &parts) != nil {
			return errForm
		}
		var symbols []symbol
		for _, part := range parts {
			r, defined := g.byName[part]
			switch {
			case defined:
				symbols = append(symbols, r)
			case part != "" && reference.FindString(part) == part && strings.ContainsFunc(part, func(r rune) bool { return isLetter(byte(r)) }):
				return fmt.Errorf(`it uses %s, which is not defined; if that is text, write it in a list, as ["<", %q]`, part, part[1:])
			default:
				symbols = append(symbols, g.literal(unmarkBytes(part), false)...)
			}
		}
		g.addAlternative(g.byName[name], symbols...)
	}
	return nil
}

func splitReferences(text string) (parts []string) {
	done := 0
	for _, at := range reference.FindAllStringIndex(text, -1) {
		parts, done = append(parts, text[done:at[0]], text[at[0]:at[1]]), at[1]
	}
	return append(parts, text[done:])
}

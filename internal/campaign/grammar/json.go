package grammar

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// reference matches the name of a rule, as in "<expr>".
var reference = regexp.MustCompile(`<[^<>\s]+>`)

// readJSON reads an object whose keys are rules. An alternative is a list of
// strings, each a rule or text, or else one string with the rules inside it.
func (g *Grammar) readJSON(text string) error {
	if !utf8.ValidString(text) { // each of its bytes then stands for itself
		text, _ = charmap.ISO8859_1.NewDecoder().String(text) // which decodes anything
	}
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

// bytesOf follows the Grammar Mutator, in which the characters up to U+00FF are one byte each,
// since JSON has no other way to write those. It warns once of one that looks like text.
func (g *Grammar) bytesOf(text string) string {
	var plain []byte
	for i, r := range text {
		if r > unicode.MaxLatin1 {
			plain = utf8.AppendRune(plain, r)
			continue
		}
		plain = append(plain, byte(r))
		if r <= unicode.MaxASCII || g.Warnings != nil || !unicode.IsLetter(r) {
			continue
		}
		if utf := string(r); i > 0 && isLetter(text[i-1]) || i+len(utf) < len(text) && isLetter(text[i+len(utf)]) {
			g.Warnings = []string{fmt.Sprintf(`%c in %.40q is the one byte %#x, as in AFL++'s Grammar Mutator; for UTF-8, write \u%04x\u%04x`, r, text, r, utf[0], utf[1])}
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
				symbols = append(symbols, g.literal(g.bytesOf(part), false)...)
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

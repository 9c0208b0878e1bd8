// Package grammar makes and mutates inputs by a user's context-free grammar.
//
// Every format is read into the same plain rules over bytes. Inputs are parsed
// with those, so seeds and other stages' finds are mutated by their structure too.
package grammar

// symbol is a rule's index, or the complement of a class's.
type symbol int32

func (s symbol) isRule() bool { return s >= 0 }

// byteSet is a set of bytes.
type byteSet [4]uint64

func (s *byteSet) add(b byte)      { s[b>>6] |= 1 << (b & 63) }
func (s *byteSet) has(b byte) bool { return s[b>>6]>>(b&63)&1 != 0 }

func (s *byteSet) merge(other byteSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

// class is a terminal: one byte of a set.
type class struct {
	set byteSet
	// usual holds the members that are generated, with letters and digits first.
	usual []byte
}

type alternative struct {
	symbols []symbol
	rule    symbol
	// mode is set if this is a whole token, to the mode in which the lexer meets it.
	mode *mode
	// skippedIn is set if this is text that the lexer skips, to its mode there.
	skippedIn *mode
	summary
}

type rule struct {
	name         string
	alternatives []*alternative
	// inToken is set for a rule that spells a part of a token. Mutation does not go below tokens.
	inToken bool
	// isGap is set for what a lexer skips between tokens, and fixed for a token that a parser's rule spells out.
	isGap, fixed bool
	// again is the alternative by which a rule for * or + repeats.
	again *alternative
	leads []lead // nil unless it has many alternatives
	summary
}

// Grammar is a set of rules. Once loaded it does not change, so any goroutine may use it.
type Grammar struct {
	// Warnings name mistakes that do not keep it from being used.
	Warnings []string

	rules   []*rule
	classes []class
	start   symbol
	// leading is what may be skipped before the first token.
	leading []symbol

	byName  map[string]symbol
	classOf map[byteSet]symbol
}

func newGrammar() *Grammar {
	return &Grammar{byName: map[string]symbol{}, classOf: map[byteSet]symbol{}}
}

// named returns the rule of that name, which has no alternatives until it is defined.
func (g *Grammar) named(name string) symbol {
	if _, known := g.byName[name]; !known {
		g.byName[name] = g.newRule(name, false)
	}
	return g.byName[name]
}

func (g *Grammar) newRule(name string, inToken bool, alternatives ...[]symbol) symbol {
	g.rules = append(g.rules, &rule{name: name, inToken: inToken})
	r := symbol(len(g.rules) - 1)
	for _, symbols := range alternatives {
		g.addAlternative(r, symbols...)
	}
	return r
}

func (g *Grammar) addAlternative(r symbol, symbols ...symbol) *alternative {
	a := &alternative{symbols: symbols, rule: r}
	g.rules[r].alternatives = append(g.rules[r].alternatives, a)
	return a
}

// class returns the terminal for a set that is not empty.
func (g *Grammar) class(set byteSet) symbol {
	if s, known := g.classOf[set]; known {
		return s
	}
	const preferred = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_ !\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~\n\t"
	c := class{set: set}
	for _, b := range []byte(preferred) {
		if set.has(b) {
			c.usual = append(c.usual, b)
		}
	}
	for b, printable := 0, len(c.usual) > 0; b < 256 && !printable; b++ {
		if set.has(byte(b)) {
			c.usual = append(c.usual, byte(b))
		}
	}
	g.classes = append(g.classes, c)
	g.classOf[set] = ^symbol(len(g.classes) - 1)
	return g.classOf[set]
}

// literal returns the terminals that spell text.
func (g *Grammar) literal(text string, anyCase bool) (symbols []symbol) {
	for _, b := range []byte(text) {
		var set byteSet
		set.add(b)
		if anyCase && isLetter(b) {
			set.add(b ^ 0x20)
		}
		symbols = append(symbols, g.class(set))
	}
	return symbols
}

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }
func isWord(b byte) bool   { return isLetter(b) || b-'0' < 10 || b == '_' || b >= 0x80 }

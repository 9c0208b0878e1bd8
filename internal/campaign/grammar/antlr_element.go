package grammar

import "unicode"

// maxNesting is far above the depth of any published grammar's parentheses.
const maxNesting = 200

// readElement reads one element of an ANTLR rule, less its suffix.
func (a *antlr) readElement() []symbol {
	if a.depth++; a.depth > maxNesting {
		a.fail("parentheses are nested over %d deep", maxNesting)
	}
	defer func() { a.depth-- }()
	switch {
	case a.take("("):
		return a.readBlock()
	case a.is(0):
		return a.readReference()
	case !a.inLexer:
		return []symbol{a.readToken()}
	case a.take("~"):
		return a.terminal(a.folded(a.readRunes()).inverse())
	case a.take("."):
		return a.terminal(runes{}.inverse())
	case a.is('\'') && len(unquote(a.token)) != 1:
		return a.literal(string(unquote(a.next())), a.anyCase)
	case a.is('\''), a.is('['):
		return a.terminal(a.folded(a.readRunes()))
	}
	a.unexpected(`a rule, a literal or ";"`)
	return nil
}

func (a *antlr) readBlock() []symbol {
	if a.take("options") {
		a.next()
	}
	a.take(":")
	r := a.newRule(a.rule, a.inLexer)
	for more := true; more; more = a.take("|") {
		a.addAlternative(r, a.readSequence()...)
	}
	a.expect(")")
	return []symbol{r}
}

func (a *antlr) readReference() []symbol {
	name := a.next()
	switch {
	case a.take("=", "+="): // the name was a label
		return a.readElement()
	case name == "EOF":
		a.atEOF[a.rule] = true
		return nil
	case !a.inLexer && a.is('['): // arguments
		a.next()
	}
	if a.usedAt[name] == "" && name != a.rule {
		a.usedAt[name] = a.rule
	}
	if isTokenName(name) && !a.inLexer {
		return []symbol{a.tokenRule(name)}
	}
	return []symbol{a.named(name)}
}

// readToken reads a literal, or a choice of tokens by "." or "~", in a parser's rule.
func (a *antlr) readToken() symbol {
	switch {
	case a.take("."):
		return a.anyTokenBut(nil)
	case a.take("~"):
		several := a.take("(")
		keys := []string{a.readTokenKey()}
		for several && a.take("|") {
			keys = append(keys, a.readTokenKey())
		}
		if several {
			a.expect(")")
		}
		return a.anyTokenBut(keys)
	case !a.is('\''):
		a.unexpected(`a rule, a literal or ";"`)
		return 0
	}
	return a.tokenRule(a.readTokenKey())
}

func (a *antlr) readTokenKey() string {
	defer a.skipOptions()
	if a.is('\'') {
		return literalKey(a.next())
	}
	return a.name()
}

// literalKey is the same for all spellings of a literal, and is no name.
func literalKey(quoted string) string { return "'" + string(unquote(quoted)) }

// skipOptions passes over something like <assoc=right>.
func (a *antlr) skipOptions() {
	for open := a.take("<"); open && a.token != ""; {
		open = a.next() != ">"
	}
}

// readRunes reads a character, a range, a set, or a choice of those. A token's name adds nothing.
func (a *antlr) readRunes() (set runes) {
	if !a.take("(") {
		return a.readRange()
	}
	for more := true; more; more = a.take("|") {
		set.merge(a.readRange())
	}
	a.expect(")")
	return set
}

func (a *antlr) readRange() (set runes) {
	switch {
	case a.is('['):
		return readSet(a.next())
	case a.is('\''):
		ends := unquote(a.next())
		if a.take("..") && a.is('\'') {
			ends = append(ends, unquote(a.next())...)
		}
		if len(ends) > 0 {
			set.addRange(ends[0], ends[len(ends)-1])
		}
	default:
		a.name()
	}
	return set
}

// folded adds the other case of each letter, if case is not to matter.
func (a *antlr) folded(set runes) runes {
	for b := byte('A'); b <= 'Z' && a.anyCase; b++ {
		if set.ascii.has(b) || set.ascii.has(b|0x20) {
			set.ascii.add(b)
			set.ascii.add(b | 0x20)
		}
	}
	return set
}

// terminal matches a character of the set. A set with some ASCII takes any byte
// of another character too, which is right wherever it is repeated.
func (a *antlr) terminal(set runes) []symbol {
	if set.ascii == (byteSet{}) {
		return a.literal(string(max(set.other, unicode.MaxASCII+1)), false)
	}
	if set.other != 0 {
		set.ascii[2], set.ascii[3] = ^uint64(0), ^uint64(0)
	}
	return []symbol{a.class(set.ascii)}
}

package grammar

import (
	"cmp"
	"slices"
)

const defaultMode = "DEFAULT_MODE"

// lexerAlternative is one alternative of a lexer's rule, with its commands.
type lexerAlternative struct {
	*alternative
	token    string // that the parser sees; empty if it is skipped, or left for more
	more     bool
	guarded  bool   // by a predicate
	in, next string // the modes before and after; next is empty if only running the lexer would tell
}

// modeRules is a lexer's mode, as rules.
type modeRules struct {
	mode
	// gap is any amount of what the mode skips, and skipped one piece of it.
	gap, skipped symbol
	skips        bool
	// opening is the text that alternatives with "more" may have gathered in getting here, from the mode opener.
	opening symbol
	opener  *modeRules
}

// tokenRule returns the rule by which the parser takes a token, which is known by its name or as a literal in quotes.
func (a *antlr) tokenRule(key string) symbol {
	if _, known := a.tokens[key]; !known {
		a.tokens[key], a.tokenKeys = a.newRule(key, false), append(a.tokenKeys, key)
	}
	return a.tokens[key]
}

// anyTokenBut returns the rule for "." or "~" in a parser.
func (a *antlr) anyTokenBut(keys []string) symbol {
	r := a.newRule(a.rule+"~", false)
	a.wildcards = append(a.wildcards, wildcard{r, keys})
	return r
}

type wildcard struct {
	rule symbol
	but  []string
}

func (a *antlr) modeNamed(name string) *modeRules {
	if a.modes[name] == nil {
		m := &modeRules{gap: a.newRule("gap", true, nil), skipped: a.newRule("skipped", true), opening: a.newRule("opening", true)}
		a.rules[m.gap].isGap = true
		a.addAlternative(m.gap, m.gap, m.skipped)
		a.modes[name] = m
	}
	return a.modes[name]
}

// defineTokens gives the parser's tokens their text, once the whole lexer has been read.
func (a *antlr) defineTokens() {
	a.addImplicitTokens()
	// A predicate is taken to be false where another token will do, as Python's for a space at the start is.
	guarded := slices.DeleteFunc(slices.Clone(a.lexed), func(x lexerAlternative) bool { return !x.guarded })
	a.lexed = append(slices.DeleteFunc(a.lexed, func(x lexerAlternative) bool { return x.guarded }), guarded...)
	a.defineModes()
	for _, x := range a.lexed {
		if x.token != "" {
			m := a.modes[x.in]
			token := a.addAlternative(a.tokenRule(x.token), a.withGap(a.withOpening(x), x.next)...)
			token.mode = &cmp.Or(m.opener, m).mode
		}
	}
	for _, key := range a.tokenKeys {
		r := a.tokens[key]
		if name, ok := a.spelledAs[key]; ok {
			for _, x := range a.rules[a.tokenRule(name)].alternatives {
				a.addAlternative(r, x.symbols...).mode = x.mode
			}
		}
		if a.rules[r].fixed = key[0] == '\''; len(a.rules[r].alternatives) == 0 && (a.declared[key] || a.defined[key]) { // only a lexer's code makes it
			a.addAlternative(r)
		}
	}
	a.defineWildcards()
}

// addImplicitTokens adds the parser's literals that no lexer's rule spells. They go before all others.
func (a *antlr) addImplicitTokens() {
	var implicit []lexerAlternative
	for _, key := range a.tokenKeys {
		if _, spelled := a.spelledAs[key]; key[0] == '\'' && !spelled {
			x := &alternative{symbols: a.literal(key[1:], a.mainAnyCase)}
			implicit = append(implicit, lexerAlternative{alternative: x, token: key, in: defaultMode, next: defaultMode})
		}
	}
	a.lexed = append(implicit, a.lexed...)
}

func (a *antlr) defineModes() {
	entered := map[string]bool{defaultMode: true} // between two tokens
	for _, x := range a.lexed {
		m, skipped := a.modeNamed(x.in), x.token == "" && !x.more
		m.lexemes = append(m.lexemes, lexeme{x.alternative, skipped, skipped && (x.next == x.in || x.next == "")})
		m.skips = m.skips || skipped
		if x.more && x.next != "" {
			next := a.modeNamed(x.next)
			a.addAlternative(next.opening, append([]symbol{m.opening}, x.symbols...)...)
			if next != m && x.next != defaultMode && next.opener == nil {
				next.opener = cmp.Or(m.opener, m)
			}
		} else if x.next != x.in {
			entered[x.next] = true
		}
	}
	anyMode := a.modeNamed("")
	for _, x := range a.lexed {
		m := a.modes[x.in]
		if entered[x.in] {
			m.opener = nil
		}
		if x.token != "" || x.more {
			continue
		}
		symbols := a.withOpening(x)
		if x.next != x.in && x.next != "" {
			symbols = a.withGap(symbols, x.next)
		}
		for _, in := range []*modeRules{cmp.Or(m.opener, m), anyMode} {
			a.addAlternative(in.skipped, symbols...).skippedIn = &m.mode
			in.skips = true
		}
	}
	for _, m := range a.modes {
		if m.opener == nil {
			a.addAlternative(m.opening)
		}
	}
}

func (a *antlr) withOpening(x lexerAlternative) []symbol {
	if opening := a.modes[x.in].opening; len(a.rules[opening].alternatives) > 0 && a.rules[opening].alternatives[0].symbols != nil {
		return append([]symbol{opening}, x.symbols...)
	}
	return x.symbols
}

// withGap lets what a mode skips follow symbols.
func (a *antlr) withGap(symbols []symbol, mode string) []symbol {
	if m := a.modeNamed(mode); m.skips {
		return append(slices.Clip(symbols), m.gap)
	}
	return symbols
}

func (a *antlr) defineWildcards() {
	for _, w := range a.wildcards {
		passed := map[string]bool{"": true}
		for _, key := range w.but {
			passed[cmp.Or(a.spelledAs[key], key)] = true
		}
		for _, x := range a.lexed {
			if !passed[x.token] {
				a.addAlternative(w.rule, a.tokenRule(x.token))
				passed[x.token] = true
			}
		}
	}
}

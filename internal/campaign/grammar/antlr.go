package grammar

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// antlr reads the files of one ANTLR 4 grammar. Actions, predicates and lexer
// modes mean nothing here, so what it generates can be more than the grammar takes.
type antlr struct {
	*Grammar
	*scanner
	dir     string
	read    map[string]bool // the grammars, by name
	wanted  []string        // those that it names
	anyCase bool

	// Of the rule being read:
	rule    string
	inLexer bool
	depth   int

	defined map[string]bool
	usedAt  map[string]string // for each name, the first rule that refers to it
	// declared holds the tokens that only a lexer's code makes, such as Python's INDENT.
	declared []string
	parsers  []string        // the parser's rules, in order
	atEOF    map[string]bool // those that end the input
	// anyToken and skipped have an alternative for each token that the parser sees, and does not.
	anyToken, skipped symbol
}

var (
	vocabulary      = regexp.MustCompile(`tokenVocab\s*=\s*'?(\w+)`)
	caseInsensitive = regexp.MustCompile(`caseInsensitive\s*=\s*true`)
	word            = regexp.MustCompile(`\w+`)
)

// readANTLR reads a grammar, and from its folder those that it imports or takes its tokens from.
func (g *Grammar) readANTLR(path, text string) error {
	a := &antlr{
		Grammar: g, dir: filepath.Dir(path), read: map[string]bool{}, defined: map[string]bool{"EOF": true},
		usedAt: map[string]string{}, atEOF: map[string]bool{}, anyToken: g.newRule("any token", false), skipped: g.newRule("skipped", true),
	}
	g.gap = g.newRule("gap", true, nil)
	g.addAlternative(g.gap, g.gap, a.skipped)
	err := a.readFile("", text)
	for ; err == nil && len(a.wanted) > 0; a.wanted = a.wanted[1:] {
		if name := a.wanted[0]; !a.read[name] {
			a.read[name] = true
			if text, err = readText(filepath.Join(a.dir, name+".g4")); err != nil {
				return fmt.Errorf("it needs the grammar %s: %w", name, err)
			}
			err = a.readFile(name+".g4: ", text)
		}
	}
	return cmp.Or(err, a.finish())
}

func (a *antlr) readFile(label, text string) error {
	a.scanner = &scanner{file: label, text: text}
	a.next()
	a.take("lexer", "parser")
	if !a.take("grammar") {
		return errors.New(label + `it is neither an ANTLR 4 grammar, which starts with "grammar NAME;", nor JSON, which starts with {`)
	}
	a.read[a.name()] = true
	for a.expect(";"); a.token != ""; {
		switch {
		case a.take("@"): // code for the generated parser
			for a.token != "" && !a.is('{') {
				a.next()
			}
			a.next()
		default:
			a.readDeclaration(a.name())
		}
	}
	return a.err
}

func (a *antlr) readDeclaration(name string) {
	switch {
	case name == "options" && a.is('{'):
		options := a.next()
		a.anyCase = a.anyCase || caseInsensitive.MatchString(options)
		if m := vocabulary.FindStringSubmatch(options); m != nil {
			a.wanted = append(a.wanted, m[1])
		}
	case name == "tokens" && a.is('{'):
		a.declared = append(a.declared, word.FindAllString(a.next(), -1)...)
	case name == "channels" && a.is('{'):
		a.next()
	case name == "import" && a.is(0):
		for more := true; more; more = a.take(",") {
			a.wanted = append(a.wanted, a.name())
		}
		a.expect(";")
	case name == "mode" && a.is(0):
		a.next()
		a.expect(";")
	case name == "catch" || name == "finally":
		for a.is('[') || a.is('{') {
			a.next()
		}
	case name == "fragment":
		a.readRule(a.name(), true)
	default:
		a.readRule(name, false)
	}
}

func isTokenName(name string) bool { return name != "" && unicode.IsUpper([]rune(name)[0]) }

func (a *antlr) readRule(name string, fragment bool) {
	// Arguments, results, options and actions may come before the colon.
	for a.is('[') || a.is('{') || slices.Contains([]string{"returns", "locals", "options", "@", "init", "after"}, a.token) {
		a.next()
	}
	a.expect(":")
	r := a.named(name)
	if a.defined[name] && a.file == "" {
		a.fail("the rule %s is defined twice", name)
	} else if a.defined[name] { // an importing grammar's rule wins
		r = a.newRule(name, true)
	}
	a.rule, a.inLexer, a.defined[name] = name, isTokenName(name), true
	a.rules[r].inToken = fragment
	if !a.inLexer {
		a.parsers = append(a.parsers, name)
	}
	seen := false
	for more := true; more; more = a.take("|") {
		symbols := a.readSequence()
		a.addAlternative(r, symbols...)
		seen = !a.readCommands(symbols) || seen
		if a.take("#") {
			a.name()
		}
	}
	if a.inLexer && !fragment && seen {
		a.addAlternative(a.anyToken, r)
	}
	a.expect(";")
}

// readCommands reads what follows "->" in a lexer's alternative, and reports whether the parser never sees its text.
func (a *antlr) readCommands(symbols []symbol) (skipped bool) {
	for more := a.take("->"); more; more = a.take(",") {
		command, argument := a.name(), ""
		if a.take("(") {
			argument = a.next()
			a.expect(")")
		}
		switch {
		case command == "skip", command == "channel" && argument != "DEFAULT_TOKEN_CHANNEL":
			a.addAlternative(a.skipped, symbols...)
			skipped = true
		case command == "type":
			a.addAlternative(a.named(argument), symbols...)
			a.declared = append(a.declared, argument)
		}
	}
	return skipped
}

// finish checks the references, and picks the start: a rule that nothing uses and that ends the input, or the first.
func (a *antlr) finish() error {
	for _, name := range slices.Sorted(maps.Keys(a.usedAt)) {
		switch r := a.byName[name]; {
		case a.defined[name], len(a.rules[r].alternatives) > 0:
		case slices.Contains(a.declared, name):
			a.addAlternative(r)
		default:
			return fmt.Errorf("the rule %s uses %s, which is not defined", a.usedAt[name], name)
		}
	}
	if len(a.parsers) == 0 {
		return errors.New("it has only a lexer's rules; name the parser's grammar, which finds this one beside it")
	}
	start := slices.IndexFunc(a.parsers, func(name string) bool { return a.atEOF[name] && a.usedAt[name] == "" })
	a.start = a.byName[a.parsers[max(start, 0)]]
	if len(a.rules[a.skipped].alternatives) == 0 {
		a.rules[a.gap].alternatives, a.gap = a.rules[a.gap].alternatives[:1], noGap
	}
	return nil
}

// skipOptions passes over something like <assoc=right>.
func (a *antlr) skipOptions() {
	for open := a.take("<"); open && a.token != ""; {
		open = a.next() != ">"
	}
}

func (a *antlr) readSequence() (symbols []symbol) {
	for a.skipOptions(); a.token != "" && !strings.Contains("| ) ; # ->", a.token); a.skipOptions() {
		if a.is('{') { // an action or a predicate
			a.next()
			a.take("?")
			continue
		}
		element := a.readElement()
		a.skipOptions()
		symbols = append(symbols, a.readSuffix(element)...)
	}
	return symbols
}

func (a *antlr) readSuffix(element []symbol) []symbol {
	suffix := a.token
	if !a.take("?", "*", "+") {
		return element
	}
	a.take("?") // not greedy
	r := a.newRule(a.rule+suffix, a.inLexer)
	if suffix != "*" {
		a.addAlternative(r, element...)
	}
	if suffix != "+" {
		a.addAlternative(r)
	}
	if suffix != "?" { // Earley's parser takes left recursion in linear time
		a.addAlternative(r, append([]symbol{r}, element...)...)
	}
	return []symbol{r}
}

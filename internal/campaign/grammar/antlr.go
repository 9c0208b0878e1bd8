package grammar

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// antlr reads the files of one ANTLR 4 grammar. Actions and predicates mean nothing
// here, so what it generates can be more than the grammar takes.
type antlr struct {
	*Grammar
	*scanner
	dir    string
	read   map[string]bool // the grammars, by name
	wanted []string        // those that it names
	// mainAnyCase is the option caseInsensitive of the first file, and fileAnyCase that of the present one.
	mainAnyCase, fileAnyCase bool
	inMode                   string

	// Of the rule being read:
	rule                    string
	inLexer, anyCase        bool
	hasAction, hasPredicate bool
	depth                   int

	defined map[string]bool
	usedAt  map[string]string // for each name, the first rule that refers to it
	// declared holds the tokens that have no rule of their own, such as Python's INDENT.
	declared map[string]bool
	parsers  []symbol        // the parser's rules, in order
	atEOF    map[string]bool // those that end the input

	lexed     []lexerAlternative
	modes     map[string]*modeRules
	tokens    map[string]symbol
	tokenKeys []string          // in order
	spelledAs map[string]string // the token that a literal stands for
	wildcards []wildcard
}

// readANTLR reads a grammar, and from its folder those that it imports or takes its tokens from.
func (g *Grammar) readANTLR(path, text string) error {
	a := &antlr{
		Grammar: g, dir: filepath.Dir(path), read: map[string]bool{}, defined: map[string]bool{}, usedAt: map[string]string{}, declared: map[string]bool{},
		atEOF: map[string]bool{}, modes: map[string]*modeRules{}, tokens: map[string]symbol{}, spelledAs: map[string]string{},
	}
	err := a.readFile("", text)
	for a.mainAnyCase = a.fileAnyCase; err == nil && len(a.wanted) > 0; a.wanted = a.wanted[1:] {
		if name := a.wanted[0]; !a.read[name] {
			a.read[name] = true
			if text, err = readText(filepath.Join(a.dir, name+".g4")); err != nil {
				return fmt.Errorf("it needs the grammar %s: %w", name, err)
			}
			err = a.readFile(name+".g4: ", text)
		}
	}
	if err != nil {
		return err
	}
	return a.finish()
}

func (a *antlr) readFile(label, text string) error {
	a.scanner, a.inMode = &scanner{file: label, text: text}, defaultMode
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
		options := a.readOptions()
		if value, set := options["caseInsensitive"]; set { // a grammar that does not say takes its importer's
			a.fileAnyCase = value == "true"
		}
		if vocabulary := options["tokenVocab"]; vocabulary != "" {
			a.wanted = append(a.wanted, filepath.Base(vocabulary))
		}
	case name == "tokens" && a.is('{'):
		for _, token := range a.readBraces() {
			a.declared[token] = true
		}
	case name == "channels" && a.is('{'):
		a.next()
	case name == "import" && a.is(0):
		for more := true; more; more = a.take(",") {
			name := a.name()
			if a.take("=") { // that was a label
				name = a.name()
			}
			a.wanted = append(a.wanted, name)
		}
		a.expect(";")
	case name == "mode" && a.is(0):
		a.inMode = a.next()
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

// readBraces returns the tokens inside a block, which may have comments too.
func (a *antlr) readBraces() (tokens []string) {
	block := a.next()
	inside := scanner{text: block[1 : len(block)-1]}
	for inside.next(); inside.token != ""; {
		tokens = append(tokens, inside.next())
	}
	return tokens
}

func (a *antlr) readOptions() map[string]string {
	options, tokens := map[string]string{}, a.readBraces()
	for i := 1; i+1 < len(tokens); i++ {
		if tokens[i] == "=" {
			options[tokens[i-1]] = strings.Trim(tokens[i+1], "'")
		}
	}
	return options
}

// finish checks the references, and completes the rules.
func (a *antlr) finish() error {
	for _, name := range slices.Sorted(maps.Keys(a.usedAt)) {
		switch _, inParser := a.tokens[name]; {
		case a.defined[name] || a.declared[name]:
		case inParser: // ANTLR warns, and never meets the token
			a.Warnings = append(a.Warnings, fmt.Sprintf("the rule %s uses the token %s, which is not defined, so what needs it is left out", a.usedAt[name], name))
		default:
			return fmt.Errorf("the rule %s uses %s, which is not defined", a.usedAt[name], name)
		}
	}
	if len(a.parsers) == 0 {
		return errors.New("it has only a lexer's rules; name the parser's grammar, which finds this one beside it")
	}
	a.defineTokens()
	a.leading = a.withGap(nil, defaultMode)
	a.start = a.chooseStart()
	return nil
}

// chooseStart goes by custom, since ANTLR leaves it to the caller. The start is a rule that no other uses and
// that ends the input, unless it is only for a small part of the language, as one for testing expressions is.
func (a *antlr) chooseStart() symbol {
	roots := slices.DeleteFunc(slices.Clone(a.parsers), func(r symbol) bool { return a.usedAt[a.rules[r].name] != "" })
	widest := a.widest(slices.Concat(a.parsers[:1], roots, a.parsers))
	for _, candidates := range [][]symbol{roots, a.parsers} {
		ending := slices.DeleteFunc(slices.Clone(candidates), func(r symbol) bool { return !a.atEOF[a.rules[r].name] })
		if len(ending) > 0 && 2*a.reach(a.widest(ending)) > a.reach(widest) {
			return a.widest(ending)
		}
	}
	return widest
}

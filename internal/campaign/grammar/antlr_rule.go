package grammar

import (
	"slices"
	"unicode"
)

func isTokenName(name string) bool { return name != "" && unicode.IsUpper([]rune(name)[0]) }

func (a *antlr) readRule(name string, fragment bool) {
	a.rule, a.inLexer, a.anyCase = name, isTokenName(name), a.fileAnyCase
	// Arguments, results, options and actions may come before the colon.
	for a.is('[') || a.is('{') || slices.Contains([]string{"returns", "locals", "options", "@", "init", "after"}, a.token) {
		if a.next() == "options" && a.is('{') {
			if value, set := a.readOptions()["caseInsensitive"]; set {
				a.anyCase = value == "true"
			}
		}
	}
	a.expect(":")
	r, overridden := a.named(name), a.defined[name]
	if overridden && a.file == "" {
		a.fail("the rule %s is defined twice", name)
	} else if overridden { // an importing grammar's rule wins
		r = a.newRule(name, true)
	}
	a.defined[name], a.rules[r].inToken = true, a.inLexer || overridden
	if !a.inLexer && !overridden {
		a.parsers = append(a.parsers, r)
	}
	for more := true; more; more = a.take("|") {
		a.hasAction, a.hasPredicate = false, false
		literal := ""
		if a.inLexer && a.is('\'') && (a.peek() == ";" || a.peek() == "->" || a.peek()[0] == '{') {
			literal = literalKey(a.token)
		}
		x := a.readCommands(a.addAlternative(r, a.readSequence()...))
		if a.take("#") {
			a.name()
		}
		if !a.inLexer || fragment || overridden {
			continue
		}
		a.lexed = append(a.lexed, x)
		// A parser may spell out a token whose rule is one literal.
		if literal != "" && a.token == ";" && len(a.rules[r].alternatives) == 1 && x.token != "" && a.spelledAs[literal] == "" {
			a.spelledAs[literal] = x.token
		}
	}
	a.expect(";")
}

// readCommands reads what follows "->" in a lexer's alternative.
func (a *antlr) readCommands(read *alternative) lexerAlternative {
	x := lexerAlternative{alternative: read, token: a.rule, in: a.inMode, next: a.inMode, guarded: a.hasPredicate}
	if a.hasAction {
		x.next = ""
	}
	hidden := false
	for more := a.take("->"); more; more = a.take(",") {
		command, argument := a.name(), ""
		if a.take("(") {
			argument = a.next()
			a.expect(")")
		}
		switch command {
		case "skip":
			hidden = true
		case "channel":
			hidden = hidden || argument != "DEFAULT_TOKEN_CHANNEL" && argument != "0"
		case "more":
			hidden, x.more = true, true
		case "type":
			x.token, a.declared[argument] = argument, true
		case "mode", "pushMode":
			x.next = argument
		case "popMode":
			x.next = ""
		}
	}
	if hidden {
		x.token = ""
	}
	return x
}

func (a *antlr) readSequence() (symbols []symbol) {
	for a.skipOptions(); !slices.Contains([]string{"", "|", ")", ";", "#", "->"}, a.token); a.skipOptions() {
		if a.is('{') {
			a.next()
			isPredicate := a.take("?")
			a.hasAction, a.hasPredicate = a.hasAction || !isPredicate, a.hasPredicate || isPredicate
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
	r := a.newRule(a.rule, a.inLexer)
	if suffix != "*" {
		a.addAlternative(r, element...)
	}
	if suffix != "+" {
		a.addAlternative(r)
	}
	if suffix != "?" { // Earley's parser takes left recursion in linear time
		a.rules[r].again = a.addAlternative(r, append([]symbol{r}, element...)...)
	}
	return []symbol{r}
}

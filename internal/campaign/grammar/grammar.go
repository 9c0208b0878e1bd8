// Package grammar makes and mutates inputs by a user's context-free grammar.
//
// Every format is read into the same plain rules over bytes. Inputs are parsed
// with those, so seeds and other stages' finds are mutated by their structure too.
package grammar

import (
	"fmt"
	"math"
)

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

// summary is what follows for a rule or an alternative from all the rules.
type summary struct {
	// cost is the fewest steps that generate it: one for each rule and each byte.
	cost     int
	nullable bool
	first    byteSet // the bytes that it can start with
}

// endless is the cost of what cannot be generated, or only at a size that no input has.
const endless = 1 << 24

type alternative struct {
	symbols []symbol
	rule    symbol
	summary
}

type rule struct {
	name         string
	alternatives []*alternative
	// inToken is set for a rule that spells a part of a token. Mutation does not go below tokens.
	inToken bool
	summary
}

// Grammar is a set of rules. Once loaded it does not change, so any goroutine may use it.
type Grammar struct {
	rules   []*rule
	classes []class
	start   symbol
	// gap follows each token if the lexer skips white space, and is otherwise noGap.
	gap symbol
	// glued holds the pairs of bytes with which a token starts. Two tokens must not meet in one.
	glued map[[2]byte]bool

	byName  map[string]symbol
	classOf map[byteSet]symbol
}

const noGap symbol = math.MaxInt32

func newGrammar() *Grammar {
	return &Grammar{gap: noGap, glued: map[[2]byte]bool{}, byName: map[string]symbol{}, classOf: map[byteSet]symbol{}}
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

func (g *Grammar) addAlternative(r symbol, symbols ...symbol) {
	g.rules[r].alternatives = append(g.rules[r].alternatives, &alternative{symbols: symbols, rule: r})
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

func (g *Grammar) summaryOf(s symbol) summary {
	if s.isRule() {
		return g.rules[s].summary
	}
	return summary{cost: 1, first: g.classes[^s].set}
}

// summarise computes every summary, and fails if nothing can be generated.
func (g *Grammar) summarise() error {
	users := make([][]*alternative, len(g.rules))
	var work []*alternative
	for _, r := range g.rules {
		r.cost = endless
		for _, a := range r.alternatives {
			work = append(work, a)
			for _, s := range a.symbols {
				if s.isRule() && (users[s] == nil || users[s][len(users[s])-1] != a) {
					users[s] = append(users[s], a)
				}
			}
		}
	}
	waiting := map[*alternative]bool{}
	for ; len(work) > 0; work = work[1:] {
		a, r := work[0], g.rules[work[0].rule]
		delete(waiting, a)
		a.summary = g.sum(a.symbols)
		before := r.summary
		r.cost, r.nullable = min(r.cost, a.cost), r.nullable || a.nullable
		r.first.merge(a.first)
		for _, user := range users[a.rule] {
			if r.summary != before && !waiting[user] {
				work, waiting[user] = append(work, user), true
			}
		}
	}
	if g.rules[g.start].cost == endless {
		return fmt.Errorf("its start rule %s never ends, or only after megabytes; give each recursive rule an alternative that is not recursive", g.rules[g.start].name)
	}
	return nil
}

func (g *Grammar) sum(symbols []symbol) summary {
	total := summary{cost: 1, nullable: true}
	for _, s := range symbols {
		part := g.summaryOf(s)
		if total.nullable {
			total.first.merge(part.first)
		}
		total.cost, total.nullable = min(total.cost+part.cost, endless), total.nullable && part.nullable
	}
	return total
}

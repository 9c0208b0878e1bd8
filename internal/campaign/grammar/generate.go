package grammar

import (
	"cmp"
	"sort"
)

// generate writes a random derivation of s that takes at most budget steps, and returns how many are left.
func (m *Mutator) generate(s symbol, budget int) (left int) {
	switch {
	case len(m.out) >= m.maxLen:
		return 0
	case s.isRule() && m.rules[s].isGap:
		return budget - 1
	case !s.isRule():
		// Names are of use when they recur, so half come from the first two letters.
		usual := m.classes[^s].usual
		if len(usual) > 2 && m.rng.IntN(2) == 0 {
			usual = usual[:2]
		}
		at := m.rng.IntN(len(usual))
		m.write(usual[at : at+1])
		return budget - 1
	}
	// What the seeds hold has reached something, as a name that the program knows has.
	const reuse = 8
	if stored := m.fragments[s]; len(stored) > 0 && m.rng.IntN(reuse) == 0 {
		m.paste(stored[m.rng.IntN(len(stored))])
		return budget - m.rules[s].cost
	}
	if a := m.choose(m.rules[s].alternatives, budget); a != nil {
		m.boundary = cmp.Or(a.mode, m.boundary)
		return m.generateAll(a.symbols, budget)
	}
	return 0
}

// choose picks among the alternatives that the budget allows, which come first.
func (m *Mutator) choose(alternatives []*alternative, budget int) *alternative {
	n := sort.Search(len(alternatives), func(i int) bool { return alternatives[i].cost > min(budget, endless-1) })
	if n == 0 {
		return nil
	}
	return alternatives[m.rng.IntN(n)]
}

// generateAll gives each symbol its cost and a share of what is spare, and passes on what it does not use.
func (m *Mutator) generateAll(symbols []symbol, budget int) (left int) {
	spare, rules := budget-1, 0
	for _, s := range symbols {
		spare -= m.costOf(s)
		if m.grows(s) {
			rules++
		}
	}
	for _, s := range symbols {
		share := 0
		if m.grows(s) && spare > 0 {
			share = spare
			if rules--; rules > 0 {
				share = m.rng.IntN(spare + 1)
			}
		}
		spare += m.generate(s, m.costOf(s)+share) - share
	}
	return max(spare, 0)
}

func (m *Mutator) grows(s symbol) bool { return s.isRule() && !m.rules[s].isGap }

func (m *Mutator) costOf(s symbol) int {
	if s.isRule() {
		return m.rules[s].cost
	}
	return 1
}

// write appends text, after white space if it starts a token that would otherwise run into the one before.
func (m *Mutator) write(text []byte) {
	if len(text) == 0 || len(m.out) >= m.maxLen {
		return
	}
	if m.boundary != nil {
		m.separate(text[0])
		m.boundary, m.tokenStart, m.copied = nil, len(m.out), false
	}
	m.out = append(m.out, text...)
}

// paste is write for a part of a seed.
func (m *Mutator) paste(f fragment) {
	if len(f.text) > 0 {
		m.boundary = f.mode
		m.write(f.text)
		m.copied = true
	}
}

func (m *Mutator) separate(next byte) {
	// In copied text the last token may start anywhere, but the end of a long one is as good as all of it.
	const longest = 12
	for start := m.tokenStart; start < len(m.out); start = max(start+1, len(m.out)-longest) {
		token := m.out[start:]
		// A grammar with no names may do without a space between two keywords, but its program seldom does.
		words := len(token) > 1 && isLetter(token[len(token)-1]) && isLetter(next) && m.parser.lexer.read(m.boundary, token).isToken()
		if words || m.parser.lexer.runsOn(m.boundary, token, next) {
			if b, ok := m.parser.lexer.separator(m.boundary, token); ok {
				m.out = append(m.out, b)
				return
			}
		}
		if !m.copied {
			return
		}
	}
}

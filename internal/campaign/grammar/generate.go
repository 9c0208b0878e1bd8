package grammar

// generate writes a random derivation of s that takes at most budget steps, and returns how many are left.
func (m *Mutator) generate(s symbol, budget int) (left int) {
	switch {
	case len(m.out) >= m.maxLen:
		return 0
	case s == m.gap:
		m.gapped = true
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
		m.write(stored[m.rng.IntN(len(stored))])
		m.gapped = m.gap != noGap
		return budget - m.rules[s].cost
	}
	if a := m.choose(m.rules[s].alternatives, budget); a != nil {
		return m.generateAll(a.symbols, budget)
	}
	return 0
}

// choose picks among the alternatives that the budget allows.
func (m *Mutator) choose(alternatives []*alternative, budget int) (chosen *alternative) {
	if len(alternatives) == 0 {
		return nil
	}
	// A rule may list thousands of words, which are all cheap.
	if a := alternatives[m.rng.IntN(len(alternatives))]; a.cost <= min(budget, endless-1) {
		return a
	}
	count := 0
	for _, a := range alternatives {
		if a.cost <= min(budget, endless-1) {
			count++
			if m.rng.IntN(count) == 0 {
				chosen = a
			}
		}
	}
	return chosen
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

func (m *Mutator) grows(s symbol) bool { return s.isRule() && s != m.gap }

func (m *Mutator) costOf(s symbol) int {
	if s.isRule() {
		return m.rules[s].cost
	}
	return 1
}

// write appends text, after a space if it would otherwise run into the token before.
func (m *Mutator) write(text []byte) {
	if len(text) == 0 || len(m.out) >= m.maxLen {
		return
	}
	if m.gapped && len(m.out) > 0 && m.joins(m.out[len(m.out)-1], text[0]) {
		m.out = append(m.out, ' ')
	}
	m.out, m.gapped = append(m.out, text...), false
}

func (g *Grammar) joins(a, b byte) bool {
	isDigit := func(c byte) bool { return c-'0' < 10 }
	return (isWord(a) || a == '"' || a == '\'') && isWord(b) || isDigit(a) && b == '.' || a == '.' && isDigit(b) ||
		!isWord(a) && g.glued[[2]byte{a, b}]
}

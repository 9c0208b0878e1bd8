package grammar

import "slices"

// Start names the rule that inputs start from.
func (g *Grammar) Start() string { return g.rules[g.start].name }

// widest returns the rule that leads to the most others, and the first of those that do.
func (g *Grammar) widest(candidates []symbol) (best symbol) {
	const mostTried = 64 // each may take a walk over all the rules
	most := 0
	for _, r := range candidates[:min(len(candidates), mostTried)] {
		if n := g.reach(r); n > most {
			best, most = r, n
		}
	}
	return best
}

// reach counts the rules that take part in deriving r, down to whole tokens.
func (g *Grammar) reach(r symbol) int {
	found, reached := []symbol{r}, make([]bool, len(g.rules))
	reached[r] = true
	for i := 0; i < len(found); i++ {
		for _, a := range g.rules[found[i]].alternatives {
			for _, s := range a.symbols {
				if s.isRule() && !reached[s] && !g.rules[s].inToken {
					found, reached[s] = append(found, s), true
				}
			}
		}
	}
	return len(found)
}

// unused returns those of the rules that no other rule refers to.
func (g *Grammar) unused(rules []symbol) []symbol {
	used := make([]bool, len(g.rules))
	for _, r := range g.rules {
		for _, a := range r.alternatives {
			for _, s := range a.symbols {
				if s.isRule() && s != a.rule {
					used[s] = true
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(rules), func(r symbol) bool { return used[r] })
}

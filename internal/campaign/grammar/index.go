package grammar

import (
	"iter"
	"math/bits"
	"slices"
	"sort"
	"strings"
)

const (
	// A rule with more alternatives than this, such as a list of words, is indexed.
	fewAlternatives = 32
	// maxLead is more than words have in common, and keeps rules that double each other short.
	maxLead = 128
)

// lead is the text, in lower case, with which every derivation of an alternative starts.
type lead struct {
	text string
	*alternative
}

// factor makes one alternative of very many that start with the same rule, so that what follows it can be indexed.
func (g *Grammar) factor() {
	const many = 1024 // a parse can afford fewer at each place, and each then keeps its share of the choices
	for r := 0; r < len(g.rules); r++ {
		whole := g.rules[r]
		if len(whole.alternatives) < many {
			continue
		}
		all, sharing, rests := whole.alternatives, map[symbol]int{}, map[symbol]symbol{}
		opens := func(a *alternative) bool { return len(a.symbols) > 1 && a.symbols[0].isRule() && a.mode == nil }
		for _, a := range all {
			if opens(a) {
				sharing[a.symbols[0]]++
			}
		}
		whole.alternatives = nil
		for _, a := range all {
			if !opens(a) || sharing[a.symbols[0]] < many {
				whole.alternatives = append(whole.alternatives, a)
				continue
			}
			first := a.symbols[0]
			if _, made := rests[first]; !made {
				rests[first] = g.newRule(whole.name, whole.inToken)
				g.addAlternative(a.rule, first, rests[first])
			}
			g.addAlternative(rests[first], a.symbols[1:]...)
		}
	}
}

// index sorts the alternatives of each long rule by their leads.
func (g *Grammar) index() {
	finder := leadFinder{g, map[symbol]fixedText{}}
	for _, r := range g.rules {
		if len(r.alternatives) <= fewAlternatives {
			continue
		}
		for _, a := range r.alternatives {
			r.leads = append(r.leads, lead{finder.ofAll(a.symbols).text, a})
		}
		slices.SortFunc(r.leads, func(a, b lead) int { return strings.Compare(a.text, b.text) })
	}
}

// candidates yields the alternatives that may match at the start of input. Of
// those that match only a part of their lead, one of the longest is enough to mend a seed.
func (r *rule) candidates(input []byte) iter.Seq[*alternative] {
	if r.leads == nil {
		return slices.Values(r.alternatives)
	}
	return func(yield func(*alternative) bool) {
		for left, at := r.leads, 0; ; at++ {
			for ; len(left) > 0 && len(left[0].text) == at; left = left[1:] {
				if !yield(left[0].alternative) {
					return
				}
			}
			if len(left) == 0 {
				return
			}
			from, to := 0, 0
			if at < len(input) {
				from = sort.Search(len(left), func(i int) bool { return left[i].text[at] >= lower(input[at]) })
				to = sort.Search(len(left), func(i int) bool { return left[i].text[at] > lower(input[at]) })
			}
			if from == to {
				yield(left[0].alternative)
				return
			}
			left = left[from:to]
		}
	}
}

func lower(b byte) byte {
	if isLetter(b) {
		return b | 0x20
	}
	return b
}

// fixedText is a lead, and whether nothing can follow it.
type fixedText struct {
	text  string
	whole bool
}

type leadFinder struct {
	*Grammar
	ofRule map[symbol]fixedText
}

func (f leadFinder) ofAll(symbols []symbol) fixedText {
	var text []byte
	for _, s := range symbols {
		part := f.of(s)
		if text = append(text, part.text...); !part.whole || len(text) > maxLead {
			return fixedText{text: string(text[:min(len(text), maxLead)])}
		}
	}
	return fixedText{string(text), true}
}

func (f leadFinder) of(s symbol) fixedText {
	if !s.isRule() {
		c, members := &f.classes[^s], 0
		for _, word := range c.set {
			members += bits.OnesCount64(word)
		}
		if b := c.usual[0]; members == 1 || members == 2 && isLetter(b) && c.set.has(b^0x20) {
			return fixedText{string([]byte{lower(b)}), true}
		}
		return fixedText{}
	}
	if _, known := f.ofRule[s]; !known && len(f.rules[s].alternatives) == 1 {
		f.ofRule[s] = fixedText{} // while it is worked out, since it may be recursive
		f.ofRule[s] = f.ofAll(f.rules[s].alternatives[0].symbols)
	}
	return f.ofRule[s]
}

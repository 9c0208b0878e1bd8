package grammar

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
)

// summary is what follows for a rule or an alternative from all the rules.
type summary struct {
	// cost is the fewest steps that generate it: one for each rule and each byte.
	cost     int
	nullable bool
	first    byteSet // the bytes that it can start with
}

// endless is the cost of what cannot be generated, or only at a size that no input has.
const endless = 1 << 24

func (g *Grammar) summaryOf(s symbol) summary {
	if s.isRule() {
		return g.rules[s].summary
	}
	return summary{cost: 1, first: g.classes[^s].set}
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

// summarise computes every summary and puts each rule's cheapest alternatives first. It fails if nothing can be generated.
func (g *Grammar) summarise() error {
	for r, cost := range g.leastCosts(1) {
		g.rules[r].cost = cost
	}
	for r, cost := range g.leastCosts(endless) { // what is left derives no byte
		g.rules[r].nullable = cost < endless
	}
	g.spreadFirstBytes()
	for _, r := range g.rules {
		for _, a := range r.alternatives {
			a.summary = g.sum(a.symbols)
		}
		slices.SortStableFunc(r.alternatives, func(a, b *alternative) int { return cmp.Compare(a.cost, b.cost) })
	}
	if g.rules[g.start].cost == endless {
		return fmt.Errorf("its start rule %s never ends, or only after megabytes; give each recursive rule an alternative that is not recursive", g.Start())
	}
	return nil
}

// offer is an alternative whose cost is being added up.
type offer struct {
	rule          symbol
	cost, unknown int // unknown counts its rules whose cost is not in yet
}

type offers []*offer

func (h offers) Len() int           { return len(h) }
func (h offers) Less(i, j int) bool { return h[i].cost < h[j].cost }
func (h offers) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *offers) Push(o any)        { *h = append(*h, o.(*offer)) } //nolint:forcetypeassert // only offers are pushed
func (h *offers) Pop() (o any) {
	o, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return o
}

// leastCosts is Knuth's form of Dijkstra's algorithm, which looks at each symbol once.
func (g *Grammar) leastCosts(perByte int) []int {
	costs, users := make([]int, len(g.rules)), make([][]*offer, len(g.rules))
	var ready offers
	for i, r := range g.rules {
		costs[i] = endless
		for _, a := range r.alternatives {
			o := &offer{rule: a.rule, cost: 1}
			for _, s := range a.symbols {
				if s.isRule() {
					o.unknown, users[s] = o.unknown+1, append(users[s], o)
				} else {
					o.cost += perByte
				}
			}
			if o.unknown == 0 && o.cost < endless {
				ready = append(ready, o)
			}
		}
	}
	for heap.Init(&ready); len(ready) > 0; {
		best := *ready[0]
		if heap.Pop(&ready); best.cost >= costs[best.rule] {
			continue
		}
		costs[best.rule] = best.cost
		for _, o := range users[best.rule] {
			if o.cost, o.unknown = o.cost+best.cost, o.unknown-1; o.unknown == 0 {
				heap.Push(&ready, o)
			}
		}
	}
	return costs
}

// spreadFirstBytes passes each rule's first bytes on to the rules that can start with it.
func (g *Grammar) spreadFirstBytes() {
	leads := make([][]*rule, len(g.rules))
	work, waiting := make([]symbol, len(g.rules)), make([]bool, len(g.rules))
	for i, r := range g.rules {
		work[i], waiting[i] = symbol(i), true
		for _, a := range r.alternatives {
			for _, s := range a.symbols {
				if !s.isRule() {
					r.first.merge(g.classes[^s].set)
					break
				}
				if n := len(leads[s]); n == 0 || leads[s][n-1] != r {
					leads[s] = append(leads[s], r)
				}
				if !g.rules[s].nullable {
					break
				}
			}
		}
	}
	for ; len(work) > 0; work = work[1:] {
		waiting[work[0]] = false
		for _, user := range leads[work[0]] {
			before, index := user.first, user.alternatives[0].rule
			if user.first.merge(g.rules[work[0]].first); user.first != before && !waiting[index] {
				work, waiting[index] = append(work, index), true
			}
		}
	}
}

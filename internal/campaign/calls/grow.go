package calls

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// Grower changes the lists of a queue's entries. One goroutine uses it.
type Grower struct {
	*explorer
	// countNew counts the edges that the campaign has not reached.
	countNew func([]exec.Hit) int
	// next is the function whose turn it is.
	next int
	// grown has the lists that have reached new edges, which later data is tried with.
	grown []plan
	// completed has the texts of the lists that have been given their follow-ups.
	completed map[string]bool
}

// NewGrower is for a library that has its Lists.
func NewGrower(l *Library, lab Lab, rng *rand.Rand, countNew func([]exec.Hit) int) *Grower {
	g := &Grower{explorer: newExplorer(l, lab, rng), countNew: countNew, completed: map[string]bool{}}
	g.suspects = newSuspects()
	for _, found := range l.Lists {
		g.samples = append(g.samples, found.Data)
	}
	return g
}

// planOf is for an input of the queue.
func (l *Library) planOf(in input.Input) (plan, []byte) {
	list, _ := calllist.Parse(cmp.Or(calllist.TextOf(in), l.Default)) // a damaged one makes no calls
	return flatten(list, 0), in.Parts[len(in.Parts)-1].Data
}

// IsMisused reports whether an input makes a call that has been seen to crash for some kinds of data by design.
func (l *Library) IsMisused(in input.Input) bool {
	p, _ := l.planOf(in)
	return slices.ContainsFunc(p, func(n node) bool { return l.of(n) != nil && l.of(n).isMisused.Load() })
}

// Crossed returns an input's data with the best lists, and with some that have been grown.
func (g *Grower) Crossed(in input.Input) (all []input.Input) {
	const mostGrown = 8
	own, data := g.planOf(in)
	var plans []plan
	for _, found := range g.Lists {
		plans = append(plans, flatten(found.List, 0))
	}
	for _, i := range g.rng.Perm(len(g.grown))[:min(len(g.grown), mostGrown)] {
		plans = append(plans, g.grown[i])
	}
	text := own.list().String()
	for _, p := range plans {
		if other := g.input(p, data); p.list().String() != text && !g.IsMisused(other) {
			all = append(all, other)
		}
	}
	return all
}

const (
	// callsPerTurn is enough to try all of a small library's functions.
	callsPerTurn = 32
	// mostNodes keeps a run quick. A longer list loses a call before it gains one.
	mostNodes = 20
)

// Grow passes on an input's data with one call more or another number, where that reaches a new edge or crashes.
func (g *Grower) Grow(in input.Input, offer func(input.Input) error) error {
	p, data := g.planOf(in)
	if len(p) >= mostNodes {
		p = g.shortened(p)
	}
	keep := func(p plan) {
		if p = p.tidy(); g.err == nil {
			g.grown, g.err = append(g.grown, p), offer(g.input(p, data))
		}
	}
	tip := g.open(p, g.tip(p), data)
	if !tip.survives() || len(p) == 0 || len(p) >= 2*mostNodes {
		return g.err
	}
	if text := p.list().String(); tip.at.index == len(p) && slices.ContainsFunc(tip.objects, hasData) && !g.completed[text] {
		g.completed[text] = true // it may have rejected all the samples
		if whole := g.tearDown(g.followUp(p, data), data); len(whole) > len(p) {
			keep(whole)
		}
	}
	if all := g.numbersIn(p); len(all) > 0 {
		at := all[g.rng.IntN(len(all))]
		g.solve(p, at.index, at.arg, data, keep)
	}
	start := g.open(p, p.beforeInput(), data)
	for n := 0; n < min(callsPerTurn, len(g.functions)) && g.goesOn(); n++ {
		f := g.functions[g.next%len(g.functions)]
		g.next++
		if f.maySetUp() {
			g.add(start, g.fitSetting(start, f), keep)
		}
		if f.mayFollow() {
			g.add(tip, g.fitAny(tip, f, hasData), keep)
		}
	}
	g.wander(tip, keep)
	return g.err
}

// wander adds a few calls at random, since some show nothing until another is made, and then looks for their numbers.
func (g *Grower) wander(s *state, keep func(plan)) {
	const mostCalls = 4
	p := s.plan
	for n := 0; n < mostCalls && len(g.functions) > 0 && g.goesOn(); n++ {
		f, at, fit := g.functions[g.rng.IntN(len(g.functions))], g.tip(p), func(s *state, f *function) *addition { return g.fitAny(s, f, hasData) }
		if f.maySetUp() && (f.Role == api.Configures || g.rng.IntN(mostCalls) == 0) {
			at, fit = p.beforeInput(), g.fitSetting
		} else if !f.mayFollow() {
			continue
		}
		here := g.open(p, at, s.data)
		if a := fit(here, f); a != nil && g.settle(here, a) {
			if p = a.plan; n > 0 && g.reachesMore(p, a.outcome, s.data) {
				keep(p)
			}
		}
	}
	for _, at := range g.numbersIn(p) {
		if at.index < p.firstInput() && len(p) > len(s.plan) {
			g.solve(p, at.index, at.arg, s.data, keep)
		}
	}
}

func (g *Grower) isNew(reached edges) bool {
	hits := make([]exec.Hit, len(reached))
	for i, edge := range reached {
		hits[i] = exec.Hit{Edge: edge, Count: 1}
	}
	return g.countNew(hits) > 0
}

// reachesMore reports whether a plan has a new edge that is not one of its set-up, which no data would change.
func (g *Grower) reachesMore(p plan, o outcome, data []byte) bool {
	return o.survives() && g.isNew(o.edges) && g.isNew(g.ownEdges(p, data))
}

func (g *Grower) add(s *state, a *addition, keep func(plan)) {
	if a == nil {
		return
	}
	// A call that only stores a number shows nothing until that is the right one.
	if isSetter := a.f.Role == api.Configures || a.f.Role == api.Other; isSetter && !a.isFake && g.rng.IntN(len(g.functions)) < callsPerTurn {
		for arg := range a.plan[a.index].Args {
			g.solve(a.plan, a.index, arg, s.data, keep)
		}
	}
	if g.reachesMore(a.plan, a.outcome, s.data) && g.settle(s, a) && g.holdsGenerally(a.plan, len(a.plan)-1, s.data) {
		keep(a.plan)
	}
}

// shortened drops one of the calls after the data whose results are not used, with its guard.
func (g *Grower) shortened(p plan) plan {
	first, tip := p.firstInput(), g.tip(p)
	for _, i := range g.rng.Perm(tip.index) {
		if i > first && p[i].Function != "" && !p[i].leadsOn() && !p[i].givesInput() {
			if shorter := p.without(i); shorter.list().Check() == nil {
				return shorter.withoutUnused()
			}
		}
	}
	return p
}

// withoutUnused drops the blocks of memory that no call takes, and the guards that have nothing in them.
func (p plan) withoutUnused() plan {
	for i := len(p) - 1; i >= 0; i-- {
		isUsed := slices.ContainsFunc(p, func(n node) bool { return n.Function != "" && n.uses(p[i].To.Name) })
		if p[i].Function == "" && p[i].To.Name != "" && !isUsed || p[i].Test == "!=" && p.end(i) == i+1 {
			p = p.without(i)
		}
	}
	return p
}

type argument struct{ index, arg int }

func (g *Grower) numbersIn(p plan) (all []argument) {
	for i, n := range p[:g.tip(p).index] {
		for arg := range n.Args {
			if g.isFreeNumber(n, arg) {
				all = append(all, argument{i, arg})
			}
		}
	}
	return all
}

// solve tries the numbers that an argument is compared with, those that its type suggests, and a few flags. It leaves alone one that must be kept in range.
func (g *Grower) solve(p plan, i, arg int, data []byte, keep func(plan)) {
	const marker, mostTried = 0x1d3b, 12 // the marker is unlikely to be compared for another reason
	if !g.isFreeNumber(p[i], arg) || !g.goesOn() {
		return
	}
	with := func(n int64) plan {
		v := p[i].Args[arg]
		v.N = n
		return p.withArg(i, arg, v)
	}
	param := g.param(p[i], arg)
	values := slices.Clone(param.Values)
	if param.Kind == api.Integer && param.Size != 1 {
		values = append(values, 1, g.rng.Int64N(16), 1<<g.rng.IntN(16), p[i].Args[arg].N^1<<g.rng.IntN(16))
	}
	g.rng.Shuffle(len(values), func(a, b int) { values[a], values[b] = values[b], values[a] })
	if param.Kind != api.Enum {
		compares, _ := g.compared(with(marker), data)
		for _, c := range compares {
			// A compiler joins the tests of two fields.
			for _, pair := range [][2]uint32{{uint32(c.A), uint32(c.B)}, {uint32(c.A >> 32), uint32(c.B >> 32)}} {
				if other := int64(pair[0] ^ pair[1] ^ marker); slices.Contains(pair[:], marker) && other < farIndex && !slices.Contains(values, other) {
					values = slices.Insert(values, 0, other)
				}
			}
		}
	}
	for _, n := range values[:min(len(values), mostTried)] {
		changed := with(n)
		if g.reachesMore(changed, g.try(changed, data), data) {
			if param.Kind != api.Enum && g.isUnchecked(p, i, arg, data) {
				return
			}
			if g.holdsGenerally(changed, len(changed)-1, data) {
				keep(changed)
			}
		}
	}
}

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
	// failures counts, for each function, the calls that have broken a rule.
	failures map[*function]int
	// completed has the texts of the lists that have been given their follow-ups.
	completed map[string]bool

	// core is nil until start. Sound tells, by its text, whether a list holds with the calls that it has lost.
	core  map[*function]bool
	sound map[string]bool

	// waiting has the sources that are still to be explored. Makers has the functions of all.
	sources, waiting []*source
	makers           map[*function]bool
	// followers are the functions in the order in which a source gets them. So many are getters and printers, which come first.
	followers []*function
	getters   int

	crossings []*Crossing
	crossed   map[string]bool // by their texts
}

// NewGrower is for a library that has its Lists.
func NewGrower(l *Library, lab Lab, rng *rand.Rand, countNew func([]exec.Hit) int) *Grower {
	g := &Grower{
		explorer: newExplorer(l, lab, rng), countNew: countNew, failures: map[*function]int{}, completed: map[string]bool{},
		sound: map[string]bool{}, makers: map[*function]bool{}, crossed: map[string]bool{},
	}
	g.suspects = newSuspects()
	looks := func(f *function) bool { return f.Role == api.Inspects || f.isLight() }
	g.followers = slices.DeleteFunc(slices.Clone(l.functions), func(f *function) bool { return !looks(f) })
	g.getters, g.followers = len(g.followers), append(g.followers, slices.DeleteFunc(slices.Clone(l.functions), looks)...)
	for _, found := range l.Lists {
		g.samples = append(g.samples, found.Data)
	}
	return g
}

// start studies the Lists, once. That takes runs, which NewGrower comes too early for.
func (g *Grower) start() {
	if g.core != nil {
		return
	}
	g.core = map[*function]bool{}
	for _, found := range g.Lists {
		p := flatten(found.List, 0)
		g.learnCore(p, found.Data)
		g.cross(p, true)
		if core := g.fewer(p, func(*function, plan, plan) bool { return true }); g.holdsGenerally(core, len(core)-1, found.Data) {
			p = core
		}
		g.noteSources(g.open(p, g.tip(p), found.Data))
	}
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

const (
	// callsPerTurn is enough to try all of a small library's functions.
	callsPerTurn = 32
	// mostNodes keeps a run quick. A longer list loses a call before it gains one.
	mostNodes = 20
)

// keeper passes on plans with some data.
func (g *Grower) keeper(data []byte, offer func(input.Input) error) func(plan) {
	return func(p plan) {
		if g.err == nil {
			g.err = offer(g.input(p.tidy(), data))
		}
	}
}

// Grow passes on an input's data with one call more or another argument, where that reaches a new edge or crashes.
func (g *Grower) Grow(in input.Input, offer func(input.Input) error) error {
	g.start()
	p, data := g.planOf(in)
	keep := g.keeper(data, offer)
	if all := g.numbersIn(p); len(all) > 0 {
		at := all[g.rng.IntN(len(all))]
		g.solve(p, at.index, at.arg, data, keep)
	}
	if p = g.pared(p); len(p) >= mostNodes {
		p = g.shortened(p)
	}
	tip := g.open(p, g.tip(p), data)
	if !tip.survives() || len(p) == 0 || len(p) >= 2*mostNodes {
		return g.err
	}
	g.noteSources(tip)
	g.complete(tip, keep)
	g.tryCallbacks(p, data, keep)
	start, end := g.open(p, p.beforeInput(), data), g.anySource(tip)
	for n := 0; n < min(callsPerTurn, len(g.functions)) && g.goesOn(); n++ {
		f := g.functions[g.next%len(g.functions)]
		if g.next++; g.rng.IntN(1+g.failures[f]) > 0 {
			continue
		}
		if f.isOptionalSetUp() {
			g.add(start, g.fitSetting(start, f), keep)
		}
		if f.mayFollow() {
			g.add(end, g.fitAny(end, f, g.takenBy(end, f)), keep)
		}
	}
	g.wander(tip, keep)
	return g.err
}

// isOptionalSetUp leaves out a later step of reading, which needs the header. One that must come first is in the Lists already.
func (f *function) isOptionalSetUp() bool {
	return f.maySetUp() && (f.Role != api.Parses || !f.words.Have("update start"))
}

// complete gives its follow-ups to one of the Lists that has none, since it has rejected all the samples.
func (g *Grower) complete(tip *state, keep func(plan)) {
	p := tip.plan.tidy()
	text := p.list().String()
	isFound := slices.ContainsFunc(g.Lists, func(found Found) bool { return found.List.String() == text })
	if !isFound || tip.at.index < len(p) || !slices.ContainsFunc(tip.objects, hasData) || g.completed[text] {
		return
	}
	g.completed[text] = true
	if whole := g.tearDown(g.followUp(p, tip.data), tip.data).tidy(); len(whole) > len(p) {
		g.learnCore(whole, tip.data)
		g.cross(whole, true)
		keep(whole)
	}
}

// anySource returns, half of the time, a source's state with the same data, if that gives the object too.
func (g *Grower) anySource(own *state) *state {
	if len(g.sources) > 0 && g.rng.IntN(2) == 0 {
		from := g.sources[g.rng.IntN(len(g.sources))]
		if s := g.open(from.plan, from.at, own.data); s.survives() && slices.ContainsFunc(s.objects, func(o object) bool { return o.maker == from.maker }) {
			return s
		}
	}
	return own
}

// wander adds a few calls at random, since some show nothing until another is made, and then looks for their numbers.
func (g *Grower) wander(s *state, keep func(plan)) {
	const mostCalls = 4
	p := s.plan
	for n := 0; n < mostCalls && len(g.functions) > 0 && g.goesOn(); n++ {
		f, at, fit := g.functions[g.rng.IntN(len(g.functions))], g.tip(p), func(s *state, f *function) *addition { return g.fitAny(s, f, g.takenBy(s, f)) }
		if f.isOptionalSetUp() && (f.Role == api.Configures || g.rng.IntN(mostCalls) == 0) {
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

func (g *Grower) countNewIn(reached edges) int {
	hits := make([]exec.Hit, len(reached))
	for i, edge := range reached {
		hits[i] = exec.Hit{Edge: edge, Count: 1}
	}
	return g.countNew(hits)
}

// reachesMore reports whether a plan has a new edge that is not one of its set-up, which no data would change.
func (g *Grower) reachesMore(p plan, o outcome, data []byte) bool {
	return o.survives() && g.countNewIn(o.edges) > 0 && g.countNewIn(g.ownEdges(p, data)) > 0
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
	if g.adds(s, a) {
		keep(a.plan)
	}
}

// adds reports whether a call reaches a new edge and keeps to the rules. It notes one that is a new source.
func (g *Grower) adds(s *state, a *addition) bool {
	isNew, isSource := a.gain > 0 && g.reachesMore(a.plan, a.outcome, s.data), g.isNewSource(a, s.data)
	if !isNew && !isSource || !g.holds(s, a) {
		return false
	}
	if isSource {
		g.noteSources(g.open(a.plan, a.inside(), s.data))
		g.noteWalk(a, s.data)
		g.makers[a.f] = true
	}
	return isNew
}

// holds is settle, for the calls that come after it too.
func (g *Grower) holds(s *state, a *addition) bool {
	holds := g.settle(s, a) && (a.index == len(a.plan)-1 || g.holdsGenerally(a.plan, len(a.plan)-1, s.data))
	if !holds {
		g.failures[a.f]++
	}
	return holds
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

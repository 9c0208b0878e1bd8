package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A context is a plan that makes an object with no data, and its helpers. The first makes none.
type context struct {
	*state
	maker *function
	// settings are the calls that survive there. They are nil until they are needed.
	settings []*addition
	// formats are likewise.
	formats []*context
}

// findContexts calls each function that may make an object by itself.
func (d *discovery) findContexts() {
	empty := d.initialised()
	d.contexts = []*context{{state: empty}}
	for _, f := range slices.Backward(d.functions) {
		isMaker := f.Role == api.Creates || f.Fresh && f.Role == api.Other && f.Index(api.Bytes, api.String) < 0 || (f.Role == api.Other || f.Role == api.Configures) && f.startsOwn() && f.Index(api.String) < 0
		if !isMaker || f.Index(api.Path, api.File, api.Descriptor) >= 0 || f.Index(api.Bytes) >= 0 && !f.isVersion(f.Index(api.Bytes)) || !d.goesOn() {
			continue
		}
		// It may want the version that it was built with, or the size of a structure, and then does more than fail.
		if a := d.fit(empty, f, nil); a != nil {
			if s := d.open(a.plan, spot{index: len(a.plan)}, empty.data); len(s.objects) > 0 && (!a.isFake || f.startsOwn()) {
				d.contexts = append(d.contexts, &context{state: s, maker: f})
			}
		}
	}
	for _, c := range d.contexts[1:] {
		d.addHelpers(c)
	}
}

// initialised calls what must come before all else, which takes nothing and makes nothing.
func (d *discovery) initialised() *state {
	const mostCalls = 2
	s := d.open(nil, spot{}, d.samples[0])
	for _, f := range d.functions {
		if len(f.Params) > 0 || !f.words.Have("init initialize initialise startup") || f.Result.Kind.IsObject() || len(s.plan) == mostCalls {
			continue
		}
		if a := d.fit(s, f, nil); a != nil {
			s = d.open(a.plan, spot{index: len(a.plan)}, s.data)
		}
	}
	return s
}

// addHelpers makes the objects that are made for a context's own, and that its functions may need beside it.
func (d *discovery) addHelpers(c *context) {
	const mostObjects = 3
	for _, f := range d.functions {
		if f.Role != api.Creates || len(f.Params) != 1 || !mayBeObject(&f.Result) || !f.Fresh && f.isGuessed() && !f.words.Have("create new") || len(c.objects) >= mostObjects || !d.goesOn() {
			continue
		}
		if a := d.fitOn(c.state, f, func(o object) bool { return !o.parent }); a != nil && !slices.ContainsFunc(d.contexts, func(other *context) bool { return other.maker == f }) {
			if s := d.open(a.plan, spot{index: len(a.plan)}, c.data); len(s.objects) > len(c.objects) {
				c.state = s
			}
		}
	}
}

// contextsFor returns the empty context, and the few whose objects are likeliest to be for a function.
func (d *discovery) contextsFor(f *function, way feed) []*context {
	most := 4
	if way.fields != nil { // one function may run all of a library's decoders
		most = 12
	}
	all := slices.DeleteFunc(slices.Clone(d.contexts[1:]), func(c *context) bool {
		return c.maker == f || c.maker.writes() || !slices.ContainsFunc(c.objects, func(o object) bool {
			slot := d.slotFor(o, f)
			_, isTaken := way.args[slot]
			return slot >= 0 && !isTaken
		})
	})
	likeness := func(c *context) int {
		if areOpposed(c.maker.words, api.Words{"write"}) { // it is of the half that reads, which is as good as a word in common
			return affinity(f, c.maker) + affinity(c.maker, c.maker)/len(c.maker.words)/3
		}
		return affinity(f, c.maker)
	}
	slices.SortStableFunc(all, func(a, b *context) int { return likeness(b) - likeness(a) })
	return append(d.contexts[:1:1], all[:min(len(all), most)]...)
}

// maySetUp reports whether a function may come before the data. One that is given our memory may keep it, and want more later.
func (f *function) maySetUp() bool {
	return !f.frees() && f.Role != api.Inspects && f.Index(api.Length) < 0 && f.Role != api.Destroys && f.Index(api.Out, api.Buffer, api.Bytes, api.File, api.Descriptor) < 0 &&
		(f.Role != api.Creates || !f.constructs() && !f.Result.Kind.IsObject()) && !f.writes()
}

func (e *explorer) fitSetting(s *state, f *function) *addition {
	a := e.fitAny(s, f, func(o object) bool { return !o.parent })
	if a == nil || len(a.nodes) > 1 || usesTwo(s, a.nodes[0]) && f.Role == api.Edits {
		return nil
	}
	return a
}

// settingsOf leaves out those of a size or a limit, for which the numbers that are tried would add edges only by being too small.
func (d *discovery) settingsOf(c *context) []*addition {
	if c.settings == nil {
		c.settings = []*addition{}
		for _, f := range d.functions {
			if f.maySetUp() && !c.plan.calls(f) && !f.words.Have("size limit limits max reset") && d.goesOn() {
				if a := d.fitSetting(c.state, f); a != nil {
					c.settings = append(c.settings, a)
				}
			}
		}
	}
	return c.settings
}

const setUpWords = "setup configure"

// withConfiguration adds the call that gives an object its options, which a library asks for even if they change nothing.
func (d *discovery) withConfiguration(p *parser) plan {
	s := d.open(p.plan, p.plan.beforeInput(), p.data)
	all := slices.DeleteFunc(slices.Clone(d.functions), func(f *function) bool { return !f.words.Have(setUpWords) || !f.maySetUp() || len(f.Params) != 2 })
	for _, f := range closest(p.last, all) {
		a := d.fitOn(s, f, func(o object) bool { return !o.parent })
		if a != nil && len(a.nodes) > 2 && 10*len(d.ownEdges(a.plan, p.data)) > 9*len(d.ownEdges(p.plan, p.data)) && d.passesChecks(a.plan, p.data) {
			return a.plan
		}
	}
	return p.plan
}

// withSetUp adds the calls, before the data, with which it leads to enough more edges for their cost.
func (d *discovery) withSetUp(p *parser) plan {
	const mostCalls, leastShare = 6, 50 // a call must add a fiftieth
	best, settings := p.plan, slices.Clone(d.settingsOf(p.context))
	for range mostCalls {
		where, own, gains := best.beforeInput(), d.ownEdges(best, p.data), map[*addition]int{}
		// What a call reaches by itself is no gain. Of two that gain about as much, the one that does less, or has a verb that we know, is the one that is meant.
		settings = slices.DeleteFunc(settings, func(a *addition) bool {
			if a.f == p.f || a.f.words.Have("ignore skip disable") || !d.goesOn() {
				return true
			}
			longer := best.insert(where, a.nodes...)
			gain := len(d.ownEdges(longer, p.data)) - len(own)
			if gains[a] = leastShare*gain - a.gain; a.f.Role != api.Other {
				gains[a] += leastShare
			}
			return gain <= len(own)/leastShare
		})
		slices.SortStableFunc(settings, func(a, b *addition) int { return gains[b] - gains[a] })
		cost := d.cost(best, p.data)
		first := slices.IndexFunc(settings, func(a *addition) bool {
			longer := best.insert(where, a.nodes...)
			slower := d.cost(longer, p.data)
			pays := slower < cost+cost/2 || worthOf(d.ownEdges(longer, p.data), slower) > worthOf(own, cost) // less may be noise
			return pays && d.try(longer, garbage(p.data, 0)).survives() && d.holdsGenerally(longer, len(longer)-1, p.data)
		})
		if first < 0 {
			break
		}
		best, settings = best.insert(where, settings[first].nodes...), settings[first+1:]
	}
	return best
}

// ownEdges are those that a plan reaches beyond its set-up. One that does not survive has none.
func (e *explorer) ownEdges(p plan, data []byte) edges {
	if o := e.try(p, data); o.survives() {
		return o.edges.minus(e.try(p[:p.firstInput()], data).edges)
	}
	return nil
}

// withoutIdle drops the helpers that no call takes.
func (e *explorer) withoutIdle(p plan) plan {
	for i := p.firstInput() - 1; i > 0; i-- {
		isUsed := slices.ContainsFunc(p, func(n node) bool { return n.uses(p[i].To.Name) })
		if f := e.of(p[i]); f != nil && f.Role == api.Creates && p[i].To.Name != "" && !isUsed && len(p[i].Args) == 1 && p[i].Args[0].Kind == calllist.Variable && f.Result.Kind.IsObject() {
			p = p.without(i)
		}
	}
	return p
}

package calls

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// ErrNoTaker is for a library in which no function was seen to look at data.
var ErrNoTaker = errors.New("no exported function was seen to take data")

// A parser is a plan whose calls are given the data.
type parser struct {
	f    *function
	plan plan
	data []byte
	// edges are those that come after the set-up.
	edges edges
	cost  time.Duration
	way   feed
	// isFake is as in a choice.
	isFake bool
}

// discovery is an explorer that has yet to find the first lists.
type discovery struct {
	*explorer
	contexts []*context
	until    time.Time
}

const (
	// mostLists is more than the formats that one library has parsers for.
	mostLists = 6
	// mostRescues is how many of the calls that seem to ignore the data are tried with others, which takes some hundred runs each.
	mostRescues = 24
)

// Discover fills in the Lists, in about so much time at most. The samples are what the data is likely to be like.
// The calls that a client was seen to make, if any, come first.
func (l *Library) Discover(lab Lab, recorded calllist.List, samples [][]byte, limit time.Duration) error {
	d := &discovery{explorer: newExplorer(l, lab, rand.New(rand.NewPCG(0, 0)))}
	d.samples, d.unarmed, d.GoesOn = samples, map[string]int{}, func() bool { return time.Now().Before(d.until) }
	began := time.Now()
	allow := func(share float64) { d.until = began.Add(time.Duration(share * float64(limit))) }

	allow(0.15)
	d.findContexts()
	allow(0.4)
	parsers, deaf := d.findParsers()
	allow(0.6)
	parsers = append(parsers, d.rescue(deaf, parsers)...)
	chosen := choose(parsers)
	for i, p := range chosen {
		allow(1 - 0.4/float64(int(2)<<i)) // the best needs the most
		d.complete(p)
	}
	if p := flatten(recorded, 0); recorded.Check() == nil && d.looksAtData(p, samples[0]) && d.holdsGenerally(p, len(p)-1, samples[0]) {
		l.Lists = append(l.Lists, Found{recorded, samples[0]})
	}
	for _, p := range choose(chosen) {
		l.Lists = append(l.Lists, Found{l.listOf(p.plan.tidy()), p.data})
	}
	if d.err == nil && len(l.Lists) == 0 {
		return ErrNoTaker
	}
	return d.err
}

// findParsers tries each way of giving each function the data. Deaf are those that survive, but do not seem to look at it.
func (d *discovery) findParsers() (parsers, deaf []*parser) {
	takers := slices.Clone(d.functions)
	isLikely := func(f *function) bool { return f.Role == api.Parses || f.Role == api.Creates || f.Role == api.Other }
	takers = append(slices.DeleteFunc(slices.Clone(takers), func(f *function) bool { return !isLikely(f) }), slices.DeleteFunc(takers, isLikely)...)
	for _, f := range takers {
		if f.frees() && f.Role != api.Parses || f.words.Have("write save print compile") && !f.words.Have("read load parse") {
			continue
		}
		for _, way := range d.feedsOf(f) {
			known := len(parsers)
			for i, c := range d.contextsFor(f, way) {
				if i == 1 && len(parsers) > known && !parsers[known].isFake {
					break // it needs no object, and may mind which it gets
				}
				switch p := d.attempt(c, f, way); {
				case p == nil:
				case d.looksAtData(p.plan, p.data):
					parsers = d.keepIfSound(parsers, p)
				case len(c.objects) == 0 && f.Index(api.Handle) == 0: // it has only seen that it has no object
				case !way.isHunch || f.Role == api.Parses || way.args[f.Index(api.Callback)].Kind.GivesInput():
					deaf = append(deaf, p)
				}
			}
		}
	}
	return parsers, deaf
}

// attempt returns nil if the call does not survive, or there is no more time.
func (d *discovery) attempt(c *context, f *function, way feed) *parser {
	fixed, ok := d.fixedFor(c.state, f, way)
	if !ok || !d.goesOn() {
		return nil
	}
	for _, o := range c.objects { // the context's own object must be used
		slot := d.slotFor(o, f)
		if _, isTaken := fixed[slot]; way.fields == nil && !o.parent && slot >= 0 && !isTaken {
			fixed = map[int]choice{slot: {Value: variable(o.place)}}
			for i, arg := range way.args {
				fixed[i] = arg
			}
			break
		}
	}
	if len(c.objects) > 0 && len(fixed) == len(way.args) {
		return nil
	}
	a := d.fit(c.state, f, fixed)
	if a == nil {
		return nil
	}
	return &parser{f: f, plan: a.plan, data: c.data, way: way, isFake: a.isFake || len(c.objects) == 0 && d.needsInit(f)}
}

// needsInit reports whether a function takes a structure of the caller's that another is there to initialise. On zeros it may hang.
func (d *discovery) needsInit(f *function) bool {
	return f.Role != api.Creates && !f.isGuessed() && slices.ContainsFunc(d.contexts[1:], func(c *context) bool {
		return slices.ContainsFunc(c.objects, func(o object) bool { return o.isOwn && d.suits(o, f, 0) })
	})
}

// keepIfSound adds a parser, with its best sample, unless it is called wrongly. One that takes bytes for a
// structure, or for as many as it wants, crashes on short data. Where the types say that the call is right, that is a bug.
func (d *discovery) keepIfSound(parsers []*parser, p *parser) []*parser {
	const mostSamples = 128
	crashes, samples := 0, d.samples[:min(len(d.samples), mostSamples)]
	setUp := d.try(p.plan[:p.plan.firstInput()], p.data).edges
	p.edges = nil
	for _, data := range samples {
		if o := d.try(p.plan, data); !o.survives() {
			crashes++
		} else if own := o.edges.minus(setUp); len(own) > len(p.edges) {
			p.data, p.edges = data, own
		}
	}
	if !d.heedsLength(p) {
		return parsers
	}
	isSure := !p.way.isHunch && (!p.f.isGuessed() || p.f.Index(api.Length) >= 0)
	for _, short := range [][]byte{p.data[:len(p.data)/2], p.data[:min(len(p.data), 1)], nil} {
		if !isSure && (!d.try(p.plan, short).survives() || !d.passesChecks(p.plan, short)) {
			return parsers
		}
	}
	if isCommon(crashes, len(samples)-crashes) || !d.passesChecks(p.plan, p.data) {
		return parsers
	}
	p.cost = d.cost(p.plan, p.data)
	return append(parsers, p)
}

// heedsLength is false for a call that does the same whatever it is told of the data's length, by an argument or by a reader.
func (d *discovery) heedsLength(p *parser) bool {
	at := p.plan.firstInput()
	for arg, v := range p.plan[at].Args {
		one, other := v, number(0)
		if other.Wide = v.Wide; v.Kind == calllist.Reader {
			one, other = calllist.Value{Kind: calllist.Echo, N: v.M}, calllist.Value{Kind: calllist.Returns}
		} else if v.Kind != calllist.Size {
			continue
		}
		a, b := d.try(p.plan.withArg(at, arg, one), p.data), d.try(p.plan.withArg(at, arg, other), p.data)
		return a.Status != b.Status || !slices.Equal(a.edges, b.edges)
	}
	return true
}

// rescue tries the calls that seem to ignore the data with one call before them, and else with one after.
func (d *discovery) rescue(deaf, known []*parser) (parsers []*parser) {
	deaf = slices.DeleteFunc(deaf, func(p *parser) bool {
		return p.isFake || p.f.Role == api.Inspects || p.f.Role == api.Edits && p.f.Index(api.Length) < 0 || p.f.Role == api.Configures && p.f.Index(api.Callback, api.File, api.Length) < 0 && !p.f.takesSizedClass()
	})
	slices.SortStableFunc(deaf, func(a, b *parser) int { return b.promise() - a.promise() })
	var done []*function
	for _, p := range deaf[:min(len(deaf), mostRescues)] {
		if slices.Contains(done, p.f) || slices.ContainsFunc(known, func(other *parser) bool { return other.f == p.f }) {
			continue
		}
		for _, more := range []func(*parser) plan{d.withFollower, d.withSetUp} {
			longer := *p
			if longer.plan = more(p); len(longer.plan) > len(p.plan) && d.looksAtData(longer.plan, p.data) {
				before := len(parsers)
				if parsers = d.keepIfSound(parsers, &longer); len(parsers) > before {
					done = append(done, p.f)
					break
				}
			}
		}
	}
	return parsers
}

// promise is higher for a call that is likelier to start a parser.
func (p *parser) promise() int {
	score := 0
	for weight, holds := range []bool{
		p.f.Index(api.Length, api.File) >= 0 || p.f.takesSizedClass(), !p.way.isHunch, p.f.Role == api.Parses || p.f.words.Have("read input io open init feed source src"),
	} {
		if holds {
			score += 1 + weight
		}
	}
	return score
}

// withFollower adds the call that does most with the data, of the largest that could.
func (d *discovery) withFollower(p *parser) plan {
	const mostFollowers = 16
	s := d.open(p.plan, d.tip(p.plan), p.data)
	best, most, tried := p.plan, 0, 0
	for _, f := range d.functions {
		takesIt := len(s.objects) == 0 || slices.ContainsFunc(s.objects, func(o object) bool { return o.hasData && d.slotFor(o, f) >= 0 })
		if !takesIt || f == p.f || !f.mayFollow() || areOpposed(f.words, api.Words{"read"}) || f.Role == api.Configures || tried >= mostFollowers || !d.goesOn() {
			continue
		}
		tried++
		if a := d.fitAny(s, f, hasData); a != nil && a.gain > most && !a.isFake && d.looksAtData(a.plan, p.data) {
			best, most = a.plan, a.gain
		}
	}
	return best
}

// choose keeps the parsers that reach most, and those that add much to them. A large parser that rejects the samples is kept too.
func choose(parsers []*parser) (chosen []*parser) {
	parsers = slices.Clone(parsers)
	slices.SortStableFunc(parsers, func(a, b *parser) int { return cmp.Compare(b.worth(), a.worth()) })
	var reached edges
	for _, p := range parsers {
		isTwin := slices.ContainsFunc(chosen, func(other *parser) bool { return other.f == p.f })
		fresh, best := p.edges.beyond(reached), parsers[0]
		isLarge := p.f.Role == api.Parses && 4*p.f.Reach >= best.f.Reach && 2*fresh >= len(p.edges)
		if len(chosen) == 0 || len(chosen) < mostLists && !isTwin && !p.isFake && (isLarge || 4*fresh >= len(best.edges) && p.isLikely()) {
			chosen, reached = append(chosen, p), reached.union(p.edges)
		}
	}
	return chosen
}

// isLikely is false for a call that only stores the data, as a setter or the maker of a value does.
func (p *parser) isLikely() bool {
	return p.f.Role == api.Parses || p.f.Role == api.Other || p.f.Role == api.Creates && (p.f.words.Have("open init") || p.f.Class != "") || p.f.Index(api.Callback, api.File) >= 0
}

// worth prefers bytes in memory, which are the quickest, and the plainest call of several that do as much.
func (p *parser) worth() float64 {
	worth := worthOf(p.edges, p.cost) * (1 - 0.04*float64(len(p.f.Params)))
	for _, arg := range p.way.args {
		switch arg.Kind {
		case calllist.Path, calllist.File, calllist.Descriptor:
			worth *= 0.85
		case calllist.Filler: // the library never sees the data's end
			worth *= 0.9
		default:
		}
	}
	if !p.isLikely() || p.isFake && p.f.Params[0].Kind.IsObject() {
		worth /= 2
	}
	return worth
}

// complete makes a whole harness of a parser.
func (d *discovery) complete(p *parser) {
	whole := *p
	if whole.plan = d.withSetUp(p); len(d.keepIfSound(nil, &whole)) > 0 {
		*p = whole
	}
	for i := p.plan.firstInput(); i < len(p.plan); i++ {
		if guarded := d.guard(p.plan, i, p.data); guarded[i].Block != p.plan[i].Block {
			p.plan = guarded[:i+1].insert(spot{i + 1, 1}, guarded[i+1:]...)
		}
	}
	p.plan = d.followUp(p.plan, p.data)
	p.plan = d.tearDown(d.withoutIdle(p.plan), p.data)
	p.edges = d.ownEdges(p.plan, p.data)
}

package calls

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

var (
	// ErrNoTaker is for a library in which no function was seen to look at data.
	ErrNoTaker = errors.New("no exported function was seen to take data")
	// ErrNoTime is that, when not all have been tried.
	ErrNoTime = fmt.Errorf("%w in time", ErrNoTaker)
	// ErrNoRun is for a driver that fails before its first call.
	ErrNoRun = errors.New("even a run with no calls fails")
)

// A parser is a plan whose calls are given the data.
type parser struct {
	// f is given the data, and last is the first to look at it.
	f, last *function
	context *context
	plan    plan
	data    []byte
	// edges are those that the samples reach after the set-up, and deep are those of them that garbage does not.
	edges, deep edges
	cost        time.Duration
	way         feed
	// isFake is as in a choice.
	isFake bool
}

// discovery is an explorer that has yet to find the first lists.
type discovery struct {
	*explorer
	contexts []*context
	// steps are the functions that may take the data further, the likeliest first.
	steps []*function
	until time.Time
	// wasLate is set once something has been left out for lack of time.
	wasLate bool
}

func (d *discovery) hasTime() bool {
	isLate := !time.Now().Before(d.until)
	d.wasLate = d.wasLate || isLate
	return !isLate
}

// Discover fills in the Lists, in about so much time at most. The samples are what the data is likely to be like.
// The calls that a client was seen to make, if any, come first.
func (l *Library) Discover(lab Lab, recorded calllist.List, samples [][]byte, limit time.Duration) error {
	d := &discovery{explorer: newExplorer(l, lab, rand.New(rand.NewPCG(0, 0)))}
	d.samples, d.unarmed, d.GoesOn = samples, map[string]int{}, d.hasTime
	began := time.Now()
	allow := func(share float64) { d.until = began.Add(time.Duration(share * float64(limit))) }

	allow(0.1)
	d.findContexts()
	d.findSteps()
	allow(0.35)
	parsers, deaf := d.findParsers()
	allow(0.55)
	parsers = append(parsers, d.rescue(deaf, parsers)...)
	allow(0.6)
	var whole []*parser
	for i, p := range d.leads(parsers) {
		allow(0.8 - 0.2/float64(int(2)<<i)) // the best needs the most
		whole = append(whole, d.complete(p)...)
	}
	chosen := d.finalists(whole)
	for i, p := range chosen {
		allow(1 - 0.2/float64(int(2)<<i))
		d.finish(p)
	}
	allow(1)
	if chosen = choose(chosen); len(chosen) > 0 {
		chosen = slices.Insert(chosen, 1, d.siblings(chosen[0])...)
	}
	if p := flatten(recorded, 0); recorded.Check() == nil && d.looksAtData(p, samples[0]) && d.holdsGenerally(p, len(p)-1, samples[0]) {
		l.Lists = append(l.Lists, Found{recorded, samples[0]})
	}
	for _, p := range chosen[:min(len(chosen), mostLists)] {
		l.Lists = append(l.Lists, Found{l.listOf(p.plan.tidy()), p.data})
	}
	if len(l.Lists) == 0 {
		return d.whyNone()
	}
	return d.err
}

func (d *discovery) whyNone() error {
	switch idle := d.try(nil, d.samples[0]); {
	case d.err != nil:
		return d.err
	case idle.Status == exec.Crashed || idle.survives() && idle.ExitCode != finished:
		return ErrNoRun
	case d.wasLate:
		return ErrNoTime
	}
	return ErrNoTaker
}

// findParsers tries each way of giving each function the data. Deaf are those that survive, but do not seem to look at it.
func (d *discovery) findParsers() (parsers, deaf []*parser) {
	takers := slices.Clone(d.functions)
	rank := func(f *function) int {
		return slices.Index([]bool{!f.writes() && (f.Role == api.Parses || f.opens()), !f.writes() && (f.Role == api.Creates || f.Role == api.Other), true}, true)
	}
	slices.SortStableFunc(takers, func(a, b *function) int { return rank(a) - rank(b) })
	for _, f := range takers {
		if f.frees() && f.Role != api.Parses || (f.words.Have("write save print") || f.words.Have("compile") && f.Index(api.Length) < 0) && !f.words.Have("read load parse") ||
			f.writes() && slices.ContainsFunc(parsers, (*parser).isLikely) {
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
					if d.isSound(p) {
						parsers = append(parsers, p)
					}
				case len(c.objects) == 0 && f.Index(api.Handle) == 0: // it has only seen that it has no object
				case !way.isHunch || way.fields == nil && (f.Role == api.Parses || f.opens()) || way.args[f.Index(api.Callback)].Kind.GivesInput():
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
	return &parser{f: f, last: f, context: c, plan: a.plan, data: c.data, way: way, isFake: a.isFake || len(c.objects) == 0 && d.needsInit(f)}
}

// needsInit reports whether a function takes a structure of the caller's that another is there to initialise. On zeros it may hang.
func (d *discovery) needsInit(f *function) bool {
	return f.Role != api.Creates && !f.isGuessed() && slices.ContainsFunc(d.contexts[1:], func(c *context) bool {
		return slices.ContainsFunc(c.objects, func(o object) bool { return o.isOwn && d.suits(o, f, 0) })
	})
}

// survey gives a parser its best sample, its edges and its cost. It reports whether most samples survive.
func (d *discovery) survey(p *parser) bool {
	const mostSamples = 128
	crashes, most, samples := 0, 0, d.samples[:min(len(d.samples), mostSamples)]
	setUp := d.try(p.plan[:p.plan.firstInput()], p.data).edges
	p.edges = nil
	for _, data := range samples {
		if o := d.try(p.plan, data); !o.survives() {
			crashes++
		} else if own := o.edges.minus(setUp); len(own) > most {
			p.data, p.edges, most = data, p.edges.union(own), len(own)
		} else {
			p.edges = p.edges.union(own)
		}
	}
	p.deep, p.cost = p.edges.minus(d.try(p.plan, garbage(p.data, 0)).edges), d.cost(p.plan, p.data)
	return !isCommon(crashes, len(samples)-crashes)
}

// isSound surveys a parser, and is false for one that is called wrongly. One that takes bytes for a structure, or
// for as many as it wants, crashes on short data. Where the types say that the call is right, that is a bug.
func (d *discovery) isSound(p *parser) bool {
	if d.takesName(p.plan) || !d.survey(p) || !d.heedsLength(p) {
		return false
	}
	isSure := !p.way.isHunch && (!p.f.isGuessed() || p.f.Index(api.Length) >= 0) && !p.takesOptions()
	for _, short := range [][]byte{p.data[:len(p.data)/2], p.data[:min(len(p.data), 1)], nil} {
		if !isSure && (!d.try(p.plan, short).survives() || !d.passesChecks(p.plan, short)) {
			return false
		}
	}
	return d.passesChecks(p.plan, p.data)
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

// complete gives a parser its set-up, its guards and its further steps, of which there may be several ways.
func (d *discovery) complete(p *parser) []*parser {
	for _, more := range []func(*parser) plan{d.withConfiguration, d.withSetUp} {
		whole := *p
		if whole.plan = more(p); len(whole.plan) > len(p.plan) && d.isSound(&whole) {
			*p = whole
		}
	}
	for i := p.plan.firstInput(); i < len(p.plan); i++ {
		if guarded := d.guard(p.plan, i, p.data); guarded[i].Block != p.plan[i].Block {
			p.plan = guarded[:i+1].insert(spot{i + 1, 1}, guarded[i+1:]...)
		}
	}
	return d.advance(p)
}

// finish makes a whole harness of a parser.
func (d *discovery) finish(p *parser) {
	p.plan = d.followUp(p.plan, p.data)
	p.plan = d.withMemoryLimit(p)
	d.addOptions(p)
	p.plan = d.tearDown(d.withoutIdle(p.plan), p.data)
	p.edges = p.edges.union(d.ownEdges(p.plan, p.data))
}

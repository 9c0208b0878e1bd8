package calls

import (
	"slices"
	"strings"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A call that does not look at the data may carry it to a later one, in a stream or in a decoder's source.

// rescue tries the calls that seem to ignore the data with one call after them, and else with one before.
func (d *discovery) rescue(deaf, known []*parser) (parsers []*parser) {
	// Each takes some hundred runs. A library has a few ways in, such as from memory, a file and a callback, which lead to the same.
	const mostTried, enough = 24, 3
	deaf = slices.DeleteFunc(deaf, func(p *parser) bool {
		return p.isFake || p.f.Role == api.Inspects || p.f.Role == api.Edits && p.f.Index(api.Length) < 0 || p.f.Role == api.Configures && p.f.Index(api.Callback, api.File, api.Length) < 0 && !p.f.takesSizedClass()
	})
	slices.SortStableFunc(deaf, func(a, b *parser) int { return b.promise() - a.promise() })
	var done []*function
	deep := 0
	for _, p := range deaf[:min(len(deaf), mostTried)] {
		if deep == enough || slices.Contains(done, p.f) || slices.ContainsFunc(known, func(other *parser) bool { return other.f == p.f }) {
			continue
		}
		var found []*parser
		for _, carrier := range d.switched(p) {
			if len(found) == 0 {
				found = d.withFollowers(carrier)
			}
		}
		if longer := *p; len(found) == 0 {
			if longer.plan = d.withSetUp(p); len(longer.plan) > len(p.plan) && d.looksAtData(longer.plan, p.data) && d.isSound(&longer) {
				found = append(found, &longer)
			}
		}
		if parsers = append(parsers, found...); len(found) > 0 {
			if done = append(done, p.f); len(found[0].deep) >= leastDepth {
				deep++
			}
		}
	}
	return parsers
}

// opens also finds the word in a name such as fopen.
func (f *function) opens() bool {
	return slices.ContainsFunc(f.words, func(word string) bool { return strings.HasSuffix(word, "open") })
}

// promise is higher for a call that is likelier to start a parser.
func (p *parser) promise() int {
	score := 0
	for weight, holds := range []bool{
		p.plan.has(calllist.Data),
		p.f.Index(api.Length, api.File, api.Path) >= 0 || p.plan.has(calllist.Size) || p.f.takesSizedClass(), !p.way.isHunch, p.f.Role == api.Parses || p.f.opens() || p.f.words.Have("read input io init feed source src stream"),
		!p.f.writes(),
	} {
		if holds {
			score += 1 + weight
		}
	}
	return score
}

// switched returns a carrier, and it with each flag set. That it has opened a file for writing does not show in its own edges.
func (d *discovery) switched(p *parser) []*parser {
	all, last := []*parser{p}, len(p.plan)-1
	for arg, v := range p.plan[last].Args {
		if v.N++; v.N == 1 && d.isFreeNumber(p.plan[last], arg) && p.plan[last].hasPath() && d.param(p.plan[last], arg).Kind == api.Integer {
			other := *p
			other.plan = p.plan.withArg(last, arg, v)
			all = append(all, &other)
		}
	}
	return all
}

// withFollowers adds the calls that do most with the data. One that only reads a header is kept too, since later steps may do more.
func (d *discovery) withFollowers(p *parser) (found []*parser) {
	const mostTried = 48
	s, joined, tried := d.open(p.plan, d.tip(p.plan), p.data), map[*context]*state{}, 0
	for _, f := range d.steps {
		takesIt := !s.mayHaveObjects || slices.ContainsFunc(s.objects, func(o object) bool { return o.hasData && d.slotFor(o, f) >= 0 })
		if !takesIt || f == p.f || f.Role == api.Destroys || tried >= mostTried || !d.goesOn() {
			continue
		}
		tried++
		longer := d.follow(p, p.context, d.fitAny(s, f, hasData))
		for _, c := range d.partnersFor(s, f) {
			if longer != nil && longer.context.maker != c.maker {
				break
			} else if joined[c] == nil {
				joined[c] = d.join(c, p)
			}
			if other := d.follow(p, c, d.fitOn(joined[c], f, func(object) bool { return true })); other != nil && (longer == nil || len(other.deep) > len(longer.deep)) {
				longer = other
			}
		}
		if longer != nil {
			d.tune(longer)
			found = append(found, longer)
		}
	}
	kept := choose(found)
	if at := slices.IndexFunc(found, func(p *parser) bool { return p.last.words.Have("header info") }); at >= 0 && !slices.Contains(kept, found[at]) {
		return append(kept, found[at])
	}
	return kept
}

// follow returns nil unless an addition makes a parser of a carrier.
func (d *discovery) follow(p *parser, c *context, a *addition) *parser {
	if a == nil || a.isFake || a.gain == 0 || !d.looksAtData(a.plan, p.data) {
		return nil
	}
	longer := *p
	if longer.plan, longer.last, longer.context = a.plan, a.f, c; !d.isSound(&longer) {
		return nil
	}
	return &longer
}

// partnersFor returns the contexts for a function that takes a second object, as a codec beside a stream.
func (d *discovery) partnersFor(s *state, f *function) (all []*context) {
	takes := len(slices.DeleteFunc(slices.Clone(f.Params), func(p api.Param) bool { return p.Kind != api.Handle && p.Kind != api.Unknown }))
	if len(s.objects) != 1 || s.objects[0].index < s.plan.firstInput() || takes < 2 || f.Index(api.Handle) < 0 {
		return nil
	}
	for _, c := range d.contextsFor(f, feed{})[1:] {
		if c.objects[0].kind == "" || c.objects[0].kind != s.objects[0].kind {
			all = append(all, d.formatsOf(c)...)
		}
	}
	return all
}

// formatsOf returns a context, and it with each other value for which a maker that takes only a number makes an object.
// A function may not touch its other arguments until that is the data's format.
func (d *discovery) formatsOf(c *context) []*context {
	if c.formats != nil {
		return c.formats
	}
	c.formats = []*context{c}
	if at := c.objects[0].index; len(c.maker.Params) == 1 && len(c.maker.Params[0].Values) > 0 {
		for _, p := range d.othersAt(c.plan, at, 0) {
			if s := d.open(p, c.at, c.data); len(s.objects) == len(c.objects) {
				c.formats = append(c.formats, &context{state: s, maker: c.maker})
			}
		}
	}
	return c.formats
}

// join makes a carrier's call after those of a context.
func (d *discovery) join(c *context, p *parser) *state {
	fixed := map[int]choice{}
	for arg, v := range p.plan[len(p.plan)-1].Args {
		if v.Place.Name == "" {
			fixed[arg] = choice{Value: v}
		}
	}
	if a := d.fit(c.state, p.f, fixed); a != nil {
		return d.open(a.plan, spot{index: len(a.plan)}, p.data)
	}
	return &state{}
}

// mayTakeOptions is for a parser of an object whose last argument is a string.
func (f *function) mayTakeOptions() bool {
	last := len(f.Params) - 1
	return f.Role == api.Parses && last > 0 && f.Params[0].Kind == api.Handle && f.Index(api.String, api.Bytes, api.Path) == last && !f.words.Have("string str text file")
}

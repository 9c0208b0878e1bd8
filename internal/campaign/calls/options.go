package calls

import (
	"slices"
	"time"

	"spotfuzz/internal/target/api"
)

// Some options do nothing for a sample. They let damaged data past a checksum, or convert kinds of data that the sample is not.

// addOptions adds the one with which damaged data gets furthest, and then those that do most with the variants which that lets in.
func (d *discovery) addOptions(p *parser) {
	const parts, mostCalls = 6, 6
	if p.context.maker == nil || !slices.ContainsFunc(d.settingsOf(p.context), isOption) || !d.goesOn() {
		return
	}
	damaged := [][]byte{p.data}
	for n := 1; n < parts && len(p.data) > 0; n++ {
		at := n * len(p.data) / parts
		damaged = append(damaged, withByte(p.data, at, p.data[at]^1))
	}
	best := d.withBest(p.context, p.plan, damaged, 1, func(p plan) int { return -d.distance(p, damaged) })
	others := d.variety(best, p.data)
	if best = d.withBest(p.context, best, others, mostCalls, func(p plan) int { return d.reachOf(p, others).sum }); len(best) > len(p.plan) {
		fresh := d.reachOf(best, others).edges.minus(d.reachOf(p.plan, others).edges)
		p.plan, p.edges, p.deep = best, p.edges.union(fresh), p.deep.union(fresh)
	}
}

// withMemoryLimit sets the library's own, if it has one. Otherwise each mutant that claims a huge size has that much cleared.
func (d *discovery) withMemoryLimit(p *parser) plan {
	const limit = 8 << 20 // which takes a few milliseconds
	s := d.open(p.plan, p.plan.beforeInput(), p.data)
	for _, f := range d.functions {
		if f.Role != api.Configures || !f.words.Have("max limit") || !f.words.Have("malloc alloc memory mem") || len(f.Params) != 2 || f.Index(api.Integer, api.Unknown) != 1 {
			continue
		}
		a := d.fitWith(s, f, func(o object) bool { return !o.parent }, map[int]choice{1: d.sized(number(limit), f.Params[1].Type)})
		if a != nil && len(d.ownEdges(a.plan, p.data)) >= len(d.ownEdges(p.plan, p.data)) {
			return a.plan
		}
	}
	return p.plan
}

func isOption(a *addition) bool { return a.f.Role == api.Configures }

// distance is how much a plan's edges for the first of some data differ from those for the others. Missing ones count most: others may be a warning's.
func (d *discovery) distance(p plan, all [][]byte) (sum int) {
	const weight = 4
	first := d.try(p, all[0]).edges
	for _, data := range all[1:] {
		other := d.try(p, data).edges
		sum += weight*first.beyond(other) + other.beyond(first)
	}
	return sum
}

// withBest adds the settings that raise a score most, and that pay for their time. The first of the data is the sample.
func (d *discovery) withBest(c *context, p plan, all [][]byte, mostCalls int, score func(plan) int) plan {
	const leastShare, mostLost = 100, 16 // a call must add a hundredth, and cost the sample at most a 16th of its edges
	with := func(a *addition) plan { return p.insert(p.beforeInput(), a.nodes...) }
	now, reached, cost := score(p), d.reachOf(p, all).sum, d.costOfAll(p, all)
	for _, a := range d.ranked(c, p, now, func(a *addition) int { return score(with(a)) }) {
		if mostCalls == 0 || p.calls(a.f) || !d.goesOn() {
			continue
		}
		longer := with(a)
		higher, more := score(longer), d.reachOf(longer, all).sum
		own, o := d.ownEdges(p, all[0]), d.try(longer, all[0])
		least := reached / leastShare
		if len(a.f.Params) == 1 { // a switch mostly converts a kind of data that the variants only begin to be
			least /= 4
		}
		if higher <= now+least || more <= reached || o.ExitCode != finished || mostLost*own.beyond(o.edges) > len(own) {
			continue
		}
		// Data that gets further may take so much longer, and a quarter more.
		if slower := d.costOfAll(longer, all); 4*slower*time.Duration(reached) < 5*cost*time.Duration(more) && d.holdsGenerally(longer, len(longer)-1, all[0]) {
			p, now, reached, cost, mostCalls = longer, higher, more, slower, mostCalls-1
		}
	}
	return p
}

// ranked returns the settings that a plan lacks and that score above so much, with each of their numbers, the best first.
func (d *discovery) ranked(c *context, p plan, least int, score func(*addition) int) (all []*addition) {
	scores := map[*addition]int{}
	for _, setting := range d.settingsOf(c) {
		if !isOption(setting) || p.calls(setting.f) || !d.goesOn() {
			continue
		}
		for _, a := range d.withEachNumber(setting) {
			if scores[a] = score(a); scores[a] > least {
				all = append(all, a)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *addition) int { return scores[b] - scores[a] })
	return all
}

// withEachNumber returns a setting, and it with all its numbers set to each that the first is compared with.
func (d *discovery) withEachNumber(a *addition) []*addition {
	const most = 4
	all, at := []*addition{a}, a.f.Index(api.Integer, api.Enum)
	if at < 0 {
		return all
	}
	for _, n := range a.f.Params[at].Values[:min(len(a.f.Params[at].Values), most)] {
		other := *a
		for arg, p := range a.f.Params {
			if p.Kind == api.Integer && len(p.Values) > 0 || arg == at {
				other.nodes = other.nodes.withArg(0, arg, d.sized(number(n), p.Type).Value)
			}
		}
		all = append(all, &other)
	}
	return all
}

// variety returns some data, and the few quick variants of it that add most edges. A header's fields mostly have small values.
func (d *discovery) variety(p plan, data []byte) [][]byte {
	const header, most, mostSlowing = 64, 6, 16
	var variants [][]byte
	for i, b := range data[:min(len(data), header)] {
		variants = append(variants, withByte(data, i, 0), withByte(data, i, b+1), withByte(data, i, 2*b), withByte(data, i, b^4), d.damaged(data))
	}
	first := d.try(p, data)
	own := make([]edges, len(variants))
	for i := 0; i < len(variants) && d.goesOn(); i++ {
		if o := d.try(p, variants[i]); o.survives() && o.Duration < mostSlowing*first.Duration {
			own[i] = o.edges
		}
	}
	all, reached := [][]byte{data}, first.edges
	for len(all) < most {
		best, gain := -1, 0
		for i := range own {
			if fresh := own[i].beyond(reached); fresh > gain {
				best, gain = i, fresh
			}
		}
		if best < 0 {
			break
		}
		all, reached = append(all, variants[best]), reached.union(own[best])
	}
	return all
}

func (d *discovery) costOfAll(p plan, all [][]byte) (sum time.Duration) {
	for _, data := range all {
		sum += d.cost(p, data) + leastCost
	}
	return sum
}

package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A call is fitted by what it does itself, but the arguments that choose a format, a mode or a limit show only in later calls.

// reach is what a plan's data lead to, beyond its set-up. Sum counts an edge for each that takes it.
type reach struct {
	edges edges
	sum   int
}

// reachOf is empty if some data does not survive.
func (e *explorer) reachOf(p plan, all [][]byte) (r reach) {
	setUp := e.try(p[:p.firstInput()], all[0]).edges
	for _, data := range all {
		o := e.try(p, data)
		if !o.survives() {
			return reach{}
		}
		own := o.edges.minus(setUp)
		r.edges, r.sum = r.edges.union(own), r.sum+len(own)
	}
	return r
}

// fewSamples are a parser's own, and enough others to have several formats among them.
func (d *discovery) fewSamples(p *parser) [][]byte {
	const most = 6
	all := [][]byte{p.data}
	for i := 0; i < len(d.samples); i += len(d.samples)/most + 1 {
		if !slices.Equal(d.samples[i], p.data) && d.try(p.plan, d.samples[i]).survives() {
			all = append(all, d.samples[i])
		}
	}
	return all
}

// tune changes each argument with which the samples get clearly further.
func (d *discovery) tune(p *parser) {
	const leastShare = 10 // a change must add a tenth
	samples, tuned := d.fewSamples(p), *p
	most := d.reachOf(p.plan, samples).edges
	for i, n := range p.plan {
		for arg := range n.Args {
			if _, isFed := p.way.args[arg]; isFed && d.of(n) == p.f {
				continue
			}
			for _, other := range d.othersAt(tuned.plan, i, arg) {
				reached := d.reachOf(other, samples).edges
				// A flag for debugging adds edges too, but more time.
				isBetter := len(reached) > len(most)+len(most)/leastShare+1 && worthOf(reached, d.costOfAll(other, samples)) > worthOf(most, d.costOfAll(tuned.plan, samples))
				// The lowest mode is the one for reading alone.
				isLower := n.hasPath() && len(d.param(n, arg).Values) > 1 && other[i].Args[arg].N >= 0 && other[i].Args[arg].N < tuned.plan[i].Args[arg].N
				if (isBetter || isLower && 2*len(reached) > len(most)) && d.passesChecks(other, p.data) {
					tuned.plan, most = other, reached
				}
			}
		}
	}
	if tuned.plan.list().String() != p.plan.list().String() && d.isSound(&tuned) {
		*p = tuned
	}
}

func (n node) hasPath() bool {
	return slices.ContainsFunc(n.Args, func(v calllist.Value) bool { return v.Kind == calllist.Path || v.Kind == calllist.Descriptor })
}

// othersAt returns a plan with each other value that an argument may have. A number of -1 often means "any", or no limit.
func (d *discovery) othersAt(p plan, i, arg int) (all []plan) {
	v, param := p[i].Args[arg], d.param(p[i], arg)
	switch {
	case !d.goesOn():
	case v.Kind == calllist.Literal && !d.of(p[i]).isVersion(arg) && param.Kind == api.String:
		return []plan{p.withArg(i, arg, number(0))}
	case param.Kind == api.Length && v.Kind == calllist.Number && p[i].Args[param.Of] == block(bufferSize):
		v.N = bufferSize
		return []plan{p.withArg(i, arg, v).withArg(i, param.Of, block(bufferSize/bufferLength*bufferSize))}
	case d.isFreeNumber(p[i], arg):
		values := numbersOf(param.Type)
		if param.Kind != api.Enum {
			values = append(values, -1)
		}
		for _, n := range values {
			if n != v.N && (param.Kind != api.Unknown || n < 0) {
				other := v
				other.N = n
				all = append(all, p.withArg(i, arg, other))
			}
		}
	}
	return all
}

// siblings are a whole parser with the other formats that its object can be made for, whether or not a sample is of those.
func (d *discovery) siblings(p *parser) (all []*parser) {
	reached, own, took := p.edges, d.ownEdges(p.plan, p.data), d.try(p.plan, p.data).Duration+leastCost
	for i, n := range p.plan[:p.plan.firstInput()] {
		for arg := range n.Args {
			if f, param := d.of(n), d.param(n, arg); f == nil || f.Role != api.Creates || param.Kind != api.Enum && (param.Kind != api.Integer || len(f.Params) > 1) {
				continue
			}
			for _, other := range d.othersAt(p.plan, i, arg) {
				sibling := *p
				if other[i].Args[arg].N < 0 || !d.goesOn() || d.try(other, p.data).Duration > 2*took { // a flag for debugging
					continue
				}
				if sibling.plan = other; 4*own.beyond(d.ownEdges(other, p.data)) > len(own) && d.isSound(&sibling) && sibling.edges.beyond(reached) > 0 {
					all, reached = append(all, &sibling), reached.union(sibling.edges)
				}
			}
		}
	}
	return all
}

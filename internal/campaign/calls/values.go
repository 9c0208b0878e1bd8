package calls

import (
	"slices"
	"time"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A Grower also changes the arguments of the calls that a list has.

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
		if g.reachesMore(changed, g.try(changed, data), data) && !g.onlySlows(changed, p, data) {
			if param.Kind != api.Enum && g.isUnchecked(p, i, arg, data) {
				return
			}
			if g.holdsGenerally(changed, len(changed)-1, data) {
				keep(changed)
			}
		}
	}
}

// onlySlows reports whether a changed plan takes many times as long for few more edges, as with a flag for debugging.
func (g *Grower) onlySlows(changed, p plan, data []byte) bool {
	const mostSlowing, quick = 8, 200 * time.Microsecond
	cost, slower := g.cost(p, data), g.cost(changed, data)
	return slower > mostSlowing*cost+quick && worthOf(g.try(changed, data).edges, slower) < worthOf(g.try(p, data).edges, cost)
}

// tryCallbacks passes the library's own callbacks, as for the type of a value, for one argument that is seen to be called.
func (g *Grower) tryCallbacks(p plan, data []byte, keep func(plan)) {
	const mostTried = 8
	var slots []argument
	for i, n := range p {
		for arg, v := range n.Args {
			if kind := g.param(n, arg).Kind; (kind == api.Callback || kind == api.Unknown) && (isZero(v) || v.Kind == calllist.Returns || v.Kind == calllist.Symbol) {
				slots = append(slots, argument{i, arg})
			}
		}
	}
	if len(slots) == 0 {
		return
	}
	at := slots[g.rng.IntN(len(slots))]
	wanted := g.param(p[at.index], at.arg).Signature
	own := slices.DeleteFunc(slices.Clone(g.functions), func(f *function) bool { return !f.isCallback(wanted) })
	if len(own) == 0 || g.try(p.withArg(at.index, at.arg, number(1)), data).survives() {
		return
	}
	for _, i := range g.rng.Perm(len(own))[:min(len(own), mostTried)] {
		changed := p.withArg(at.index, at.arg, calllist.Value{Kind: calllist.Symbol, Text: own[i].Symbol})
		if g.reachesMore(changed, g.try(changed, data), data) && g.holdsGenerally(changed, len(changed)-1, data) {
			keep(changed)
		}
	}
}

// isCallback reports whether a function is named as one is, and has a signature, if that is known.
func (f *function) isCallback(wanted *api.Function) bool {
	if len(f.words) == 0 || !f.words[len(f.words)-1:].Have("cb callback handler") || f.Role != api.Other || f.Index(api.Callback) >= 0 {
		return false
	}
	return wanted == nil || f.isGuessed() || f.Result.Kind == wanted.Result.Kind &&
		slices.EqualFunc(f.Params, wanted.Params, func(a, b api.Param) bool { return a.Type.Name == b.Type.Name })
}

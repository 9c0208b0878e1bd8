package calls

import (
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// A source is a call that gives an object which the data has made. Each function is tried once on
// each, since a getter that leads to a new part of the library has no new edge to show for that.
type source struct {
	maker *function
	plan  plan
	at    spot
	data  []byte
	// isWalk is set for a loop that gives one object after another.
	isWalk bool
	// next is the follower whose turn it is.
	next int
}

func (g *Grower) noteSources(s *state) {
	for _, o := range s.objects {
		if !o.hasData || o.maker.Role == api.Edits && o.parent || g.makers[o.maker] || len(s.plan) >= mostNodes {
			continue
		}
		found := &source{maker: o.maker, plan: s.plan, at: s.at, data: slices.Clone(s.data)}
		g.makers[o.maker], g.sources, g.waiting = true, append(g.sources, found), append(g.waiting, found)
	}
}

// takenBy tells the objects that a function may be called on. An option comes too late for one that has had the data.
func (l *Library) takenBy(s *state, f *function) func(object) bool {
	for _, o := range s.objects {
		if s.plan[o.index].To == o.place {
			o.maker.returnsObject.Store(true)
		}
	}
	return func(o object) bool {
		return o.hasData && (f.Role != api.Configures || o.index >= s.plan.firstInput()) && (!o.maker.isGuessed() || l.seemsFor(o, f))
	}
}

// seemsFor is for guessed types. A block that is filled in beside a result only says how that went.
// And an object that is made from another, as an index is, has functions that are named for it.
func (l *Library) seemsFor(o object, f *function) bool {
	if twin := o.maker.twin.Load(); twin != nil && o.parent && l.isForOthers(f, twin) {
		return false
	}
	// A getter of storage gives an array, and what follows a number is mostly a buffer to put that in.
	isStorage := o.parent && o.maker.words[max(len(o.maker.words)-1, 0):].Have("handle ptr pointer items elements values entries")
	if isStorage || f.isGuessed() && (f.Index(api.Integer, api.Float) == 0 || f.onlyFillsFirst()) {
		return false
	}
	isHelper := o.parent && o.maker.Role == api.Creates && o.maker.Index(api.Bytes, api.Length, api.File, api.Callback) < 0
	return (!o.isOwn || !o.maker.returnsObject.Load()) && (!isHelper || sharedStart(f.words, o.maker.words) >= len(o.maker.words)-1)
}

// onlyFillsFirst reports whether a function that is no setter writes to its first argument and never reads it, as it would a buffer.
func (f *function) onlyFillsFirst() bool {
	return f.Role != api.Configures && len(f.Params) > 1 && f.Params[0].Use.Has(api.Written) && !f.Params[0].Use.Has(api.Read)
}

// inside is the spot at which a call's result can be used.
func (a *addition) inside() spot {
	n := a.plan[a.index]
	if n.Block != "" {
		return spot{a.index + 1, n.depth + 1}
	}
	return spot{a.index + 1, n.depth}
}

// isNewSource reports whether a call is the first of its function that is seen to give an object.
func (g *Grower) isNewSource(a *addition, data []byte) bool {
	if g.makers[a.f] || a.f.Role == api.Edits || a.index < a.plan.firstInput() {
		return false
	}
	if a.f.Index(api.Out, api.Struct) < 0 && (!mayBeObject(&a.f.Result) || g.resultOf(a.plan, a.index, data, abi.Fast) < calllist.Text) {
		return false
	}
	return slices.ContainsFunc(g.open(a.plan, a.inside(), data).objects, func(o object) bool { return o.maker == a.f })
}

// CanExplore reports whether some source has yet to get all the functions.
func (g *Grower) CanExplore() bool {
	g.start()
	return len(g.waiting) > 0
}

// Explore tries some more of those, and passes on what reaches a new edge or crashes. Light calls share a list.
func (g *Grower) Explore(offer func(input.Input) error) error {
	from := g.waiting[0]
	s, keep := g.open(from.plan, from.at, from.data), g.keeper(from.data, offer)
	if from.next == 0 {
		g.findTwins(s)
	}
	packed := s.plan
	flush := func() {
		if len(packed) > len(s.plan) {
			if keep(packed); from.isWalk { // other data may give it the objects that these calls are new for
				g.cross(packed.tidy(), false)
			}
		}
		packed = s.plan
	}
	end := len(g.followers)
	if from.next < g.getters {
		end = g.getters
	}
	for n := 0; n < callsPerTurn && from.next < end && g.goesOn(); from.next++ {
		f := g.followers[from.next]
		if !f.mayFollow() || from.isWalk && (!f.isLight() || f == from.maker) {
			continue
		}
		a := g.fitOn(s, f, func(o object) bool { return o.maker == from.maker && g.takenBy(s, f)(o) })
		if a == nil {
			continue
		}
		switch n++; {
		case from.isWalk && !g.holds(s, a), !from.isWalk && !g.adds(s, a):
		case !f.isLight():
			keep(a.plan)
		default:
			if packed = s.pack(packed, a); len(packed)-len(s.plan) >= mostPacked {
				flush()
			}
		}
	}
	if flush(); from.next == end {
		if g.waiting = g.waiting[1:]; end < len(g.followers) { // the other sources' getters come first
			g.waiting = append(g.waiting, from)
		}
	}
	return g.err
}

// mostPacked nodes of light calls take about a microsecond.
const mostPacked = 12

// pack puts an addition to a state's plan after the others that a longer plan has there. Its variables get new names.
func (s *state) pack(longer plan, a *addition) plan {
	added := a.plan[s.at.index:][:len(a.plan)-len(s.plan)]
	old, names := s.plan.namer(), longer.namer()
	fresh := map[string]string{}
	rename := func(place *calllist.Place) {
		if place.Name == "" || old[place.Name] {
			return
		}
		if fresh[place.Name] == "" {
			fresh[place.Name] = names.fresh(place.Name).Name
		}
		place.Name = fresh[place.Name]
	}
	for i := range added {
		added = added.edit(i, func(step *calllist.Step) {
			rename(&step.To)
			for arg := range step.Args {
				rename(&step.Args[arg].Place)
			}
		})
	}
	return longer.insert(spot{index: s.at.index + len(longer) - len(s.plan)}, added...)
}

// noteWalk makes a loop of a call that gives the next object, if that comes to an end. The call either keeps its own place, or takes the last object.
func (g *Grower) noteWalk(a *addition, data []byte) {
	n, each := a.plan[a.index], a.plan.namer().fresh("each")
	last := slices.IndexFunc(n.Args, func(v calllist.Value) bool { return v.Kind == calllist.Variable })
	if !a.f.words.Have("next sibling walk iterate") || !mayBeObject(&a.f.Result) || last < 0 || n.Block != "" || n.depth >= calllist.MaxDepth-1 {
		return
	}
	repeated := a.plan.edit(a.index, func(s *calllist.Step) { s.To, s.Block, s.Test = each, calllist.While, "!=" })
	chained := repeated.withArg(a.index, last, variable(each)).insert(spot{a.index, n.depth}, assign(each, n.Args[last]))
	for before, p := range []plan{repeated, chained} {
		i := a.index + before
		if g.describe(p, spot{i + 1, n.depth}, each, data) == calllist.Zero && g.holdsGenerally(p, len(p)-1, data) {
			g.waiting = append(g.waiting, &source{maker: a.f, plan: p, at: spot{i + 1, n.depth + 1}, data: slices.Clone(data), isWalk: true})
			return
		}
	}
}

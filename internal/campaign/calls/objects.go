package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// object is something that a call has made or filled in, which later calls can take.
type object struct {
	place calllist.Place
	// kind is the name of its type, if that is known.
	kind  string
	maker *function
	// index is the maker's node, and parent is set if that took another object.
	index  int
	parent bool
	// isOwn is set for a block of the list's, and hasData for an object that the data may have changed.
	isOwn, hasData bool
}

// state is a plan with some data, and a spot at which to add a call.
type state struct {
	plan    plan
	data    []byte
	at      spot
	objects []object
	// mayHaveObjects is set if some call could have made one, with other data.
	mayHaveObjects bool
	outcome
}

// open finds the objects that are there at a spot.
func (e *explorer) open(p plan, at spot, data []byte) *state {
	s := &state{plan: e.named(p), data: data, at: at}
	s.outcome = e.try(s.plan, data)
	for i, n := range s.plan[:at.index] {
		f := e.of(n)
		if f == nil || !s.sees(i) || f.fillsIn() && f.Role != api.Creates && i < p.firstInput() { // which only serves another object
			continue
		}
		hasData, hasParent := i >= p.firstInput(), false
		for j := range s.objects {
			if o := &s.objects[j]; n.uses(o.place.Name) {
				o.hasData, hasParent = o.hasData || hasData, true
			}
		}
		for _, o := range e.outputs(s.plan, i) {
			s.mayHaveObjects = s.mayHaveObjects || o.place != n.To || f.Result.Kind != api.Unknown
			isKnown := slices.ContainsFunc(s.objects, func(known object) bool { return known.place == o.place })
			if o.maker, o.index, o.parent, o.hasData = f, i, hasParent, hasData; !isKnown && (o.isOwn && !e.onlyHolds(s, o) || !o.isOwn && e.isLive(s, o)) {
				s.objects, s.mayHaveObjects = append(s.objects, o), true
			}
		}
	}
	return s
}

// sees reports whether a node is sure to have been run by the time of the spot.
func (s *state) sees(i int) bool {
	for outer := i; outer >= 0; outer-- {
		if n := s.plan[outer]; n.Block != "" && s.plan.end(outer) > i && (s.plan.end(outer) < s.at.index || n.depth >= s.at.depth) {
			return false
		}
	}
	return true
}

// onlyHolds reports whether a block of the caller's has just got an object's address, and so is no structure.
func (e *explorer) onlyHolds(s *state, o object) bool {
	return len(s.objects) > 0 && s.objects[len(s.objects)-1].place == field(o.place, 0, 0) &&
		!slices.ContainsFunc([]int{1, 2, 3}, func(n int) bool {
			return e.describe(s.plan, s.at, field(o.place, n*e.word, 0), s.data) != calllist.Zero
		})
}

// isLive tells an object from a number or a string. One that starts with a magic word looks like a string.
func (e *explorer) isLive(s *state, o object) bool {
	is, makes := e.describe(s.plan, s.at, o.place, s.data), o.maker.Role == api.Creates || o.maker.Role == api.Parses
	if o.kind != "" && o.maker.Source > api.Mangling || makes && !o.parent {
		return is == calllist.Object || is == calllist.Text
	}
	return is == calllist.Object && (o.kind != "" || !o.maker.words.Have(contentWords))
}

// contentWords are those of a function that gives out an object's bytes.
const contentWords = "text string str name data buffer bytes val error message opaque to serialize render print"

func mayBeObject(t *api.Type) bool { return t == nil || t.Kind.IsObject() || t.Kind == api.Unknown }

// named gives a name to each result that may be an object.
func (e *explorer) named(p plan) plan {
	names := p.namer()
	for i, n := range p {
		if f := e.of(n); f != nil && n.To.Name == "" && n.Block == "" && mayBeObject(&f.Result) {
			p = p.edit(i, func(s *calllist.Step) { s.To = names.fresh(f.Result.Name, f.noun(), "obj") })
		}
	}
	return p
}

// outputs lists the places in which a call may have left an object.
func (e *explorer) outputs(p plan, i int) (all []object) {
	n, f := p[i], e.of(p[i])
	returnsArgument := slices.ContainsFunc(f.Params, func(p api.Param) bool { return p.Use.Has(api.Returned) }) && !f.Fresh && f.Role != api.Parses
	for arg, v := range n.Args {
		param := e.param(n, arg)
		isBlock := v.Kind == calllist.Variable && slices.ContainsFunc(p[:i], func(n node) bool {
			return n.Function == "" && n.To == v.Place && n.Args[0].Kind == calllist.New && !isRoom(n.Args[0])
		})
		switch {
		case v.Kind == calllist.Address && param.To != nil && mayBeObject(param.To):
			all = append(all, object{place: v.Place, kind: param.To.Name})
		case v.Kind == calllist.Address && param.To == nil:
			all = append(all, object{place: v.Place})
		case isBlock && param.IsResult && param.To != nil:
			all = append(all, object{place: field(v.Place, 0, 0), kind: param.To.Name})
		case isBlock && f.isGuessed() && param.Kind == api.Unknown:
			all = append(all, object{place: field(v.Place, 0, 0)})
			fallthrough
		case isBlock && (!f.isGuessed() || f.Role == api.Creates || f.startsOwn() && arg == 0 || n.givesInput() && f.Result.Kind != api.Handle):
			all = append(all, object{place: v.Place, kind: param.Type.Name, isOwn: true})
		}
	}
	if n.To.Name != "" && mayBeObject(&f.Result) && !returnsArgument {
		all = append(all, object{place: n.To, kind: e.kindOf(f)})
	}
	return all
}

// suits reports whether an object may be meant for a parameter.
func (e *explorer) suits(o object, f *function, i int) bool {
	p := f.Params[i]
	switch {
	case f.isMadeAt(i), areOpposed(f.words, o.maker.words) && !o.parent && o.maker.Role != api.Parses:
		return false
	case p.Type.Name != "" || o.kind != "" && !f.isGuessed():
		return p.Kind.IsObject() && e.bases.IsA(o.kind, p.Type.Name)
	case !p.Kind.IsObject() && p.Kind != api.Unknown:
		return false
	case p.Kind == api.Struct && !o.isOwn && o.hasData && (f.Role == api.Parses || f.Role == api.Inspects || f.Role == api.Creates): // it only fills that in
		return false
	case i > 0 && p.Kind == api.Handle && p.Size > 0 && p.Size <= e.word && len(p.Fields) <= 1 && (o.parent || f.Role != api.Parses): // an array, as far as its code shows
		return false
	case i == 0 && o.isOwn && o.maker.isGuessed() && (o.maker.startsOwn() || o.maker.Role == api.Creates) && sharedStart(f.words, o.maker.words) < e.prefixOf(o.maker):
		return false
	case o.parent && !o.hasData: // a helper of its parent's, which comes first
		return i > 0
	}
	return o.parent || i > 0 || !e.isForOthers(f, o.maker) && !e.isForPart(f, o.maker)
}

// slotFor returns the first parameter that an object suits, or -1. Where types are guessed, an object that is not first comes after a pointer.
func (e *explorer) slotFor(o object, f *function) int {
	for i, p := range f.Params {
		if e.suits(o, f, i) && (!f.isGuessed() || i == 0 || p.Kind.IsObject()) {
			return i
		}
	}
	return -1
}

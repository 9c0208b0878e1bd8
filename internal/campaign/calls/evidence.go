package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// In a large library with guessed types, most functions are for another type than any one object's, and many survive that for
// most data. So nothing needs to be seen wrong there: a crash counts only with evidence that each call suits its objects.

// isLarge is false for a library with so few types that a call which survives an object is likely to be meant for it.
func (l *Library) isLarge() bool {
	const mostTakers = 40 // those of three or four types
	takers := 0
	for _, f := range l.functions {
		if f.Index(api.Handle, api.Struct) >= 0 {
			takers++
		}
	}
	return takers > mostTakers
}

// isListed reports whether one of the Lists calls a function.
func (l *Library) isListed(f *function) bool {
	return slices.ContainsFunc(l.Lists, func(found Found) bool { return flatten(found.List, 0).calls(f) })
}

// isOnTheWay reports whether one of the Lists needs a call to read the data, or a client was seen to make it.
func (l *Library) isOnTheWay(f *function) bool {
	return slices.ContainsFunc(l.Lists, func(found Found) bool {
		p := flatten(found.List, 0)
		at := slices.IndexFunc(p, func(n node) bool { return l.of(n) == f })
		return at >= 0 && (f.Source == api.Client || slices.ContainsFunc(p[at:], func(n node) bool {
			return n.givesInput() || l.of(n) != nil && l.of(n).Role == api.Parses
		}))
	})
}

// crashesTooOften is for a call that no discovery has vouched for. An object of a like type, or another kind in a union, fits but for its numbers.
func (t *trial) crashesTooOften() string {
	f := t.culprit()
	if !f.isGuessed() || !t.isLarge() || t.isListed(f) || t.isTotal(f) || !isCommon(2*len(t.queue.crashers), len(t.queue.survivors)) {
		return ""
	}
	return "it crashes for too much of the data to be meant for this object"
}

// lacksEvidence leaves out the calls that read the data, since their work is the evidence.
func (t *trial) lacksEvidence() string {
	return t.eachArg(func(i, arg int, _ calllist.Value, _ api.Param) string {
		if f := t.of(t.plan[i]); f != nil && !t.isOnTheWay(f) {
			if maker := t.doubtedMaker(t.plan, i, arg, t.survivors(1)[0]); maker != nil {
				return "may be of another type than " + maker.Name + " gives"
			}
		}
		return ""
	})
}

// hasEvidence is for a call that is to be in one of the Lists, which a user may take for right.
func (e *explorer) hasEvidence(a *addition, data []byte) bool {
	for arg := range a.plan[a.index].Args {
		if e.doubtedMaker(a.plan, a.index, arg, data) != nil {
			return false
		}
	}
	return true
}

// doubtedMaker returns that of an argument which neither its function's name nor the code of that function's siblings speaks for.
func (e *explorer) doubtedMaker(p plan, i, arg int, data []byte) *function {
	f, v, param := e.of(p[i]), p[i].Args[arg], e.param(p[i], arg)
	if !f.isGuessed() || v.Kind != calllist.Variable || !mayBeObject(&param.Type) || !e.isLarge() {
		return nil
	}
	for _, o := range e.open(p[:i], spot{i, p[i].depth}, data).objects {
		if o.place == v.Place && !e.isNamedAlike(f, o.maker) && !e.shapeOf(p, i, v, data).speaksFor(param, e.siblingsAt(f, arg)) {
			return o.maker
		}
	}
	return nil
}

// isNamedAlike reports whether a function's name has what a maker's says it makes, or starts as that does. The library's own prefix says nothing.
func (l *Library) isNamedAlike(f, maker *function) bool {
	isAlike := func(maker *function) bool {
		prefix := l.commonStart(maker)
		return !l.isForOthers(f, maker) && (sharedStart(f.words, maker.words) > prefix ||
			slices.Contains(f.words, maker.noun()) && !slices.Contains(maker.words[:prefix], maker.noun()))
	}
	twin := maker.twin.Load()
	return isAlike(maker) || twin != nil && isAlike(twin)
}

// commonStart is how many words of a function's name a third of the library's start with.
func (l *Library) commonStart(f *function) int {
	var shared []int
	for _, other := range l.functions {
		shared = append(shared, sharedStart(f.words, other.words))
	}
	slices.Sort(shared)
	return shared[2*len(shared)/3]
}

// siblingsAt returns what the functions whose names start most like one's expect of an argument, if their code tells.
func (l *Library) siblingsAt(f *function, arg int) (expected []api.Param) {
	const fewest, most = 3, 24
	all := closest(f, l.functions)
	for shared := len(f.words) - 1; shared >= 0 && len(expected) < fewest; shared-- {
		expected = nil
		for _, other := range all {
			if arg < len(other.Params) && other.Params[arg].Kind == api.Handle && other.Params[arg].Size > 0 && sharedStart(f.words, other.words) >= shared && len(expected) < most {
				expected = append(expected, other.Params[arg])
			}
		}
	}
	return expected
}

// speaksFor reports whether a function finds in it what it expects, and so do three of four of its siblings. Any large block suits
// the code for a small type, so one of them must reach half of it, or follow a pointer that it has if its size is not known.
func (s *shape) speaksFor(own api.Param, siblings []api.Param) bool {
	size := s.size()
	reachesHalf := func(p api.Param) bool { return size > 0 && 2*p.Size >= size }
	if slices.ContainsFunc(own.Fields, isFollowed) && !s.leadsOn(own) && !reachesHalf(own) {
		return false
	}
	suited := slices.DeleteFunc(slices.Clone(siblings), func(p api.Param) bool {
		return size > 0 && p.Size > size || slices.ContainsFunc(p.Fields, s.contradicts)
	})
	return 4*len(suited) >= 3*len(siblings) && slices.ContainsFunc(suited, func(p api.Param) bool { return reachesHalf(p) || size == 0 && s.leadsOn(p) })
}

package calls

import (
	"slices"

	"spotfuzz/internal/target/calllist"
)

// passesWrongObject is for guessed types. A function that is given another's object may survive it for most data, by chance.
// The right one is near at hand, and its name or the function's siblings show which it is.
func (t *trial) passesWrongObject() string {
	f, call := t.culprit(), t.plan[t.last()]
	if !f.isGuessed() || call.givesInput() || len(call.Args) == 0 || call.Args[0].Kind != calllist.Variable {
		return ""
	}
	s := t.open(t.plan[:t.last()], t.beforeLast(), t.survivors(1)[0])
	at := slices.IndexFunc(s.objects, func(o object) bool { return o.place == call.Args[0].Place })
	if at < 0 {
		return ""
	}
	given, family := s.objects[at], t.familyOf(f)
	if given.isOwn && slices.ContainsFunc(s.objects, func(o object) bool { return o.index == given.index && !o.isOwn }) {
		return "its object must be the result of " + given.maker.Name
	}
	if slices.Contains(family, given.maker) && !given.parent {
		return ""
	}
	for _, other := range t.otherObjects(s, given) {
		shared := sharedStart(f.words, given.maker.words)
		isNamed := other.state != s && shared < len(f.words)-1 && isNamedFor(f.words[shared], other.maker) && !slices.Contains(given.maker.words, f.words[shared])
		if isNamed || t.prefers(family, other, given) {
			return "its object must come from " + other.maker.Name
		}
	}
	return ""
}

// sharesBlock is for guessed types, and a block of the caller's that one call has made ready and another has given the data. The last
// call may be for the other direction. Or the block is of two types: the last call needs what made it ready, and the parser does not.
func (t *trial) sharesBlock() string {
	f, call, first := t.culprit(), t.plan[t.last()], t.plan.firstInput()
	if !f.isGuessed() || first >= t.last() || len(call.Args) == 0 || call.Args[0].Kind != calllist.Variable || t.of(t.plan[first]) == nil {
		return ""
	}
	parser, name, made := t.of(t.plan[first]), call.Args[0].Place.Name, t.makerOf(call.Args[0].Place)
	if made < 0 || t.plan[made].Function != "" || !t.plan[first].uses(name) {
		return ""
	}
	if parser.words.Have("dec decoder reader") && f.words.Have("enc encode encoder flush put write") {
		return "its object must be made for writing"
	}
	ready := slices.IndexFunc(t.plan[:first], func(n node) bool { return t.of(n) != nil && n.uses(name) })
	if ready < 0 || sharedStart(t.of(t.plan[ready]).words, f.words) <= sharedStart(t.of(t.plan[ready]).words, parser.words) {
		return ""
	}
	data, parsed := t.survivors(1)[0], t.plan[:first+1]
	call.depth = 0
	isNeeded := t.run(parsed, data).edges.minus(t.run(t.plan[:first], data).edges).beyond(t.run(parsed.without(ready), data).edges) > 0
	if !isNeeded && t.run(t.plan[:ready].insert(spot{ready, t.plan[ready].depth}, call), data).crashes() {
		return parser.Name + " takes another type of structure"
	}
	return ""
}

// isForPart reports whether a function is named for what a getter of a maker's gives, as item_size is for list_get_item, and not for list_new.
func (l *Library) isForPart(f, maker *function) bool {
	shared := sharedStart(f.words, maker.words)
	return shared < len(f.words)-1 && !slices.Contains(maker.words, f.words[shared]) && slices.ContainsFunc(l.functions, func(getter *function) bool {
		return sharedStart(getter.words, maker.words) > shared && isNamedFor(f.words[shared], getter) && mayBeObject(&getter.Result)
	})
}

func isNamedFor(noun string, f *function) bool {
	return len(f.words) > 1 && f.words[len(f.words)-1] == noun
}

// familyOf returns the few functions whose names have the longest start in common with one's.
func (l *Library) familyOf(f *function) (family []*function) {
	for shared := len(f.words) - 1; shared > 0 && len(family) < 2; shared-- {
		family = slices.DeleteFunc(slices.Clone(l.functions), func(other *function) bool { return sharedStart(f.words, other.words) < shared })
	}
	return family
}

// A rival is an object, with a state that has it.
type rival struct {
	object
	*state
}

// otherObjects returns the list's others, and the parts of one.
func (t *trial) otherObjects(s *state, given object) (all []rival) {
	const mostGetters = 48
	for _, o := range s.objects {
		if o.place != given.place {
			all = append(all, rival{o, s})
		}
	}
	getters := slices.DeleteFunc(slices.Clone(t.functions), func(f *function) bool {
		return !f.mayFollow() || !mayBeObject(&f.Result) || len(f.Params) > 2 || f == t.culprit()
	})
	for _, f := range closest(t.culprit(), getters)[:min(len(getters), mostGetters)] {
		a := t.fitOn(s, f, func(o object) bool { return o.place == given.place })
		if a == nil || a.isFake {
			continue
		}
		with := t.open(a.plan, spot{a.index + 1, a.plan[a.index].depth}, s.data)
		if last := len(with.objects) - 1; last >= len(s.objects) {
			all = append(all, rival{with.objects[last], with})
		}
	}
	return all
}

// prefers reports whether some of a family's functions crash on the given object and take the other, and none does the opposite.
func (t *trial) prefers(family []*function, other rival, given object) bool {
	const mostAsked = 12
	family = slices.DeleteFunc(slices.Clone(family), func(f *function) bool { return len(f.Params) != 1 || f.frees() || f == given.maker })
	takes := func(f *function, o object) bool {
		return t.run(other.plan.insert(other.at, node{Step: calllist.Step{Function: f.Symbol, Args: []calllist.Value{variable(o.place)}}}), other.data).exits
	}
	isPreferred := false
	for _, f := range closest(t.culprit(), family)[:min(len(family), mostAsked)] {
		takesGiven, takesOther := takes(f, given), takes(f, other.object)
		if takesGiven && !takesOther {
			return false
		}
		isPreferred = isPreferred || takesOther && !takesGiven
	}
	return isPreferred
}

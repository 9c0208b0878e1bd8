package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/symptom"
)

// usesFailure looks for a call that has returned what it does for bad data, and not what it does for data that survives.
// An object that was there before may still be freed.
func (t *trial) usesFailure() string {
	for i := t.plan.firstInput(); i < t.last() && !t.culprit().frees(); i++ {
		f := t.of(t.plan[i])
		if f == nil || t.plan[i].Block != "" || !f.hasStatus() {
			continue
		}
		is := t.resultOf(t.plan, i, t.data, t.build)
		hasFailed := is == calllist.Negative || is <= calllist.One && is == t.failureOf(t.plan, i, t.Lists[0].Data, t.build)
		if hasFailed && slices.ContainsFunc(t.queue.survivors, func(data []byte) bool { return t.resultOf(t.plan, i, data, t.build) != is }) {
			return f.Name + " must have succeeded"
		}
	}
	return ""
}

// usesFreed looks for a call that has freed an object which the last is given. One that leaves a dangling pointer inside an object has a bug.
func (t *trial) usesFreed() string {
	mayDangle := t.shows(symptom.Freed, symptom.Wild, symptom.Overread)
	for i := t.last() - 1; i >= t.plan.firstInput(); i-- {
		f := t.of(t.plan[i])
		if f == nil {
			continue
		}
		if f.frees() && !t.plan[i].givesInput() || mayDangle && slices.ContainsFunc(t.plan[t.last()].Args, func(v calllist.Value) bool {
			return v.Kind == calllist.Variable && (t.hasFreed(i, v) || t.hasOutdated(i, v.Place))
		}) {
			return f.Name + " has freed the object"
		}
	}
	return ""
}

// hasFreed reports whether an object can be freed before a call, and not after it.
func (t *trial) hasFreed(i int, object calllist.Value) bool {
	free := node{Step: calllist.Step{Function: "free", Args: []calllist.Value{object}}}
	at, p := spot{i, t.plan[i].depth}, t.plan[:i+1].edit(i, func(s *calllist.Step) { s.Block = "" })
	return t.makerOf(object.Place) < i && t.run(p[:i].insert(at, free), t.data).exits && t.run(p.insert(spot{i + 1, at.depth}, free), t.data).crashes()
}

// hasOutdated reports whether a call changes the owner of a part, which is good if it is asked for afterwards.
func (t *trial) hasOutdated(i int, part calllist.Place) bool {
	maker, n := t.makerOf(part), t.plan[i]
	if maker <= t.plan.firstInput() || maker >= i || n.uses(part.Name) {
		return false
	}
	again := t.plan[maker]
	again.depth, again.Block = 0, ""
	return !t.crashesWith(t.plan.insert(t.beforeLast(), assign(part, number(0)), again))
}

// makerOf is the index of the first node that sets a variable, or -1.
func (t *trial) makerOf(place calllist.Place) int {
	return slices.IndexFunc(t.plan, func(n node) bool {
		return n.To == place || slices.Contains(n.Args, calllist.Value{Kind: calllist.Address, Place: place})
	})
}

// preparing are the words of a function that readies an object for others. A setter's would excuse a crash for data that lacks an optional part.
const preparing = "prepare init initialize initialise open begin start setup bind attach connect build compile resolve finalize"

// providesFor reports whether a function gets what a parser is named for, as get_buffer does for parse_buffer.
func (f *function) providesFor(parser *function) bool {
	return parser.Role == api.Parses && f.words.Have("get") && len(parser.words) > 0 && isNamedFor(parser.words[len(parser.words)-1], f)
}

// skipsCall looks for a function that should have come first, or a callback that should have been given.
func (t *trial) skipsCall() string {
	const mostTried = 64
	if !t.shows(symptom.Null, symptom.NullCall, symptom.Refusal) {
		return ""
	}
	candidates := slices.DeleteFunc(slices.Clone(t.functions), func(f *function) bool {
		takesCallback := t.shows(symptom.NullCall) && f.Index(api.Callback, api.Unknown) > 0
		return t.plan.calls(f) || f.frees() || f.readsOther() || !takesCallback && !f.words.Have(preparing) && !f.providesFor(t.culprit())
	})
	if len(candidates) == 0 {
		return ""
	}
	before := t.open(t.plan[:t.last()], t.beforeLast(), t.data)
	for _, f := range closest(t.culprit(), candidates)[:min(len(candidates), mostTried)] {
		a := t.fitAny(before, f, func(object) bool { return true })
		if a == nil || a.isFake {
			continue
		}
		p := append(slices.Clone(a.plan), t.plan[t.last()])
		for arg, v := range p[a.index].Args {
			if kind := f.Params[arg].Kind; t.shows(symptom.NullCall) && isZero(v) && (kind == api.Callback || kind == api.Unknown) {
				p = p.withArg(a.index, arg, calllist.Value{Kind: calllist.Returns})
			}
		}
		if t.getsPast(p) && t.run(p, t.data).exits {
			return f.Name + " must be called first"
		}
	}
	return ""
}

package calls

import (
	"slices"
	"syscall"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/symptom"
)

// lastIndex is the last below any count up to 22, and many others: it is one less than their least common multiple.
const lastIndex = 232792559

// indexWitnesses is how many survivors an index is tried on.
const indexWitnesses = 12

// passesIndex looks for a number that is out of range for this data. A bad one then crashes in the same way for good data.
func (t *trial) passesIndex() string {
	return t.eachArg(func(i, arg int, v calllist.Value, p api.Param) string {
		isFree := t.isFreeNumber(t.plan[i], arg) && p.Kind != api.Enum && (p.Kind != api.Unknown || !isZero(v) || i == t.last() || t.plan[i].To.Name != "")
		switch {
		case !isFree && v.Kind != calllist.Index, !t.looksOutOfRange(i, arg):
			return ""
		case isFree:
			return "must be below a count"
		case t.oftenDies(t.plan.withArg(i, arg, indexBelow(v, 0))):
			return "does not count from 0"
		case t.oftenDies(t.plan.withArg(i, arg, indexBelow(v, lastIndex))), t.hasOtherCount(i, arg):
			return "must be below another count"
		}
		return ""
	})
}

func indexBelow(index calllist.Value, n int64) calllist.Value {
	index.N = n
	return index
}

func (t *trial) looksOutOfRange(i, arg int) bool {
	const witnesses = 4
	near := []int64{0, 1, 2, 3, 4, 6, 10} // these find the unused end of a table
	with := func(n int64, data []byte) ending {
		return t.run(t.plan.withArg(i, arg, calllist.Value{N: n, Wide: t.plan[i].Args[arg].Wide}), data)
	}
	// An element's own overflow would show for a good index too. A bad pointer may crash at any instruction on the way.
	isPointer := t.shows(symptom.Null, symptom.Wild, symptom.Overread, symptom.Freed)
	isAlike := func(end ending) bool {
		isOnPath := end.crashes() && t.own.beyond(end.edges) == 0
		isRefused := end.signal == syscall.SIGABRT && end.memoryError == 0
		return isOnPath && (end.site == t.crash.site || isPointer && !isRefused)
	}
	for _, data := range t.survivors(witnesses) {
		var far []ending
		for _, n := range badIndexes {
			far = append(far, with(n, data))
		}
		if slices.ContainsFunc(far, isAlike) || !t.shows(symptom.Overwrite) && slices.ContainsFunc(far, ending.crashes) &&
			slices.ContainsFunc(near, func(n int64) bool { return isAlike(with(n, data)) }) {
			return true
		}
	}
	return false
}

func (t *trial) oftenDies(p plan) bool {
	w := t.hear(p, t.survivors(indexWitnesses))
	return isCommon(len(w.crashers), len(w.survivors))
}

// hasOtherCount looks for a getter whose result is the first bad index for other data, and below which the crash's has none.
func (t *trial) hasOtherCount(i, arg int) bool {
	const mostTried, indexes = 16, 32
	n, v, other := t.plan[i], t.plan[i].Args[arg], t.plan.namer().fresh("count")
	if n.Args[0].Kind != calllist.Variable {
		return false
	}
	counts := t.gettersFor(n, 0)
	return slices.ContainsFunc(counts[:min(len(counts), mostTried)], func(count *function) bool {
		p := t.plan.insert(spot{i, n.depth}, node{Step: calllist.Step{To: other, Cast: calllist.Int, Function: count.Symbol, Args: n.Args[:1]}})
		v.Place = other
		for _, n := range append(sequence(indexes), v.N) {
			if !t.run(p.withArg(i+1, arg, indexBelow(v, n)), t.data).exits {
				return false
			}
		}
		w := t.hear(p.withArg(i+1, arg, calllist.Value{Kind: calllist.Variable, Place: other, OrZero: true}), t.survivors(indexWitnesses))
		return len(w.crashers) > 0 && len(w.survivors) == 0
	})
}

func sequence(count int64) (all []int64) {
	for n := range count {
		all = append(all, n)
	}
	return all
}

// gettersFor returns the functions that may give a number for the object that a call takes, the likeliest first.
func (l *Library) gettersFor(n node, arg int) []*function {
	kind := l.param(n, arg).Type.Name
	return closest(l.of(n), slices.DeleteFunc(slices.Clone(l.functions), func(f *function) bool {
		return len(f.Params) != 1 || f.Symbol == n.Function || f.Params[0].Use.Has(api.Freed) || f.Role != api.Inspects && f.Role != api.Other && f.Role != api.Destroys ||
			!f.Result.Kind.IsNumber() && f.Result.Kind != api.Unknown || !l.bases.IsA(kind, f.Params[0].Type.Name)
	}))
}

package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// passesWrongKind looks for a part of the data's object, such as a tree's node, whose kind the library
// can tell. If the later calls survive other kinds, and no value of this one, they are not meant for it.
func (t *trial) passesWrongKind() string {
	for i := t.plan.firstInput() + 1; i < t.last() && len(t.survivors) > 0; i++ {
		p := t.forThisKind(i)
		if p == nil {
			continue
		}
		if survivors, _ := t.tally(p, len(p)-1, t.build, slices.Concat(t.survivors, t.variants())); len(survivors) == 0 {
			return t.of(t.plan[i]).Name + " must have given another kind of value"
		}
	}
	return ""
}

// forThisKind makes the calls after a getter's depend on its result's having the kind that it has in the crash. It may return nil.
func (t *trial) forThisKind(i int) plan {
	const mostKinds = 16 // more than the types of JSON, XML or CBOR
	n, f, rest := t.plan[i], t.of(t.plan[i]), t.plan[i+1:]
	if f == nil || f.Role != api.Inspects || n.To.Name == "" || !mayBeObject(&f.Result) ||
		slices.ContainsFunc(rest, func(later node) bool { return later.depth < n.depth || later.depth >= calllist.MaxDepth-1 }) {
		return nil
	}
	askers := closest(f, slices.DeleteFunc(slices.Clone(t.functions), func(asker *function) bool {
		return len(asker.Params) != 1 || asker.Role != api.Inspects || !asker.words.Have("type kind") || asker.Result.Kind == api.String ||
			!t.isA(t.kindOf(f), asker.Params[0].Type.Name)
	}))
	for kind := int32(0); kind < mostKinds && len(askers) > 0; kind++ {
		ask := node{Step: calllist.Step{Function: askers[0].Symbol, Args: []calllist.Value{variable(n.To)}, Block: calllist.If, Test: "==", Than: kind}}
		if p := t.plan[:i+1].insert(spot{i + 1, n.depth}, ask).insert(spot{i + 2, 1}, rest...); t.crashesWith(p) {
			return p
		}
	}
	return nil
}

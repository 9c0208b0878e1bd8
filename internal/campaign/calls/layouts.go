package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// These rules are for guessed types. They compare what a call is given with what its code expects.

// layoutWitnesses is how many survivors' objects are looked at.
const layoutWitnesses = 6

// passesOtherLayout looks for an object that is smaller than its function's code takes it to be, or has a number where that follows
// a pointer. It must be so for the survivors too, or it would be the library that has made a bad object.
func (t *trial) passesOtherLayout() string {
	return t.eachArg(func(i, _ int, v calllist.Value, p api.Param) string {
		f, at := t.of(t.plan[i]), spot{i, t.plan[i].depth}
		if f == nil || !f.isGuessed() || v.Kind != calllist.Variable || v.Place.IsField || !p.Kind.IsObject() || i < t.plan.firstInput() {
			return ""
		}
		holdsForAll := func(is func(data []byte) bool) bool {
			return is(t.data) && !slices.ContainsFunc(t.survivors(layoutWitnesses), func(data []byte) bool { return !is(data) })
		}
		isMisfit := func(member api.Field) bool {
			isPointer := member.Kind != api.Unknown && member.Kind != api.Float && !member.Kind.IsNumber()
			return isPointer && holdsForAll(func(data []byte) bool {
				is := t.describe(t.plan, at, field(v.Place, member.Offset, 0), data)
				return is >= calllist.One && is <= calllist.Large
			})
		}
		// But a getter may give an array, which is short for this data alone.
		isSmaller := func(data []byte) bool { return t.isSmaller(at, v, p.Size, data) }
		if t.makerOf(v.Place) > t.plan.firstInput() && isSmaller(t.data) || holdsForAll(isSmaller) || slices.ContainsFunc(p.Fields, isMisfit) {
			return "must be an object of another type"
		}
		return ""
	})
}

// isSmaller reports whether an object is a block of the heap with less than a size. A part of a block cannot be freed.
func (t *trial) isSmaller(at spot, object calllist.Value, size int, data []byte) bool {
	args := []calllist.Value{object}
	p := t.plan[:at.index].insert(at,
		node{Step: calllist.Step{Function: "malloc_usable_size", Args: args, Block: calllist.If, Test: "<", Than: int32(size)}},
		node{calllist.Step{Function: "free", Args: args}, 1}, node{exitWith(number(reached)).Step, 1})
	return t.request(p, data, t.strictest(), 0).Last().ExitCode == reached
}

// passesNoObject looks for what a getter has given as an object for one value, and is text or a number for another.
func (t *trial) passesNoObject() string {
	return t.eachArg(func(i, _ int, v calllist.Value, p api.Param) string {
		at := t.makerOf(v.Place)
		if v.Kind != calllist.Variable || !p.Kind.IsObject() && p.Kind != api.Unknown || at <= t.plan.firstInput() || t.of(t.plan[at]) == nil {
			return ""
		}
		maker, before := t.of(t.plan[at]), spot{i, t.plan[i].depth}
		isNone := func(data []byte) bool {
			is := t.describe(t.plan, before, v.Place, data)
			return is > calllist.Zero && is != calllist.Object && is != calllist.Own && (is != calllist.Text || maker.Role != api.Creates && maker.Role != api.Parses)
		}
		if maker.Source <= api.Mangling && mayBeObject(&maker.Result) && slices.ContainsFunc(append([][]byte{t.data}, t.survivors(layoutWitnesses)...), isNone) {
			return "must be an object, which " + maker.Name + " does not always give"
		}
		return ""
	})
}

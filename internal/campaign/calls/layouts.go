package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// These rules are for guessed types. They compare what a call is given with what its code expects.

// layoutWitnesses is how many survivors' objects are looked at.
const layoutWitnesses = 6

// passesOtherLayout looks for an object that is smaller than its function's code takes it to be, or has other fields.
// It must be so for the survivors too, or it would be the library that has made a bad object.
func (t *trial) passesOtherLayout() string {
	return t.eachArg(func(i, _ int, v calllist.Value, p api.Param) string {
		f := t.of(t.plan[i])
		if f == nil || !f.isGuessed() || v.Kind != calllist.Variable || !p.Kind.IsObject() || i < t.plan.firstInput() {
			return ""
		}
		// A parser leads to so much code that some of its fields are misread, and a block that has served it so far is of its type.
		isProven := t.isOnTheWay(f)
		if made := t.makerOf(v.Place); isProven && made >= 0 && t.plan[made].Function == "" {
			return ""
		}
		own := t.shapeOf(t.plan, i, v, t.data)
		holdsForAll := func(is func(*shape) bool) bool {
			return is(own) && !slices.ContainsFunc(t.survivors(layoutWitnesses), func(data []byte) bool { return !is(t.shapeOf(t.plan, i, v, data)) })
		}
		isMisfit := func(member api.Field) bool {
			return (isFollowed(member) || !isProven) && holdsForAll(func(s *shape) bool { return s.contradicts(member) })
		}
		// But a getter may give an array, which is short for this data alone.
		isSmaller := func(s *shape) bool { return s.isSmaller(p.Size) }
		if t.makerOf(v.Place) > t.plan.firstInput() && isSmaller(own) || holdsForAll(isSmaller) || slices.ContainsFunc(p.Fields, isMisfit) {
			return "must be an object of another type"
		}
		return ""
	})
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

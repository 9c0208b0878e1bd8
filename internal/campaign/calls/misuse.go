package calls

import (
	"fmt"
	"slices"
	"strings"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/symptom"
)

// eachArg returns the first rule that some argument breaks.
func (t *trial) eachArg(broken func(i, arg int, v calllist.Value, p api.Param) string) string {
	for i, n := range t.plan {
		for arg, v := range n.Args {
			rule := broken(i, arg, v, t.param(n, arg))
			if f := t.of(n); rule != "" && f != nil {
				return fmt.Sprintf("argument %d of %s %s", arg+1, f.Name, rule)
			} else if rule != "" {
				return n.To.Name + " " + rule
			}
		}
	}
	return ""
}

// passesNull leaves out the arguments that the code tests for null, and those that may be numbers.
func (t *trial) passesNull() string {
	return t.eachArg(func(i, arg int, v calllist.Value, p api.Param) string {
		other := block(structSize)
		switch {
		case !isZero(v) || t.plan[i].Function == "" || p.Kind.IsNumber() || p.Use.Has(api.Tested), p.Kind == api.Unknown && !p.Use.Has(api.Kept|api.Read|api.Written):
			return ""
		case p.Kind == api.Callback:
			other = calllist.Value{Kind: calllist.Returns}
		}
		for _, other := range []calllist.Value{other, {Kind: calllist.Returns}} {
			// With a stored number, any other would do as well.
			if !t.crashesWith(t.plan.withArg(i, arg, other)) && t.reaches(t.plan.withArg(i, arg, other)) && !t.run(t.plan.withArg(i, arg, number(1)), t.data).exits {
				return "must not be null"
			}
		}
		return ""
	})
}

// passesNumber is for those, where types are guessed: a pointer in the number's place takes the crash's own path, and gets past it.
// An integer's 0 is left out, since a flag may choose a null pointer with no branch.
func (t *trial) passesNumber() string {
	return t.eachArg(func(i, arg int, v calllist.Value, p api.Param) string {
		f := t.of(t.plan[i])
		if f == nil || !f.isGuessed() || v.Kind != calllist.Number || isZero(v) && p.Kind.IsNumber() || !t.shows(symptom.Null) ||
			!t.getsPast(t.plan.withArg(i, arg, block(bufferSize))) {
			return ""
		}
		return "must point to something"
	})
}

func (t *trial) reaches(p plan) bool {
	return t.resultOf(p, len(p)-1, t.data, t.build) > calllist.NotRun
}

// passesTooLittle leaves out a buffer whose length the function has been told, and a structure whose size is known.
func (t *trial) passesTooLittle() string {
	return t.eachArg(func(i, arg int, v calllist.Value, p api.Param) string {
		n, larger := t.plan[i], block(calllist.MaxNew)
		isTold := n.To.IsField || t.of(n) != nil && slices.ContainsFunc(t.of(n).Params, func(other api.Param) bool {
			return (other.Kind == api.Length && other.Of == arg) || other.To != nil && other.To.Kind == api.Length && other.To.Of == arg
		})
		isOurs := v.Kind == calllist.New || v.Kind == calllist.Address && t.of(n) != nil && !t.of(n).frees() && i == t.last()
		if isOurs && (!isTold || t.countsLargerUnits(i, arg)) && (n.Function != "" || !t.isOneStructure(n.To)) && !t.crashesWith(t.plan.withArg(i, arg, larger)) {
			return "must have room for all that the data gives"
		}
		return ""
	})
}

// countsLargerUnits reports whether a buffer's length is one of rows or frames, whose size the data gives. One of those then fits in
// the buffer, and overflows the room of one number. A function that ignores the length, or refuses a small one, does not do both.
func (t *trial) countsLargerUnits(i, arg int) bool {
	n := t.plan[i]
	if t.of(n) == nil {
		return false
	}
	length := slices.IndexFunc(t.of(n).Params, func(p api.Param) bool { return p.Kind == api.Length && p.Of == arg })
	if length < 0 {
		return false
	}
	one := t.plan.withArg(i, length, calllist.Value{N: 1, Wide: n.Args[length].Wide})
	return !t.crashesWith(one) && t.run(one.withArg(i, arg, block(bufferSize/bufferLength)), t.data).crashes()
}

// isOneStructure reports whether all calls take a block for a declared structure. A plural, or a number after it, may mean an array.
func (t *trial) isOneStructure(place calllist.Place) bool {
	for _, n := range t.plan {
		arg, f := slices.Index(n.Args, variable(place)), t.of(n)
		if arg < 0 {
			continue
		}
		p := t.param(n, arg)
		if f == nil || f.Source <= api.Mangling || p.Kind != api.Struct || p.Size == 0 || t.param(n, arg+1).Kind == api.Integer ||
			arg > 0 && (strings.HasSuffix(f.Name, "s") || strings.HasSuffix(p.Name, "s") || api.Split(f.Name+" "+p.Name).Have("all array list table")) {
			return false
		}
	}
	return true
}

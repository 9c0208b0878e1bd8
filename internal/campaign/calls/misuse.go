package calls

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// Vetter tells a library's bugs from misuse. One goroutine uses it at a time.
type Vetter struct{ *explorer }

// NewVetter is for a library that has its Lists.
func NewVetter(l *Library, lab Lab) Vetter {
	return Vetter{newExplorer(l, lab, rand.New(rand.NewPCG(0, 0)))}
}

// trial is a crash, cut off after the call that it happens in.
type trial struct {
	*explorer
	plan  plan
	data  []byte
	build abi.Build
	crash site
	// survivors are the other data that get through the same calls, and crashes counts those that do not.
	survivors [][]byte
	crashes   int
}

// rules each say how a crash is the list's fault, or return "".
var rules = []func(*trial) string{
	(*trial).needsHost, (*trial).passesNull, (*trial).passesTooLittle, (*trial).usesFailure, (*trial).passesIndex,
	(*trial).passesWrongKind, (*trial).breaksOrder,
}

// Vet takes an input that crashes, and others' data. It returns the input with only the calls that the crash needs, and any misuse.
func (v Vetter) Vet(in input.Input, others [][]byte) (input.Input, *workspace.Misuse, error) {
	t := &trial{explorer: v.explorer}
	t.plan, t.data = v.planOf(in)
	if !t.repeats() { // only the original shows it, as it may a read of what was never written
		return v.input(t.plan, t.data), v.doubt(t.plan), v.err
	}
	for _, found := range v.Lists {
		others = append(others, found.Data)
	}
	others = append(others, garbage(t.data, 0))
	for i := t.plan.firstInput(); i < len(t.plan)-1; i++ {
		if t.crashesWith(t.plan[:i+1]) {
			t.plan = t.plan[:i+1]
		}
	}
	t.shorten(others)
	short := v.input(t.plan.tidy(), t.data)
	for _, rule := range rules {
		if broken := rule(t); broken != "" {
			return short, &workspace.Misuse{Function: t.culprit().Name, Rule: broken}, v.err
		}
	}
	return short, nil, v.err
}

// doubt is for a crash that cannot be experimented on. It counts only if its list is one of the best, which have survived the most.
func (v Vetter) doubt(p plan) *workspace.Misuse {
	for _, n := range p {
		isCalled := func(found Found) bool {
			return slices.ContainsFunc(flatten(found.List, 0), func(other node) bool { return other.Function == n.Function })
		}
		if f := v.of(n); f != nil && !slices.ContainsFunc(v.Lists, isCalled) {
			return &workspace.Misuse{Function: f.Name, Rule: "it may need a value that an earlier call was to set"}
		}
	}
	return nil
}

// repeats prefers the checked build, on which misuse shows at once and for most data.
func (t *trial) repeats() bool {
	for _, t.build = range []abi.Build{abi.Checked, abi.Fast} {
		if t.build == abi.Checked && t.passesChecks(t.plan, t.data) {
			continue
		}
		if t.crash = t.crashOf(t.plan); t.crash != (site{}) {
			return true
		}
	}
	return false
}

// site tells one crash from another. It is zero for none.
type site struct {
	signal             syscall.Signal
	fault, memoryError uint64
}

func (t *trial) crashOf(p plan) site {
	response := t.request(p, t.data, t.build, exec.Hits)
	if r := response.Last(); r.Status == exec.Crashed {
		return site{r.Signal, r.FaultAt, response.MemoryError}
	}
	return site{}
}

func (t *trial) crashesWith(p plan) bool { return t.crashOf(p) == t.crash }

func (t *trial) last() int { return len(t.plan) - 1 }

func (t *trial) culprit() *function {
	if f := t.of(t.plan[t.last()]); f != nil {
		return f
	}
	return &function{Function: &api.Function{Name: t.plan[t.last()].Function}}
}

// shorten drops the calls that the crash does not need, as long as no more of the other data crash without them.
func (t *trial) shorten(others [][]byte) {
	t.survivors, t.crashes = t.tally(t.plan, t.last(), t.build, others)
	for i := t.last() - 1; i >= 0; i-- {
		// An object that has not been made properly may crash in the same way.
		if f := t.of(t.plan[i]); f == nil || t.plan.end(i) > t.last() || t.plan[i].givesInput() || i < t.plan.firstInput() && f.Role != api.Configures {
			continue
		}
		shorter := t.plan.without(i).withoutUnused()
		if len(shorter) == 0 || shorter.list().Check() != nil || !t.crashesWith(shorter) {
			continue
		}
		if survivors, crashes := t.tally(shorter, len(shorter)-1, t.build, t.survivors); crashes == 0 && len(survivors) == len(t.survivors) {
			t.plan, i = shorter, min(i, len(shorter)-1)
		}
	}
}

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

func (t *trial) needsHost() string {
	if t.crashesWith(t.plan.insert(spot{}, node{Step: calllist.Step{Function: calllist.EndAtStandIn}})) {
		return ""
	}
	return "it needs a function of the program that loads the library"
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
			if !t.crashesWith(t.plan.withArg(i, arg, other)) && t.reaches(t.plan.withArg(i, arg, other)) && t.diesWith(t.plan.withArg(i, arg, number(1))) {
				return "must not be null"
			}
		}
		return ""
	})
}

func (t *trial) reaches(p plan) bool {
	return t.resultOf(p, len(p)-1, t.data, t.build) > calllist.NotRun
}

func (t *trial) diesWith(p plan) bool { return t.resultOf(p, len(p)-1, t.data, t.build) == died }

// passesTooLittle leaves out a buffer whose length the function has been told.
func (t *trial) passesTooLittle() string {
	return t.eachArg(func(i, arg int, v calllist.Value, p api.Param) string {
		n, larger := t.plan[i], block(calllist.MaxNew)
		isTold := n.To.IsField || t.of(n) != nil && slices.ContainsFunc(t.of(n).Params, func(other api.Param) bool {
			return (other.Kind == api.Length && other.Of == arg) || other.To != nil && other.To.Kind == api.Length && other.To.Of == arg
		})
		if (v.Kind == calllist.New || v.Kind == calllist.Address && t.of(n) != nil && !t.of(n).frees() && i == t.last()) && !isTold && !t.crashesWith(t.plan.withArg(i, arg, larger)) {
			return "must have room for all that the data gives"
		}
		return ""
	})
}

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
		if hasFailed && slices.ContainsFunc(t.survivors, func(data []byte) bool { return t.resultOf(t.plan, i, data, t.build) != is }) {
			return f.Name + " must have succeeded"
		}
	}
	return ""
}

// passesIndex looks for a number that is out of range for this data, as a large one is for any.
func (t *trial) passesIndex() string {
	return t.eachArg(func(i, arg int, v calllist.Value, p api.Param) string {
		if !t.isFreeNumber(t.plan[i], arg) || p.Kind == api.Enum || p.Kind == api.Unknown && isZero(v) && i < t.last() {
			return ""
		}
		for _, v.N = range badIndexes {
			if survivors, crashes := t.tally(t.plan.withArg(i, arg, v), t.last(), t.build, t.survivors); crashes > len(survivors) && (p.Kind != api.Unknown || !p.Use.Has(api.Tested)) {
				return "must be below a count"
			}
		}
		return ""
	})
}

func (t *trial) breaksOrder() string {
	switch f := t.culprit(); {
	case len(t.survivors) == 0 && t.crashes > 0:
		return "the calls crash for all data that gets so far"
	case t.plan[t.last()].givesInput() && t.crashes < len(t.survivors), !isCommon(t.crashes, len(t.survivors)) && len(t.survivors) > 0:
		return ""
	case len(t.survivors) == 0:
		return t.withoutWitness()
	case !t.plan[t.last()].givesInput():
		f.isMisused.Store(true)
	}
	return "it is for some kinds of value only"
}

// withoutWitness is for calls that no other data gets to. Some that is much like the crash's may.
func (t *trial) withoutWitness() string {
	if survivors, _ := t.tally(t.plan, t.last(), t.build, t.variants()); len(survivors) > 0 {
		return ""
	}
	return "the calls crash for all data that gets so far"
}

// variants are like the crash's data, and so many that some are likely to lack what a bug needs.
func (t *trial) variants() (all [][]byte) {
	for range 64 {
		all = append(all, t.damaged(t.data))
	}
	return all
}

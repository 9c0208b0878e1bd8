package calls

import (
	"maps"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// addition is a call that has been put into a state's plan, and has survived.
type addition struct {
	f *function
	// nodes end with the call, which is at index in the plan.
	nodes plan
	plan  plan
	index int
	outcome
	// gain is how many edges it has added, and isFake as in a choice.
	gain   int
	isFake bool
}

// fitter looks for the arguments with which one call does most.
type fitter struct {
	*binder
	choices [][]choice
	guard   plan
}

// fit adds a call with some fixed arguments. It returns nil if no choice of the others survives.
func (e *explorer) fit(s *state, f *function, fixed map[int]choice) *addition {
	t := fitter{binder: &binder{e, s, f, s.plan.namer()}}
	for _, c := range fixed {
		maps.Copy(t.names, c.before.namer())
	}
	for i := range f.Params {
		all := []choice{fixed[i]}
		if _, isFixed := fixed[i]; !isFixed {
			all = slices.DeleteFunc(t.binder.choices(i), func(c choice) bool { return c.Kind == calllist.Variable && isAmong(c, fixed) })
		}
		if t.choices = append(t.choices, all); len(all) == 0 || e.hangs[f] {
			return nil
		}
	}
	t.guard = t.guardFor(fixed)
	picks, best := t.survivor()
	if best != nil {
		picks, best = t.together(picks, best)
	}
	for i := 0; best != nil && i < len(picks); i++ {
		for pick := range t.choices[i] {
			other := slices.Clone(picks)
			if other[i] = pick; pick == picks[i] || t.choices[i][pick].isLastResort && !t.wouldDo(t.choices[i][pick], best) || !t.isPointer(other, i) {
				continue
			}
			if a := t.run(other); a != nil && t.isBetter(a, best) {
				picks, best = other, a
			}
		}
	}
	return best
}

// wouldDo reports whether a text is worth trying after all, since a maker has failed without one.
func (t *fitter) wouldDo(c choice, best *addition) bool {
	return c.Kind == calllist.Literal && t.f.Role == api.Creates && !t.succeeds(best)
}

// isBetter goes by edges, but for a call that succeeds and one that fails, since saying why often takes more.
func (t *fitter) isBetter(a, than *addition) bool {
	if a.gain == than.gain && t.f.Role != api.Creates {
		return false
	}
	if succeeds := t.succeeds(a); succeeds != t.succeeds(than) {
		return succeeds
	}
	return a.gain > than.gain
}

// succeeds is false for a call that returns a negative number, or null for an object.
func (t *fitter) succeeds(a *addition) bool {
	if t.f.Result.Kind == api.Void {
		return true
	}
	is := t.resultOf(a.plan, a.index, t.s.data, abi.Fast)
	return is != calllist.Negative && (is != calllist.Zero || !t.f.Result.Kind.IsObject())
}

func isAmong(c choice, fixed map[int]choice) bool {
	for _, other := range fixed {
		if other.Value == c.Value {
			return true
		}
	}
	return false
}

// guardFor asks an object's kind before a function that is for one kind.
func (t *fitter) guardFor(fixed map[int]choice) plan {
	asked, c := t.predicateFor(t.f), fixed[0]
	at := slices.IndexFunc(t.s.objects, func(o object) bool { return c.Kind == calllist.Variable && o.place == c.Place && o.hasData })
	if asked == nil || at < 0 || !t.suits(t.s.objects[at], asked, 0) {
		return nil
	}
	return plan{{Step: calllist.Step{Function: asked.Symbol, Args: []calllist.Value{c.Value}, Cast: calllist.Char, Block: calllist.If, Test: "!="}}}
}

// survivor tries the likeliest choices, then each other one, and then a block for everything that may be a pointer.
func (t *fitter) survivor() ([]int, *addition) {
	const mostTries = 24
	first, last := make([]int, len(t.choices)), make([]int, len(t.choices))
	for i, all := range t.choices { // no object is given twice
		for first[i] < len(all)-1 && t.repeats(first, i) {
			first[i]++
		}
		if last[i] = first[i]; t.f.Params[i].Kind == api.Unknown {
			last[i] = len(all) - 1
		}
	}
	tries := [][]int{first}
	for i, all := range t.choices {
		for pick := range all {
			other := slices.Clone(first)
			if other[i] = pick; pick != first[i] {
				tries = append(tries, other)
			}
		}
	}
	if tries = tries[:min(len(tries), mostTries)]; !slices.Equal(first, last) {
		tries = append(tries, last)
	}
	if suggested := t.suggested(first); !slices.Equal(first, suggested) {
		tries = append(tries, suggested)
	}
	for _, picks := range tries {
		if a := t.run(picks); a != nil {
			return picks, a
		}
	}
	t.suspect(t.build(first), t.s.data)
	return nil, nil
}

func (t *fitter) repeats(picks []int, i int) bool {
	c := t.choices[i][picks[i]]
	for earlier := range i {
		if c.Kind == calllist.Variable && t.choices[earlier][picks[earlier]].Value == c.Value {
			return true
		}
	}
	return false
}

// isPointer is true but for a pointer in the place of what may be a number, where a bad pointer survives too.
func (t *fitter) isPointer(picks []int, i int) bool {
	if t.f.Params[i].Kind != api.Unknown || isZero(t.choices[i][picks[i]].Value) {
		return true
	}
	return !t.takesAny(t.build(picks), i, t.s.data)
}

// takesAny reports whether a call survives a bad pointer for an argument.
func (e *explorer) takesAny(a *addition, arg int, data []byte) bool {
	return e.try(a.plan.withArg(a.index, arg, number(1)), data).survives()
}

func (t *fitter) build(picks []int) *addition {
	a := &addition{f: t.f}
	call := call(t.f.Symbol)
	if t.f.Result.Kind == api.Float {
		call.Cast = calllist.Double
	} else if t.f.ReturnsInMemory() {
		call.Cast = calllist.Struct
	}
	for i, pick := range picks {
		c := t.choices[i][pick]
		a.nodes, call.Args, a.isFake = append(a.nodes, c.before...), append(call.Args, c.Value), a.isFake || c.isFake
	}
	a.nodes = t.guard.insert(spot{len(t.guard), len(t.guard)}, append(a.nodes, call)...)
	a.plan, a.index = t.s.plan.insert(t.s.at, a.nodes...), t.s.at.index+len(a.nodes)-1
	return a
}

// run returns nil for a call that crashes, or that ends a list which would have gone on.
func (t *fitter) run(picks []int) *addition {
	for i := range picks {
		if t.repeats(picks, i) {
			return nil
		}
	}
	if t.hangs[t.f] || t.s.at.depth+len(t.guard) >= calllist.MaxDepth {
		return nil
	}
	a := t.build(picks)
	a.outcome = t.try(a.plan, t.s.data)
	t.hangs[t.f] = a.Status == exec.TimedOut
	mayReject := a.plan.firstInput() <= a.index && a.ExitCode == escaped && (t.f.Role == api.Parses || t.f.Role == api.Other && a.plan.has(calllist.Filler))
	if a.gain = a.edges.beyond(t.s.edges); !a.survives() || a.ExitCode != t.s.ExitCode && a.ExitCode != finished && !mayReject && !a.nodes[len(a.nodes)-1].givesInput() {
		return nil
	}
	return a
}

// fitOn is fit for the object that the function does most with, of those that are wanted. Of two that do as much, the older is the likelier.
func (e *explorer) fitOn(s *state, f *function, wanted func(object) bool) *addition {
	return e.fitWith(s, f, wanted, nil)
}

// fitWith is fitOn with some other arguments fixed.
func (e *explorer) fitWith(s *state, f *function, wanted func(object) bool, others map[int]choice) (best *addition) {
	for _, o := range s.objects {
		slot := e.slotFor(o, f)
		if _, isTaken := others[slot]; slot < 0 || isTaken || !wanted(o) {
			continue
		}
		fixed := map[int]choice{slot: {Value: variable(o.place)}}
		maps.Copy(fixed, others)
		a := e.fit(s, f, fixed)
		if a == nil || f.Params[slot].Kind == api.Unknown && e.takesAny(a, slot, s.data) {
			continue
		}
		if best == nil || a.gain > best.gain && e.passesChecks(a.plan, s.data) || f.isGuessed() && !e.passesChecks(best.plan, s.data) {
			best = a
		}
	}
	return best
}

// fitAny is fitOn, but also for a function that takes no object, after calls that make none.
func (e *explorer) fitAny(s *state, f *function, wanted func(object) bool) *addition {
	if !s.mayHaveObjects && f.Index(api.Handle, api.Struct) < 0 {
		return e.fit(s, f, nil)
	}
	return e.fitOn(s, f, wanted)
}

func hasData(o object) bool { return o.hasData }

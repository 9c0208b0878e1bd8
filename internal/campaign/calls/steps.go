package calls

import (
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// Many a decoder is driven in steps: the header, a start, the rows or frames, and an end.

const stepWords = "read decode decompress inflate load parse process start finish end next render run step"

// findSteps lists the functions that may take the data further, those whose names say so first.
func (d *discovery) findSteps() {
	d.steps = slices.DeleteFunc(slices.Clone(d.functions), func(f *function) bool {
		return !f.mayFollow() && !f.mayTakeOptions() || f.writes() || f.Role == api.Configures || f.Role == api.Edits || f.words.Have("seek")
	})
	rank := func(f *function) int {
		return slices.Index([]bool{f.words.Have("header info") && f.Role == api.Parses, f.words.Have(stepWords), f.Role != api.Inspects, true}, true)
	}
	slices.SortStableFunc(d.steps, func(a, b *function) int { return rank(a) - rank(b) })
}

// advance returns a parser with its further steps, and then with others that the best have ruled out.
func (d *discovery) advance(p *parser) (all []*parser) {
	const mostRivals = 2
	best, forks := d.walk(p.plan, p.data)
	plans := []plan{best}
	for _, other := range forks {
		isTaken := slices.ContainsFunc(plans, func(p plan) bool { return p.calls(other.f) })
		if len(plans) <= mostRivals && !isTaken && d.take(other) {
			rival, _ := d.walk(other.plan, p.data)
			plans = append(plans, rival)
		}
	}
	for _, whole := range plans {
		longer := *p
		longer.plan = whole
		if d.survey(&longer); len(all) == 0 || 4*longer.edges.beyond(all[0].edges) > len(all[0].edges) || whole.hasSizedBlock() && !best.hasSizedBlock() {
			all = append(all, &longer)
		}
	}
	return all
}

// step is a call that may be the next.
type step struct {
	*addition
	from *state
	// output is set if the call fills a buffer whose size it is not told.
	output *output
	// isMain is set if the calls before it have only opened the data.
	isMain bool
}

// walk adds the step that does most, for as long as there is one. Forks are the large steps that it has passed over.
func (d *discovery) walk(p plan, data []byte) (_ plan, forks []*step) {
	const mostSteps = 5
	for range mostSteps {
		all := d.stepsFrom(d.open(p, d.tip(p), data))
		at := slices.IndexFunc(all, d.take)
		if at < 0 {
			break
		}
		for _, other := range all[at+1:] {
			if 2*other.gain > all[at].gain && (other.isMain || other.output != nil || other.f.words.Have("start begin")) {
				forks = append(forks, other)
			}
		}
		if p = all[at].plan; all[at].f.Role == api.Destroys {
			break
		}
	}
	return p, forks
}

func (d *discovery) stepsFrom(s *state) (all []*step) {
	const mostTried, leastShare = 32, 25 // a step must add a 25th, unless it is an end
	own, tried := s.edges.beyond(d.try(s.plan[:s.plan.firstInput()], s.data).edges), 0
	for _, f := range d.steps {
		takesOne := !s.mayHaveObjects || slices.ContainsFunc(s.objects, func(o object) bool { return o.hasData && d.slotFor(o, f) >= 0 })
		mayBeStep := f.mayFollow() && f.Role != api.Creates && (f.Role != api.Inspects || f.words.Have("next "+pixelWords) && len(f.Params) > 1)
		if !takesOne || !mayBeStep || d.callsLike(s.plan, f) || tried >= mostTried || s.ExitCode != finished || !d.goesOn() {
			continue
		}
		tried++
		next := d.fitStep(s, f)
		if next == nil || next.output != nil && s.plan.hasSizedBlock() || s.edges.beyond(next.edges) > own/leastShare {
			continue
		}
		isNamed := f.words.Have(stepWords) || next.output != nil
		if next.isMain = next.gain > own; next.isMain || isNamed && next.gain > own/leastShare || f.Role == api.Destroys && f.words.Have("read decode decompress") && next.gain > 0 {
			all = append(all, next)
		}
	}
	// Calls after the end would be wrong, so that waits, unless it is where the work is done.
	worth := func(a *step) int {
		if a.f.Role == api.Destroys && a.output == nil {
			return 0
		}
		if !a.f.words.Have(stepWords) {
			return a.gain * 12
		}
		return a.gain * (25 - len(a.f.Params)) // of two that do about as much, the plainer is for the whole
	}
	slices.SortStableFunc(all, func(a, b *step) int { return worth(b) - worth(a) })
	return all
}

// fitStep returns nil for a call that fails on the sample.
func (d *discovery) fitStep(s *state, f *function) (best *step) {
	consider := func(a *addition, out *output) {
		if a != nil && !a.isFake && a.ExitCode == finished && (best == nil || a.gain > best.gain) && !d.fails(a, s.data) {
			best = &step{addition: a, from: s, output: out}
		}
	}
	for _, out := range d.outputsOf(s, f) {
		if a := d.fitWith(s, f, hasData, out.fixed); a != nil && d.fills(a, out, s.data) {
			consider(a, out)
		}
	}
	if best == nil {
		consider(d.fitAny(s, f, hasData), nil)
	}
	return best
}

// fails reports whether a call does not return, or gives a negative number, no object, or the 0 that has meant failure for the calls before it.
func (e *explorer) fails(a *addition, data []byte) bool {
	switch is := e.resultOf(a.plan, a.index, data, abi.Fast); {
	case is <= calllist.NotRun:
		return true
	case a.f.Result.Kind == api.Void || is != calllist.Zero:
		return is == calllist.Negative && a.f.Result.Kind != api.Void
	case a.f.Role == api.Parses && a.f.Result.Kind.IsObject():
		return true
	}
	return a.f.hasStatus() && !a.f.isGuessed() && slices.ContainsFunc(a.plan[:a.index], func(n node) bool {
		return n.Block == calllist.If && n.Than == 1 && e.of(n) != nil && e.of(n).Result.Name == a.f.Result.Name
	})
}

// take gives a step its loop, its buffer's size and its guard, and reports whether it may stay.
func (d *discovery) take(next *step) bool {
	const mostSlowing = 3
	s, a := next.from, next.addition
	if !d.goesOn() {
		return false
	}
	isLooped := (next.output != nil || a.f.Index(api.Buffer) >= 0) && d.repeat(s, a)
	if next.output != nil { // its numbers, such as a stride, stay as they are
		if !d.size(s, a, next.output, isLooped) {
			return false
		}
		a.plan = d.guard(a.plan, a.index, s.data)
		return d.holdsGenerally(a.plan, a.index, s.data)
	}
	isQuick := func() bool { return d.cost(a.plan, s.data) <= mostSlowing*d.cost(s.plan, s.data)+leastCost }
	return d.settle(s, a) && (next.isMain || a.f.Role == api.Destroys || isQuick() && (isLooped || 4*a.gain > len(s.edges) || d.followsData(s, a)))
}

// repeat makes a loop of a call that gives a part of the output. That goes on while it succeeds, perhaps with an index, or else for each row.
func (d *discovery) repeat(s *state, a *addition) bool {
	n, counter := a.plan[a.index], a.plan.namer().fresh("index")
	if !a.f.words.Have(rowWords+" rows scanlines lines strip tile frame") || n.depth >= calllist.MaxDepth-1 {
		return false
	}
	index := calllist.Value{Kind: calllist.Variable, Place: counter, OrZero: true}
	count := node{Step: calllist.Step{To: counter, Function: calllist.Sum, Args: []calllist.Value{index, number(1)}}}
	inside, plans := spot{a.index + 1, n.depth + 1}, []plan{a.plan}
	for arg, v := range n.Args {
		if kind := d.param(n, arg).Kind; isZero(v) && (kind == api.Integer || kind == api.Length) && !v.Wide && !d.isUnchecked(a.plan, a.index, arg, s.data) {
			plans = append(plans, a.plan.withArg(a.index, arg, index))
		}
	}
	accept := func(p plan, at int) bool {
		o := d.try(p, s.data)
		if !o.survives() || o.ExitCode != finished || len(o.edges) < len(a.edges) {
			return false
		}
		a.plan, a.index, a.outcome = p, at, o
		return true
	}
	if is := d.resultOf(a.plan, a.index, s.data, abi.Fast); a.f.hasStatus() && is >= calllist.Zero && is <= calllist.Small {
		for _, p := range plans {
			p = d.withTest(p, a.index, calllist.While, map[bool]calllist.Test{true: "==", false: ">"}[is == calllist.Zero], 0).insert(inside, count)
			// The rounds of a sample are few, but more than one, unless the call has only read past the end.
			if d.describe(p, spot{a.index + 2, n.depth}, counter, s.data) == calllist.Small && d.endsEarly(p, spot{a.index + 2, n.depth}, index, s.data) {
				if !p[a.index].uses(counter.Name) {
					p = p.without(inside.index)
				}
				return accept(p, a.index)
			}
		}
	}
	for _, height := range d.measuresOf(s, a).named(heightWords) {
		loop := node{Step: calllist.Step{Function: calllist.Less, Args: []calllist.Value{index, height.value}, Block: calllist.While, Test: "!="}}
		body := plans[min(1, len(plans)-1)][a.index]
		body.depth, count.depth = 1, 1
		if (a.f.words.Have(rowWords) || slices.Contains(n.Args, number(1))) && accept(a.plan.without(a.index).insert(spot{a.index, n.depth}, append(slices.Clone(height.before), loop, body, count)...), a.index+len(height.before)+1) {
			return true
		}
	}
	return false
}

// endsEarly reports whether a loop has stopped by itself.
func (d *discovery) endsEarly(p plan, after spot, rounds calllist.Value, data []byte) bool {
	isBelow := call(calllist.Less, rounds, number(calllist.MaxRounds))
	return d.resultOf(p.insert(after, isBelow), after.index, data, abi.Fast) == calllist.One
}

// callsLike reports whether a plan calls a function, or a variant of it.
func (l *Library) callsLike(p plan, f *function) bool {
	return slices.ContainsFunc(p, func(n node) bool { return l.of(n) != nil && l.of(n).isVariantOf(f) })
}

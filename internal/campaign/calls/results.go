package calls

import (
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// mayFollow reports whether a function may be called on what the data has made. One that puts an
// object in another may take it over, and nothing shows that until it is freed twice.
func (f *function) mayFollow() bool {
	objects := 0
	for _, p := range f.Params {
		if p.Kind.IsObject() {
			objects++
		}
	}
	return !f.isMisused.Load() && !f.frees() && (f.Role != api.Edits && f.Role != api.Configures || objects <= 1) && !f.constructs() && !f.readsOther()
}

// readsOther reports whether a function is a parser of its own, which would get nothing of interest.
func (f *function) readsOther() bool {
	parses := f.Role == api.Parses || f.words.Have("open")
	return slices.ContainsFunc(f.Params, func(p api.Param) bool {
		return p.Kind == api.Bytes && parses && !f.words.Have("read") || forms[p.Kind] != 0 && !p.Output && (parses || p.Kind == api.Path || p.Kind == api.StdPath)
	})
}

// settle makes a call that has survived keep to the rules, and reports whether it may stay.
func (e *explorer) settle(s *state, a *addition) bool {
	if a.isFake || e.spoilsFile(a, s.data) || !e.keepInRange(s, a) || (a.f.Role == api.Edits || a.f.isGuessed() && a.f.words.Have("copy")) && usesTwo(s, a.plan[a.index]) {
		return false
	}
	if a.plan.firstInput() < a.index {
		if e.loop(s, a); a.f.Role == api.Parses || a.f.Role == api.Other || a.f.Role == api.Inspects {
			a.plan = e.guard(a.plan, a.index, s.data)
		}
	}
	return e.holdsGenerally(a.plan, a.index, s.data) && e.try(a.plan, garbage(s.data, 0)).survives()
}

// mayPrint reports whether a parameter of unknown type may be a FILE for output.
func (f *function) mayPrint(i int) bool {
	return f.Params[i].Kind == api.Unknown && len(f.Params) > 1 && f.words.Have("print fprint dump describe write save show display")
}

// spoilsFile reports whether a call has been given a FILE on such a hunch, and takes it for something else.
// One that does write to it gets an error just if it is open for reading.
func (e *explorer) spoilsFile(a *addition, data []byte) bool {
	n, stream := a.plan[a.index], a.plan.namer().fresh("stream")
	for arg, v := range n.Args {
		errorWith := func(kind calllist.Kind) calllist.Description {
			ask := node{Step: calllist.Step{Function: "ferror", Cast: calllist.Int, Args: []calllist.Value{variable(stream)}}}
			p := a.plan.withArg(a.index, arg, variable(stream)).insert(spot{a.index + 1, n.depth}, ask)
			return e.resultOf(p.insert(spot{a.index, n.depth}, assign(stream, calllist.Value{Kind: kind})), a.index+2, data, abi.Fast)
		}
		if v.Kind == calllist.OutFile && e.param(n, arg).Kind == api.Unknown && (errorWith(calllist.File) != calllist.One || errorWith(calllist.OutFile) != calllist.Zero) {
			return true
		}
	}
	return false
}

func usesTwo(s *state, n node) bool {
	return len(slices.DeleteFunc(slices.Clone(s.objects), func(o object) bool { return !n.uses(o.place.Name) })) > 1
}

// followUp adds the few calls that do most with what the data has made. More would slow every run, and Grow tries the rest.
func (e *explorer) followUp(p plan, data []byte) plan {
	const mostCalls, mostFunctions, leastShare = 4, 150, 25 // a call must add a 25th to the edges that the data leads to
	const mostSlowing = 3
	candidates := slices.DeleteFunc(slices.Clone(e.functions), func(f *function) bool {
		return !f.mayFollow() || f.Role != api.Inspects && (f.Role != api.Parses && f.Role != api.Other && f.Role != api.Destroys || f.Index(api.String) >= 0)
	})
	candidates = candidates[:min(len(candidates), mostFunctions)]
	e.findTwins(e.open(p, e.tip(p), data))
	setUp, mostCost := e.try(p[:p.firstInput()], data).edges, mostSlowing*e.cost(p, data)+leastCost
	for range mostCalls {
		s := e.open(p, e.tip(p), data)
		least := max(s.edges.beyond(setUp)/leastShare, 2)
		var found []*addition
		for _, f := range candidates {
			if !e.goesOn() || e.callsLike(p, f) || f.Reach < least && !f.words.Have(wholeWords) { // Reach misses what a table leads to
				continue
			}
			if a := e.fitAny(s, f, e.takenBy(s, f)); a != nil && a.gain >= least && s.edges.beyond(a.edges) < least {
				found = append(found, a)
			}
		}
		slices.SortStableFunc(found, func(a, b *addition) int { return b.gain - a.gain })
		best := slices.IndexFunc(found, func(a *addition) bool {
			isMain := a.gain > s.edges.beyond(setUp) // the calls so far have only opened the data
			return !e.fails(a, data) && e.settle(s, a) && (isMain || e.cost(a.plan, data) <= mostCost) && e.followsData(s, a) &&
				(isMain || a.f.Role == api.Parses || e.hasEvidence(a, data))
		})
		if best < 0 {
			break
		}
		p = found[best].plan
	}
	return p
}

// tearDown frees the objects that are the caller's, the newest first.
func (e *explorer) tearDown(p plan, data []byte) plan {
	const mostTried = 12
	destroyers := slices.DeleteFunc(slices.Clone(e.functions), func(f *function) bool {
		return !f.frees() && f.Role != api.Destroys || f.Role != api.Destroys && len(f.Params) > 1
	})
	s := e.open(p, e.tip(p), data)
	for _, o := range slices.Backward(s.objects) {
		isFilledIn := o.isOwn && !o.maker.isGuessed() // a parent does not own the caller's memory
		if o.parent && !isFilledIn || slices.ContainsFunc(s.plan[s.at.index:], func(n node) bool { return n.uses(o.place.Name) }) {
			continue
		}
		// What is made inside a block, or in the caller's memory by a call that may fail, is freed there.
		at := s.plan.after(o.index)
		for at.index < len(s.plan) && s.plan[at.index].depth >= at.depth {
			at.index++
		}
		before := &state{plan: s.plan, data: data, at: at, outcome: e.try(s.plan, data)}
		var best *addition
		for _, f := range closest(o.maker, destroyers)[:min(len(destroyers), mostTried)] {
			if a := e.fitDestroyer(before, f, o); a != nil && a.gain > 0 && !p.calls(f) && (best == nil || a.rank() > best.rank()) && e.suitsDestroyer(a, o, data) {
				best = a
			}
		}
		if best != nil {
			s.plan = best.plan
			best.f.ends.Store(true)
		}
	}
	return s.plan
}

// rank prefers the destroyer whose code frees its argument, since another may only close or clear it.
func (a *addition) rank() int {
	if slices.ContainsFunc(a.f.Params, func(p api.Param) bool { return p.Use.Has(api.Freed) }) {
		return 4 * a.gain
	}
	return a.gain
}

// fitDestroyer gives a function an object, or the address of its variable, and null for all else.
func (e *explorer) fitDestroyer(s *state, f *function, o object) *addition {
	if len(f.Params) == 0 || e.isForOthers(f, o.maker) && f.isGuessed() || areOpposed(f.words, o.maker.words) {
		return nil
	}
	fixed := map[int]choice{}
	for i := range f.Params {
		fixed[i] = null
	}
	switch first := f.Params[0]; {
	case first.Kind == api.Out && !o.isOwn && (f.isGuessed() || first.To != nil && first.To.Name == o.kind):
		fixed[0] = choice{Value: calllist.Value{Kind: calllist.Address, Place: o.place}}
	case e.suits(o, f, 0):
		fixed[0] = choice{Value: variable(o.place)}
	default:
		return nil
	}
	return e.fit(s, f, fixed)
}

// suitsDestroyer reports whether a call frees an object, whatever the data. One that takes its address would not be skipped if it is 0.
func (e *explorer) suitsDestroyer(a *addition, o object, data []byte) bool {
	if n := a.plan[a.index]; n.Args[0].Kind == calllist.Address && !o.place.IsField && n.depth < calllist.MaxDepth {
		isSet := node{Step: calllist.Step{Args: []calllist.Value{variable(o.place)}, Block: calllist.If, Test: "!="}}
		a.plan = a.plan.without(a.index).insert(spot{a.index, n.depth}, isSet, node{n.Step, 1})
		a.index++
	}
	return e.try(a.plan, garbage(data, 0)).survives() && e.holdsGenerally(a.plan, a.index, data) && e.hasEvidence(a, data)
}

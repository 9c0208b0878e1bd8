package calls

import (
	"slices"
	"strings"
	"syscall"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// farIndex lies outside any table of a small input. A buffer of that size is still quick to clear.
const farIndex = 1 << 20

// badIndexes has nearer ones too, since the checked build watches only the surroundings of a block.
var badIndexes = []int64{farIndex, 1000, 200, 64, 24}

// isUnchecked reports whether a call takes a number for an index or a length, and leaves it to the caller to keep it in range.
// An assertion in the set-up is a check: no data has a say in what it accepts.
func (e *explorer) isUnchecked(p plan, i, arg int, data []byte) bool {
	if far := p[:i+1].edit(i, func(s *calllist.Step) { s.Args[arg].N = farIndex }); i < p.firstInput() && e.try(far, data).Signal == syscall.SIGABRT {
		return false
	}
	return slices.ContainsFunc(badIndexes, func(n int64) bool {
		bad := p.edit(i, func(s *calllist.Step) { s.Args[arg].N = n })
		return !e.try(bad, data).survives() || !e.passesChecks(bad, data)
	})
}

func (l *Library) isFreeNumber(n node, arg int) bool {
	kind := l.param(n, arg).Kind
	return n.Function != "" && n.Args[arg].Kind == calllist.Number && (kind == api.Integer || kind == api.Enum || kind == api.Unknown)
}

// keepInRange makes each unchecked number of a call an index below a count. It reports false if it finds no count.
func (e *explorer) keepInRange(s *state, a *addition) bool {
	for arg, v := range a.plan[a.index].Args {
		if param := e.param(a.plan[a.index], arg); param.Kind != api.Integer || v.Kind != calllist.Number || !e.isUnchecked(a.plan, a.index, arg, s.data) {
			continue
		}
		if !e.bound(s, a, arg) {
			return false
		}
	}
	return true
}

func (e *explorer) bound(s *state, a *addition, arg int) bool {
	const mostCounts, someIndex = 6, 1000003 // a prime, so that it is any of the elements
	call := a.plan[a.index]
	if arg == 0 {
		return false
	}
	// The likeliest is named for the parameter, is called a count, and is not that of another index.
	counts, index := slices.DeleteFunc(e.gettersFor(call, 0), (*function).frees), strings.Join(api.Split(a.f.Params[arg].Name), " ")
	doubt := func(f *function) (sum int) {
		for _, holds := range []bool{!f.words.Have(index), !f.words.Have(countWords), a.plan.calls(f) && !s.plan.calls(f)} {
			if holds {
				sum++
			}
		}
		return sum
	}
	slices.SortStableFunc(counts, func(a, b *function) int { return doubt(a) - doubt(b) })
	for _, count := range counts[:min(len(counts), mostCounts)] {
		place := a.plan.namer().fresh("count")
		ask := node{Step: calllist.Step{To: place, Cast: calllist.Int, Function: count.Symbol, Args: call.Args[:1]}}
		p := a.plan.withArg(a.index, arg, calllist.Value{Kind: calllist.Index, N: someIndex, Place: place}).insert(spot{a.index, call.depth}, ask)
		if is := e.resultOf(p, a.index, s.data, abi.Fast); is != calllist.One && is != calllist.Small {
			continue
		}
		// One that is not called a count must be the first bad index.
		if !count.words.Have(countWords) && e.endingOf(p.withArg(a.index+1, arg, variable(place)), s.data, e.strictest()).exits {
			continue
		}
		if o := e.try(p, s.data); o.survives() && e.holdsGenerally(p, a.index+1, s.data) {
			a.plan, a.index, a.outcome = p, a.index+1, o
			return true
		}
	}
	return false
}

// mostCrashing is the share of all data, of those that get to a call, for which a bug in it may crash. A call that crashes
// for more is meant for some values only: the library's makers would have noticed.
const mostCrashing = 1.0 / 3

// tally counts the data that get to a node, by whether its call and all before it survive.
func (e *explorer) tally(p plan, i int, build abi.Build, all [][]byte) (survivors [][]byte, crashes int) {
	for _, data := range all {
		switch e.resultOf(p, i, data, build) {
		case died:
			crashes++
		case calllist.NotRun:
		default:
			survivors = append(survivors, data)
		}
	}
	return survivors, crashes
}

func isCommon(crashes, survivors int) bool {
	return float64(crashes) > mostCrashing*float64(crashes+survivors)
}

// holdsGenerally reports whether a call, and so the list, survives most other data too.
func (e *explorer) holdsGenerally(p plan, i int, data []byte) bool {
	const variants = 16
	if !e.passesChecks(p, data) {
		e.suspect(&addition{plan: p, index: i}, data)
		return false
	}
	others := slices.Concat(e.samples[:min(len(e.samples), variants)], cutsOf(data), [][]byte{garbage(data, 0)}, e.damagedCopies(p, i, data))
	build := e.strictest()
	survivors, crashes := e.tally(p, i, build, others)
	if !isCommon(2*crashes, len(survivors)) { // it has yet to meet the queue's variety
		return true
	}
	if at := slices.IndexFunc(others, func(other []byte) bool { return e.resultOf(p, i, other, build) == died }); at >= 0 {
		e.suspect(&addition{plan: p, index: i}, others[at])
	}
	return false
}

// hasStatus reports whether a function's result may say that it has failed. That of a getter only may if it changes its object.
func (f *function) hasStatus() bool {
	changes := len(f.Params) > 0 && f.Params[0].Kind.IsObject() && f.Params[0].Use.Has(api.Written)
	return (f.Result.Kind.IsNumber() || f.Result.Kind == api.Unknown) && (f.Role != api.Inspects || changes)
}

// failureOf returns a call's result for garbage. If an earlier call keeps that from it, good data that is cut short may get so far.
func (e *explorer) failureOf(p plan, i int, good []byte, build abi.Build) calllist.Description {
	if is := e.resultOf(p, i, garbage(good, 0), build); is > calllist.NotRun {
		return is
	}
	success := e.resultOf(p, i, good, build)
	for _, data := range cutsOf(good) {
		if is := e.resultOf(p, i, data, build); is > calllist.NotRun && is != success {
			return is
		}
	}
	return calllist.NotRun
}

// guard makes the calls that follow a node depend on its success, which shows in a result that bad data does not give.
func (e *explorer) guard(p plan, i int, data []byte) plan {
	f := e.of(p[i])
	if f == nil || p[i].Block != "" || p[i].depth >= calllist.MaxDepth-2 || !f.hasStatus() {
		return p
	}
	good, bad := e.resultOf(p, i, data, abi.Fast), e.failureOf(p, i, data, abi.Fast)
	test, than := calllist.Test("=="), int32(0)
	switch {
	case good == calllist.Zero && (bad == calllist.One || bad == calllist.Small || bad == calllist.Negative):
	case (good == calllist.One || good == calllist.Small) && bad == calllist.Zero:
		test, than = ">=", 1
	case good == calllist.One && bad == calllist.Small:
		than = 1
	case bad == calllist.Negative && good <= calllist.Negative:
		test = ">="
	default:
		return p
	}
	return e.withTest(p, i, calllist.If, test, than)
}

func (e *explorer) withTest(p plan, i int, block calllist.Block, test calllist.Test, than int32) plan {
	return p.edit(i, func(s *calllist.Step) {
		if s.To, s.Block, s.Test, s.Than = (calllist.Place{}), block, test, than; e.of(p[i]).Result.Size == 1 {
			s.Cast = calllist.Char
		}
	})
}

// loop repeats a call that gives the next item or the next bytes, if it then comes to an end.
func (e *explorer) loop(s *state, a *addition) {
	n := a.plan[a.index]
	if !a.f.words.Have("next read step") || a.f.Role == api.Destroys || n.Block != "" || !a.f.Result.Kind.IsNumber() && a.f.Result.Kind != api.Unknown || n.depth >= calllist.MaxDepth-1 || n.depth > s.at.depth {
		return
	}
	test, than := calllist.Test("=="), int32(0)
	switch is := e.resultOf(a.plan, a.index, s.data, abi.Fast); {
	case a.f.Index(api.Buffer) >= 0 && (is == calllist.One || is == calllist.Small):
		test = ">"
	case is == calllist.One || is == calllist.Small:
		test, than = ">=", 1
	case is != calllist.Zero || a.f.Index(api.Length) >= 0: // it has read no bytes
		return
	}
	p := e.withTest(a.plan, a.index, calllist.While, test, than)
	last := e.describe(p.edit(a.index, func(s *calllist.Step) { s.To, s.Cast = calllist.Place{Name: "last"}, calllist.Int }), spot{a.index + 1, n.depth}, calllist.Place{Name: "last"}, s.data)
	hasEnded := last == calllist.Negative || (last == calllist.Zero) != (test == "==") && last > calllist.NotRun
	if o := e.try(p, s.data); o.survives() && hasEnded {
		a.plan, a.outcome = p, o
	}
}

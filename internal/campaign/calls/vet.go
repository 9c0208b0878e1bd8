package calls

import (
	"math/rand/v2"
	"slices"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/symptom"
)

// Vetter tells a library's bugs from misuse. One goroutine uses it at a time.
type Vetter struct {
	*explorer
	// excused has the symptom of each place at which misuse has crashed.
	excused map[crashPlace]symptom.Symptom
}

// NewVetter is for a library that has its Lists.
func NewVetter(l *Library, lab Lab) Vetter {
	return Vetter{newExplorer(l, lab, rand.New(rand.NewPCG(0, 0))), map[crashPlace]symptom.Symptom{}}
}

// trial is a crash, cut off after the call that it happens in.
type trial struct {
	*explorer
	plan    plan
	data    []byte
	build   abi.Build
	symptom symptom.Symptom
	crash   ending
	// inCall are the edges that the last call adds before it crashes, and own those of them that no other data has survived.
	inCall, own edges
	// queue is what other data do in the last call, and near what the crash's does with a byte changed. That is nil until it is needed.
	queue witnesses
	near  *neighbours
}

// rules each say how a crash is the list's fault, or return "".
var rules = []func(*trial) string{
	(*trial).needsHost, (*trial).passesNull, (*trial).passesNumber, (*trial).passesTooLittle, (*trial).usesFailure, (*trial).usesFreed, (*trial).passesNoObject, (*trial).passesIndex,
	(*trial).lacksWitness, (*trial).breaksCondition, (*trial).skipsCall, (*trial).isForSomeKinds, (*trial).passesOtherLayout, (*trial).passesWrongObject, (*trial).sharesBlock,
	(*trial).crashesTooOften, (*trial).lacksEvidence,
}

// Vet takes an input that crashes, and others' data. It returns the input with only the calls that the crash needs, and any misuse.
func (v Vetter) Vet(in input.Input, shows symptom.Symptom, others [][]byte) (input.Input, *workspace.Misuse, error) {
	t, repeats := v.newTrial(in)
	if !repeats { // only the original shows it, as it may a read of what was never written
		return v.input(t.plan, t.data), v.doubt(t.plan), v.err
	}
	misuse := t.judge(shows, others)
	if misuse != nil {
		v.excused[t.place()] = shows
	}
	return v.input(t.plan.tidy(), t.data), misuse, v.err
}

// IsKnownMisuse reports whether an input crashes where misuse has before, and is misuse too. That needs no symptom,
// for which the original would have to run, and take several times as long.
func (v Vetter) IsKnownMisuse(in input.Input, others func() [][]byte) bool {
	if len(v.excused) == 0 {
		return false
	}
	t, repeats := v.newTrial(in)
	if !repeats {
		return false
	}
	shows, isKnown := v.excused[t.place()]
	return isKnown && t.judge(shows, others()) != nil && v.err == nil
}

func (v Vetter) newTrial(in input.Input) (_ *trial, repeats bool) {
	t := &trial{explorer: v.explorer}
	if t.plan, t.data = v.planOf(in); !t.repeats() {
		return t, false
	}
	for i := t.plan.firstInput(); i < t.last(); i++ {
		if t.crashesWith(t.plan[:i+1]) {
			t.plan = t.plan[:i+1]
		}
	}
	return t, true
}

func (t *trial) judge(shows symptom.Symptom, others [][]byte) *workspace.Misuse {
	for _, found := range t.Lists {
		others = append(others, found.Data)
	}
	// The original may have lived through the first bad access, and then crashed in any way.
	if t.symptom = shows; t.crash.memoryError != 0 && !t.shows(symptom.Overwrite, symptom.Freed) {
		t.symptom = symptom.Overread
	}
	t.shorten(append(others, garbage(t.data, 0)))
	for _, rule := range rules {
		if broken := rule(t); broken != "" {
			return &workspace.Misuse{Function: t.culprit().Name, Rule: broken}
		}
	}
	return nil
}

type crashPlace struct {
	site
	function string
}

func (t *trial) place() crashPlace { return crashPlace{t.crash.site, t.plan[t.last()].Function} }

// doubt is for a crash that cannot be experimented on. It counts only if its list is one of the best, which have survived the most.
func (v Vetter) doubt(p plan) *workspace.Misuse {
	for _, n := range p {
		if f := v.of(n); f != nil && !v.isListed(f) {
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
		if t.crash = t.run(t.plan, t.data); t.crash.crashes() {
			return true
		}
	}
	return false
}

// site tells one crash from another. It is zero for none, and the same for all aborts.
type site struct {
	signal             syscall.Signal
	fault, memoryError uint64
}

// ending is how a run has ended.
type ending struct {
	site
	exits bool
	edges edges
}

func (e ending) crashes() bool { return e.site != site{} }

func (e *explorer) endingOf(p plan, data []byte, build abi.Build) (end ending) {
	response := e.request(p, data, build, exec.Hits)
	r := response.Last()
	if end.exits = r.Status == exec.Exited; r.Status == exec.Crashed {
		end.site = site{r.Signal, r.FaultAt, response.MemoryError}
	}
	end.edges = edgesOf(r.Hits)
	return end
}

func (t *trial) run(p plan, data []byte) ending { return t.endingOf(p, data, t.build) }

func (t *trial) crashesWith(p plan) bool { return t.run(p, t.data).site == t.crash.site }

// getsPast reports whether other calls take the crash's path, and not its fault. A refusal has a branch of its own.
func (t *trial) getsPast(p plan) bool {
	end, path := t.run(p, t.data), t.crash.edges
	if t.symptom == symptom.Refusal {
		path = path.minus(t.own)
	}
	return end.site != t.crash.site && path.beyond(end.edges) == 0
}

func (t *trial) shows(some ...symptom.Symptom) bool { return slices.Contains(some, t.symptom) }

func (t *trial) last() int { return len(t.plan) - 1 }

// beforeLast is the spot of the last call.
func (t *trial) beforeLast() spot { return spot{t.last(), t.plan[t.last()].depth} }

func (t *trial) culprit() *function {
	if f := t.of(t.plan[t.last()]); f != nil {
		return f
	}
	return &function{Function: &api.Function{Name: t.plan[t.last()].Function}}
}

// shorten drops the calls that the crash does not need, as long as no more of the other data crash without them. It then hears those.
func (t *trial) shorten(others [][]byte) {
	t.queue = t.hear(t.plan, others)
	for i := t.last() - 1; i >= 0; i-- {
		// An object that has not been made properly may crash in the same way.
		if f := t.of(t.plan[i]); f == nil || t.plan.end(i) > t.last() || t.plan[i].givesInput() || i < t.plan.firstInput() && f.Role != api.Configures {
			continue
		}
		shorter := t.plan.without(i).withoutUnused()
		if len(shorter) == 0 || shorter.list().Check() != nil || !t.crashesWith(shorter) {
			continue
		}
		if !slices.ContainsFunc(t.queue.survivors, func(data []byte) bool { return !t.run(shorter, data).exits }) {
			t.plan, i = shorter, min(i, len(shorter)-1)
		}
	}
	t.crash = t.run(t.plan, t.data)
	t.inCall = t.crash.edges.minus(t.run(t.plan[:t.last()], t.data).edges)
	t.own = t.inCall.minus(t.queue.survived)
	// Data for which the call does nothing survives any argument.
	missed := map[string]int{}
	for _, data := range t.queue.survivors {
		missed[string(data)] = t.inCall.beyond(t.run(t.plan, data).edges)
	}
	slices.SortStableFunc(t.queue.survivors, func(a, b []byte) int { return missed[string(a)] - missed[string(b)] })
}

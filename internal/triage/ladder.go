package triage

import (
	"slices"
	"time"

	"spotfuzz/exec"
)

// Rung names the way of running the original program that confirmed a crash.
type Rung string

// The rungs.
const (
	FixedAddresses  Rung = "fixed addresses"
	RandomAddresses Rung = "random addresses"
	NoTracer        Rung = "no tracer"
	StoredWorld     Rung = "stored world"
)

// A rung is one way to run the original program.
type rung struct {
	name Rung
	// randomLayout leaves address randomisation on, as outside a debugger.
	randomLayout bool
	// untraced runs it with no tracer, and with one only to see where it crashed.
	untraced bool
	// checksMemory also looks for memory errors that the original survives.
	checksMemory bool
	// applies, if set, reports whether the rung is of use for this program.
	applies func(*Examiner) bool
	// observer, if set, makes one for each run.
	observer func(*Examiner) observer
	// dependsOn, if set, says what a crash needs that the rungs before lack. It may run the input again.
	dependsOn func(x *Examiner, input []byte, c *Crash) string
	// decides drops a crash for which dependsOn finds nothing.
	decides bool
}

// ladder has the rungs in the order in which they are tried. It is set in init since a row may run the program.
var ladder []*rung

func init() {
	ladder = []*rung{
		// Addresses are fixed in a debugger and under the executors, so that a crash repeats.
		{name: FixedAddresses, checksMemory: true},
		// But then the heap adjoins the program's data, and hides accesses that fault in a plain run.
		{name: RandomAddresses, randomLayout: true, applies: (*Examiner).isThorough, dependsOn: always("the layout of memory; in gdb, first set disable-randomization off")},
		// With --function or --exit, it takes a tracer to give the input or to end the run.
		{name: NoTracer, untraced: true, applies: func(x *Examiner) bool { return x.isThorough() && len(x.points) == 0 }, dependsOn: always("running with no debugger attached")},
		storedWorld,
	}
	storedWorld.dependsOn = (*Examiner).neededOfWorld
}

// isThorough is false in a campaign with --heap-check, most of whose inputs here are sound, unless the checked
// build has crashed on this one. It is false under QEMU too, which lays a guest's memory out by itself and needs a tracer for its root.
func (x *Examiner) isThorough() bool {
	return x.emulated == nil && (!x.quick || !x.config.Program.HeapCheck || x.checked != nil && x.checked.hasCrashed)
}

func always(text string) func(*Examiner, []byte, *Crash) string {
	return func(*Examiner, []byte, *Crash) string { return text }
}

func rungNamed(name Rung) *rung {
	return ladder[max(0, slices.IndexFunc(ladder, func(r *rung) bool { return r.name == name }))]
}

// Focus makes later runs use only the rung that confirmed a crash, which suits its variants.
func (x *Examiner) Focus(c *Crash) { x.rungs = []*rung{rungNamed(c.Rung)} }

// standOn makes every run use a rung, until the function that it returns is called.
func (x *Examiner) standOn(r *rung) (stepOff func()) {
	before := x.rung
	x.rung = r
	return func() { x.rung = before }
}

// climb tries each rung until one gives a crash. If none does, the finding is the first one's.
func (x *Examiner) climb(t trial) (Finding, error) {
	hadMarkers := x.needsMarkers(t)
	found, err := x.climbOnce(t)
	if err != nil || found.Crash != nil || hadMarkers == x.needsMarkers(t) {
		return found, err
	}
	t.stdout, t.stderr = nil, nil
	return x.climbOnce(t)
}

func (x *Examiner) climbOnce(t trial) (Finding, error) {
	if x.checked != nil {
		x.checked.cleared, x.checked.hasCrashed = nil, false
	}
	first, err := x.step(x.rungs[0], t)
	if err != nil || first.Status == exec.Crashed || first.vetoed || t.stdout != nil && x.writesLast() {
		return first, err
	}
	t.stdout, t.stderr = nil, nil
	// An overflow that reaches the heap may hang the program, as on a spoilt lock. Most hangs are just that, so the second look is short.
	hangs := first.Status == exec.TimedOut
	if hangs {
		const longest = 2 * time.Second
		defer x.SetTimeout(x.config.Timeout)
		x.SetTimeout(min(x.config.Timeout, longest))
	}
	for _, r := range x.rungs[1:] {
		if r.applies != nil && !r.applies(x) || r.untraced && x.needsTracer(t.input) || hangs && !r.randomLayout {
			continue
		}
		if found, err := x.step(r, t); err != nil || found.Crash != nil || found.vetoed && !hangs {
			return found, err
		}
	}
	return first, nil
}

// step is tryRung, and then checks that the tracer did not cause the crash.
func (x *Examiner) step(r *rung, t trial) (Finding, error) {
	defer x.standOn(r)()
	found, err := x.tryRung(r, t)
	if err != nil || found.Crash == nil || r.untraced || r.observer != nil || len(x.rungs) == 1 || t.stdout != nil && x.writesLast() {
		return found, err
	}
	return x.vet(t.input, found)
}

func (x *Examiner) tryRung(r *rung, t trial) (Finding, error) {
	defer x.standOn(r)()
	found, err := x.examinePastIgnored(t)
	if err == nil && found.Crash != nil {
		x.label(found.Crash, r, t.input)
		if r.decides && len(x.rungs) > 1 && found.Crash.DependsOn == "" {
			return Finding{}, nil
		}
		if diagnosed, err := x.isDiagnosed(t.input, found); diagnosed || err != nil {
			return excused(found), err
		}
		return x.findNeeds(t.input, found)
	}
	return found, err
}

func (x *Examiner) label(c *Crash, r *rung, input []byte) {
	c.Rung = r.name
	if r.dependsOn != nil && (!r.decides || len(x.rungs) > 1) { // variants of one crash need no more runs
		c.DependsOn = r.dependsOn(x, input, c)
	}
}

// writesLast reports whether a second run would spoil files that the user may look at after a replay.
func (x *Examiner) writesLast() bool {
	return x.config.Program.NoSandbox || len(x.config.Program.AllowWrite) > 0
}

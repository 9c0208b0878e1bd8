package triage

import (
	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/triage/panics"
)

// stealth says how far a traced run goes to behave as an untraced one. It takes two stops for each system call.
type stealth int

const (
	// discreet hides the tracer for the first discreetCalls, and for good if the program has looked for it by then.
	discreet stealth = iota
	hidden           // for the whole run
	overt            // not at all
)

// discreetCalls is several times what an interpreter makes as it starts, and costs a tenth of a second at most.
const discreetCalls = 3000

// runUntraced shows what the program does with no tracer. A run that has none tells only the
// first process's ending, so a hidden tracer supplies the place of a crash.
func (x *Examiner) runUntraced(t trial) (plain Finding, err error) {
	if !x.tracesRoot { // that would make its parent, which is us, the tracer
		if plain, err = x.runPlainly(t); err != nil || plain.Crash == nil && !x.wary {
			return plain, err
		}
		t.stdout, t.stderr = nil, nil
	}
	// A program that times its calls notices the hidden tracer, and not the overt one.
	for _, t.stealth = range []stealth{hidden, overt} {
		traced, err := x.runTraced(t)
		if err == nil && traced.Crash != nil && (plain.Crash != nil || traced.Wary) {
			return traced, nil
		}
		if plain.Crash == nil {
			break
		}
	}
	return plain, nil
}

// runPlainly has no tracer, so all that it learns of a crash is the signal.
func (x *Examiner) runPlainly(t trial) (Finding, error) {
	options, timeout := x.options(t)
	if x.emulated != nil {
		var err error
		if options, err = x.emulated.qemu.Plain().Untraced(options); err != nil {
			return Finding{}, err
		}
	}
	out, err := x.launcher.Run(options, x.launcher.Delivery.Parse(t.input), timeout)
	return x.printedOf(t, out), err
}

// printedOf passes on what a run with no tracer of ours has printed. If it could have none, that is all that tells of a panic.
func (x *Examiner) printedOf(t trial, out launch.Outcome) Finding {
	if t.stdout != nil {
		_, _ = t.stdout.Write(out.Stdout)
		_, _ = t.stderr.Write(out.Stderr)
	}
	if t.untraceable {
		if p := panics.Printed(x.config.Program.Path, t.input, out.Result, out.Stderr); p != nil {
			return withPanic(Finding{Result: out.Result}, p)
		}
	}
	return withoutScene(Finding{Result: out.Result})
}

// withoutScene describes a crash that no tracer saw, if there was one.
func withoutScene(found Finding) Finding {
	if found.Status == exec.Crashed {
		found.Crash = &Crash{Class: signalClass(found.Signal), Signal: unix.SignalName(found.Signal), Stack: []Frame{}}
		found.Crash.identify(found.Crash.Signal, Frame{})
	}
	return found
}

// vet checks whether a crash depends on the tracer. One that comes only when the tracer is hidden
// is labelled NoTracer, and one that comes only under the tracer is dropped.
func (x *Examiner) vet(input []byte, found Finding) (Finding, error) {
	c := found.Crash
	switch {
	case c.checked || c.Heap != nil || c.Class == Panic || len(x.points) > 0 || x.emulated != nil || x.needsTracer(input):
		return found, nil
	case found.Wary:
		seen, err := x.runTraced(trial{input: input, stealth: overt})
		if err == nil && (seen.Crash == nil || seen.Crash.Class != c.Class || seen.Crash.Site != c.Site && c.lostReturn == 0) {
			x.label(c, rungNamed(NoTracer), input)
		}
		return found, err
	case !found.rootCrashed, found.Concurrent && c.Access != "": // a race is a bug, even if the tracer changed the timing
		return found, nil
	}
	// A crash that comes in half of all runs is wrongly blamed on the tracer one time in 128.
	const tries = 4
	for try := 1; ; try++ {
		plain, err := x.runPlainly(trial{input: input})
		if err != nil || plain.Status != exec.Exited {
			return found, err
		}
		if try == tries {
			plain.Wary, plain.vetoed, plain.Concurrent = true, true, found.Concurrent
			return plain, nil
		}
		if again, err := x.runTraced(trial{input: input}); err != nil || again.Crash == nil {
			return found, err
		}
	}
}

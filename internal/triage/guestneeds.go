package triage

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/order"
	"spotfuzz/internal/triage/shim"
	"spotfuzz/internal/triage/steer"
	"spotfuzz/internal/triage/unwind"
)

// runGivenNeeds is for a guest with faults or an order. Plain QEMU runs it under steer.Program, as its export does.
// That is its one tracer, and tells only of signals. So the registers and the stack of a crash come from the simulated kernel.
func (x *Examiner) runGivenNeeds(t trial) (Finding, error) {
	isGuarded := t.guarded.Guard != shim.NoGuard
	if x.rung == storedWorld && !isGuarded { // which only that kernel can give it now
		return x.runOnlySimulated(t.input)
	}
	if x.config.Exit != "" && !isGuarded {
		if found, err := x.runSimulated(t.input, abi.Fast, ""); err != nil || found.Crash == nil {
			return found, err
		}
	}
	out, signals, err := x.runUnderSteer(t)
	if err != nil && !isGuarded {
		return x.runOnlySimulated(t.input)
	}
	t.untraceable = true
	found, said := x.printedOf(t, out), tail{out.Stderr}
	found.Concurrent = x.isOrdered(t.input)
	if isGuarded && (slices.Contains(signals, syscall.SIGSEGV) || strings.Contains(string(out.Stderr), shim.Report)) {
		return withoutScene(Finding{Result: exec.Result{Status: exec.Crashed, Signal: syscall.SIGSEGV}}), nil
	} else if isGuarded {
		return Finding{}, err
	} else if found.Crash == nil && len(signals) == 0 || found.Crash != nil && found.Crash.Class == Panic {
		return found, err
	}
	// QEMU has the last word.
	if text, _, cut := strings.Cut(string(said.data), "qemu: uncaught target signal"); cut {
		said.data = []byte(text)
	}
	simulated, err := x.runSimulated(t.input, abi.Fast, said.lastLine())
	if err != nil || simulated.Crash == nil || !slices.Contains(signals, simulated.Signal) && simulated.Signal != found.Signal {
		return found, err
	}
	simulated.Duration, simulated.Crash.lastWords = found.Duration, said.lastWords()
	return simulated, nil
}

// runUnderSteer also returns the signals by which any process may have crashed. It fails if the run has not had what it needs.
func (x *Examiner) runUnderSteer(t trial) (out launch.Outcome, signals []syscall.Signal, err error) {
	e, in := x.emulated, x.launcher.Delivery.Parse(t.input)
	if x.config.Function != "" && !e.hasCalled {
		if _, _ = x.runSteered(trial{input: x.config.StartInput}); !e.hasCalled {
			return out, nil, errors.New("the shim cannot call the function")
		}
	}
	steered, err := x.guestSteering(in, t.guarded)
	if err != nil {
		return out, nil, err
	}
	options, timeout := x.options(t)
	more, done, err := x.addShim(&options, t)
	if err != nil {
		return out, nil, err
	}
	defer done()
	g := e.plain(t.guarded, more...)
	options, _ = g.Traced(options)
	report, err := steer.Wrap(&options, steered.table, slices.Concat(steered.words, g.Words(g.QEMU)))
	if err != nil {
		return out, nil, err
	}
	if x.config.Function != "" && x.config.StartInput != nil {
		in = x.launcher.Delivery.Parse(x.config.StartInput)
	}
	out, err = x.launcher.Run(options, in, timeout+orderedDelay)
	signals, steerErr := report()
	return out, signals, cmp.Or(err, steerErr)
}

// guestSteering names every address by its place, as abi.Guest does.
func (x *Examiner) guestSteering(in input.Input, guarded shim.Blocks) (*steered, error) {
	e, words := x.emulated, []string(nil)
	table := abi.Steering{Processor: e.qemu.Guest(abi.Fast).Processor}
	for _, f := range failure.Of(in.Parts) {
		words = append(words, f.Part().Name)
	}
	modules, err := x.guestModules()
	if err != nil {
		return nil, err
	}
	if guarded.Guard != shim.NoGuard && !e.image.IsStatic() {
		modules = modules.Preloading(shim.Name, e.modules.Image(shimPath))
	}
	if table.Failures = modules.Failures(); in.Has(input.Order) {
		var switches []order.Switch
		switches, err = x.guestSwitches(in)
		words = append(words, orderWords(switches)...)
	}
	return newSteered(table, words), err
}

// guestSwitches counts passes from the second thread's making. An input counts them from the executor's start point.
func (x *Examiner) guestSwitches(in input.Input) ([]order.Switch, error) {
	blocks, err := emulator.NewBlocks(x.config.Program.Path)
	if err != nil {
		return nil, err
	}
	response, err := x.simulate(exec.Request{Inputs: []input.Input{in}, Want: exec.Passes})
	switches := order.Of(in.Parts)
	for i, s := range switches {
		if at := slices.IndexFunc(response.Passes, func(p order.Pass) bool { return p.Thread == s.Thread && p.Place == s.Place }); at >= 0 {
			switches[i].Pass += response.Passes[at].Early
		}
		halt, _, _ := blocks.Halt(abi.Fast, s) // it cannot fail
		switches[i].Place = order.Place{Addr: halt.Addr}
	}
	return switches, err
}

// guestCallers finds the calls of the program's own for which the C library has made those that fail.
func (x *Examiner) guestCallers(in input.Input) map[failure.Fault]unwind.Frame {
	callers := map[failure.Fault]unwind.Frame{}
	for i, part := range in.Parts {
		f, err := failure.Parse(part.Name)
		if part.Kind != input.Fault || err != nil || x.emulated.isa == nil {
			continue
		}
		stopped := input.Input{Parts: slices.Insert(slices.Clone(in.Parts), i, input.Part{Kind: input.Fault, Name: abi.StopAtNext})}
		response, err := x.simulate(exec.Request{Inputs: []input.Input{stopped}})
		if err != nil || response.GuestFault == nil {
			continue
		}
		space, state := x.reported(response.GuestFault)
		frames := space.Walk(state).Frames
		if at := slices.IndexFunc(frames[1:], func(f unwind.Frame) bool { return !f.InRuntime() }); at >= 0 && frames[1+at].Image() != nil {
			callers[f] = frames[1+at]
		}
	}
	return callers
}

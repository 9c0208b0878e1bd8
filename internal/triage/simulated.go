package triage

import (
	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage/guest"
	"spotfuzz/internal/triage/unwind"
)

// The executor finds a guest's heap errors, and ends its runs at --exit. It leaves the guest's code as it is, and tells of its state.

// isSteered reports a guest whose runs start or end inside the program.
func (x *Examiner) isSteered() bool {
	return x.emulated != nil && (x.config.Function != "" || x.config.Exit != "")
}

// simulate runs a guest on the simulated kernel.
func (x *Examiner) simulate(r exec.Request) (_ exec.Response, err error) {
	e := x.guest
	if e.executor != nil && e.config.World != x.config.World {
		_ = e.executor.Close() // it has nothing to save
		e.executor = nil
	}
	e.config.World, r.Fresh = x.config.World, true
	if e.executor == nil {
		config := e.config
		config.Timeout, config.Expected, config.Program.HeapCheck = x.config.Timeout*emulatedSlowdown, x.expected, false
		if e.executor, err = executors.New(emulating, config); err != nil {
			return exec.Response{}, err
		}
	}
	return e.executor.Run(r)
}

func (x *Examiner) requestFor(stored []byte, build abi.Build) exec.Request {
	return exec.Request{Inputs: []input.Input{x.launcher.Delivery.Parse(stored)}, Build: build}
}

func (x *Examiner) reported(f *abi.GuestFault) (*unwind.Space, isa.Registers) {
	return guest.Reported(x.guest.isa, f, x.guest.image, x.modules), guest.Registers(x.guest.isa, f.State[:])
}

// runOnlySimulated is for an input that plain QEMU cannot be given.
func (x *Examiner) runOnlySimulated(stored []byte) (Finding, error) {
	found, err := x.runSimulated(stored, abi.Fast, "")
	if found.Crash != nil {
		found.Crash.Confirmed = bySimulation
	}
	return found, err
}

// runSimulated takes the last line that the original has printed, if that is known.
func (x *Examiner) runSimulated(stored []byte, build abi.Build, lastLine string) (Finding, error) {
	e := x.guest
	response, err := x.simulate(x.requestFor(stored, build))
	if err != nil {
		return Finding{}, err
	}
	found, f := Finding{Result: response.Last()}, response.GuestFault
	if f == nil || e.isa == nil {
		return withoutScene(found), nil
	}
	if e.image.Packing() != "" && !e.hasUnpacked { // a walk of the original's stack finds its code
		e.hasUnpacked = true
		_, _ = x.runTraced(trial{input: stored, unsteered: true, observer: observer{ending: func(task tracer.Task) {
			m := x.machineOf(task)
			m.space(task).Walk(m.registers(task))
		}}})
	}
	space, state := x.reported(f)
	fault := &fault{machine: e, state: state, info: tracer.SignalInfo{Signal: int32(found.Signal), Addr: f.Addr - f.Base}}
	if found.Signal != unix.SIGABRT {
		fault.info.Code = codeGeneralProtection
	}
	s := observe(0, space, fault)
	switch {
	case f.Heap.Event != 0:
		found.Crash = s.heapError(space, f)
	case s.unlike != "":
		tellUnlike(s.unlike)
		found.Result = exec.Result{ExitCode: 128 + int(found.Signal)}
	default:
		found.Crash = x.classify(s, lastLine)
	}
	return found, nil
}

func (s *scene) heapError(space *unwind.Space, f *abi.GuestFault) *Crash {
	c, frames := s.crash, s.stack.Frames
	c.Signal, c.checked = "", true
	if c.setAccess(&f.Heap); c.Access != "" && frames[0].PC != frames[0].Start && !frames[0].InRuntime() {
		_, c.Instruction = space.Instruction(frames[0].Site)
	}
	caller := func(returnAddress uint64) []unwind.Frame {
		if returnAddress == 0 {
			return nil
		}
		return []unwind.Frame{space.Caller(returnAddress)}
	}
	// The guest's blocks lie close, so one bad index may fault, or land after a block, before one or in a freed one.
	if c.misusedHeap(&f.Heap, frames, blockHistory{caller(f.Allocated), caller(f.Freed)}); c.Heap.isAccess() {
		c.identify(memoryFault, c.Site)
	}
	return c
}

// checkGuest returns the error that the checked build sees in a guest's use of the heap, if any.
func (x *Examiner) checkGuest(t trial) (Finding, error) {
	found, err := x.runSimulated(t.input, abi.Checked, "")
	if err != nil && !x.config.Program.HeapCheck { // nobody asked for it, and plain QEMU's verdict stands
		x.guest.checks, err = false, nil
	}
	if err != nil || found.Crash == nil || found.Crash.Heap == nil {
		return Finding{}, err
	}
	if x.emulated == nil && x.guardable { // it then has the id that it has under any executor
		if guarded, _ := x.runGuarded(trial{input: t.input}); guarded.Crash != nil && guarded.Crash.Heap != nil {
			guarded.Crash.Confirmed, guarded.Crash.checked = byGuardPages, true
			return guarded, nil
		}
	}
	if !t.quick && (x.emulated == nil || !x.confirmGuarded(t.input, found.Crash)) {
		second, err := x.runSimulated(t.input, abi.Checked, "")
		if found.Crash.Confirmed = unconfirmed; err == nil && second.Crash != nil && second.Crash.ID == found.Crash.ID {
			found.Crash.Confirmed = byRepeating
		}
	}
	return found, nil
}

// findSite names a crash on a processor whose stacks cannot be walked: by its instruction, or if that is in the C library, by the program's last call.
func (x *Examiner) findSite(t trial, found Finding) Finding {
	response, err := x.simulate(x.requestFor(t.input, abi.Cmp))
	f, c := response.GuestFault, found.Crash
	if err != nil || f == nil || c.Class == Panic || response.Last().Signal != found.Signal {
		return found
	}
	maps := tracer.ParseMappings(string(f.MapsText()))
	site := x.modules.Place(maps, f.Base+f.PC, 0)
	if site.Module == "" {
		site.Addr = f.PC
	}
	c.Stack = []Frame{frameAt(site, site.Addr)}
	if (site.InRuntime() || site.Module == "") && f.LastCall != 0 {
		site = x.modules.Place(maps, f.Base+f.LastCall, 1)
		c.Stack = append(c.Stack, frameAt(site, site.Addr+1))
	}
	c.identify(c.Signal, c.Stack[len(c.Stack)-1])
	return found
}

// emulating names the executor that runs guests.
var emulating = executors.First(executors.Emulates)

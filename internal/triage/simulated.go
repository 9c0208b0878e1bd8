package triage

import (
	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage/guest"
	"spotfuzz/internal/triage/unwind"
)

// Plain QEMU can neither call a guest's function nor check its heap. Those runs are
// made by the executor, which leaves the guest's code as it is and tells of its state.

// isSteered reports a guest whose runs start or end inside the program.
func (x *Examiner) isSteered() bool {
	return x.emulated != nil && (x.config.Function != "" || x.config.Exit != "")
}

// runSimulated runs a guest on the simulated kernel.
func (x *Examiner) runSimulated(stored []byte, build abi.Build) (_ Finding, err error) {
	e := x.emulated
	if e.executor == nil {
		config := e.config
		config.Timeout, config.Expected, config.Program.HeapCheck = x.config.Timeout*emulatedSlowdown, x.expected, false
		if e.executor, err = executors.New(emulating, config); err != nil {
			return Finding{}, err
		}
	}
	response, err := e.executor.Run(exec.Request{Inputs: []input.Input{x.launcher.Delivery.Parse(stored)}, Fresh: true, Build: build})
	if err != nil {
		return Finding{}, err
	}
	found, f := Finding{Result: response.Last()}, response.GuestFault
	if f == nil || e.isa == nil {
		return withoutScene(found), nil
	}
	space, state := guest.Reported(e.isa, f, x.modules), guest.Registers(e.isa, f.State[:])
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
		found.Crash = x.classify(s, "")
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
	found, err := x.runSimulated(t.input, abi.Checked)
	if err != nil && !x.config.Program.HeapCheck { // nobody asked for it, and plain QEMU's verdict stands
		x.emulated.checks, err = false, nil
	}
	if err != nil || found.Crash == nil || found.Crash.Heap == nil {
		return Finding{}, err
	}
	if !t.quick {
		second, err := x.runSimulated(t.input, abi.Checked)
		if found.Crash.Confirmed = unconfirmed; err == nil && second.Crash != nil && second.Crash.ID == found.Crash.ID {
			found.Crash.Confirmed = byRepeating
		}
	}
	return found, nil
}

// emulating names the executor that runs guests.
var emulating = executors.First(executors.Emulates)

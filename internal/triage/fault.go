package triage

import (
	"bytes"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/tracer"
)

// A fault is a signal that may be the end of a thread, and the state it came in.
type fault struct {
	machine machine
	info    tracer.SignalInfo
	// state has the program's registers. Host has this processor's, which under QEMU are set only if its own code has faulted.
	state isa.Registers
	host  tracer.Registers
	// entering is set until the thread has stepped into the signal's handler.
	entering bool
	// frame is what the kernel then pushed, frameAt is where, and handler is the code that it called.
	frame            []byte
	frameAt, handler uint64
	// open is set until the handler is seen to return or to jump out.
	open bool
}

func (f *fault) signal() syscall.Signal { return syscall.Signal(f.info.Signal) }

func (f *fault) pc() uint64 { return f.state[f.machine.processor().PC] }

// raised reports whether a process sent the signal, and not the processor.
func (f *fault) raised() bool { return f.info.Code <= 0 }

// frameSize covers a signal frame's return address and saved general registers.
const frameSize = 8 + 40 + 17*8

func newFault(m machine, task tracer.Task, info tracer.SignalInfo) *fault {
	return &fault{machine: m, info: info, state: m.registers(task), host: task.Registers(), entering: true}
}

// enter notes that the thread stands at the handler's first instruction.
func (f *fault) enter(task tracer.Task, frameAt, handler uint64) {
	f.frameAt, f.handler = frameAt, handler
	f.frame = f.readFrame(task)
	f.open = len(f.frame) == frameSize
}

// readFrame leaves out the start, where a handler on MIPS may keep its arguments.
func (f *fault) readFrame(task tracer.Task) []byte {
	at := f.frameAt
	if f.machine.processor().Link != isa.None {
		at += 16
	}
	return task.Read(f.machine.onHost(task, at), frameSize)
}

// inHandler reports whether the thread is still inside the fault's handler: it
// has neither returned nor jumped out, so the signal frame lies untouched above
// the stack pointer. This needs no unwind tables.
func (f *fault) inHandler(task tracer.Task) bool {
	return f.open && f.frameAt-f.machine.registers(task)[f.machine.processor().SP] <= f.machine.stackBelow(f) && bytes.Equal(f.readFrame(task), f.frame)
}

func (f *follower) signalled(task tracer.Task, signal syscall.Signal) {
	m, earlier := f.machineOf(task), f.faults[task]
	isNative := m.processor() == isa.AMD64 // a guest's faults come from QEMU's log
	if isNative && earlier != nil && earlier.entering {
		earlier.entering = false
		if signal != unix.SIGTRAP {
			// There was no room for a signal frame. The first fault is the cause.
			f.resume(task, signal)
			return
		}
		// This is the step that followed the signal. An ignored one leads to no handler.
		r := task.Registers()
		earlier.enter(task, r.Rsp, r.Rip)
		earlier.open = earlier.open && r.Rdi == uint64(earlier.signal()) && r.Rdx == r.Rsp+8
		f.handling(task, earlier)
		f.resume(task, 0)
		return
	}
	switch {
	case signal == 0, f.panics.Claims(task, signal), signal == unix.SIGTRAP && (f.steering.trap(task) || f.trap != nil && f.trap(task)),
		signal == unix.SIGSTOP && f.paused != nil && f.paused(task):
		f.resume(task, 0)
	case isNative && !f.blind && f.isNewFault(task, signal):
		f.begin(task, newFault(m, task, task.SignalInfo()))
		task.Step(signal)
	default:
		if f.signal != nil && !slices.Contains(tracer.Faults, signal) {
			f.signal(task)
		}
		f.resume(task, signal)
	}
}

// isNewFault passes over a fault inside another's handler.
func (f *follower) isNewFault(task tracer.Task, signal syscall.Signal) bool {
	earlier := f.faults[task]
	return slices.Contains(tracer.Faults, signal) && (earlier == nil || !earlier.inHandler(task))
}

func (f *follower) begin(task tracer.Task, next *fault) {
	f.leftHandler(task)
	// A handler that raises its own signal again gets it on returning.
	if earlier := f.faults[task]; earlier != nil && next.raised() && next.pc() == earlier.pc() && next.signal() == earlier.signal() {
		next.info, next.host = earlier.info, earlier.host
	}
	f.faults[task] = next
}

func (f *follower) handling(task tracer.Task, last *fault) {
	if last.open && last.info.ShowsError() {
		f.witness.handling(task, last)
	}
}

// watchHandler is called at each system call of a native thread that has entered a fault's handler.
func (f *follower) watchHandler(task tracer.Task, last *fault, r *tracer.Registers) {
	switch {
	case !tracer.Entering(r):
	case r.Orig_rax == unix.SYS_RT_SIGRETURN:
		last.open = r.Rsp != last.frameAt+8
	case !last.inHandler(task):
		f.leftHandler(task)
	}
}

// leftHandler is for a thread that is in no handler. If one has not returned, it has jumped out.
func (f *follower) leftHandler(task tracer.Task) {
	if last := f.faults[task]; last != nil && last.open {
		if last.open = false; last.info.ShowsError() {
			f.witness.jumped(last)
		}
	}
}

// ends judges a thread that is about to end.
func (f *follower) ends(task tracer.Task, status syscall.WaitStatus) {
	last := f.faults[task]
	switch {
	case last != nil && (last.frame == nil && status.Signal() == last.signal() || last.inHandler(task)):
		process, parent := task.Process()
		f.witness.died(task, last, process != f.family.Root && f.family.Has(parent))
	case task == f.family.Root && status.Exited() && !f.blind && f.crashExit != 0 && status.ExitStatus() == f.crashExit:
		f.witness.died(task, newFault(f.machineOf(task), task, tracer.SignalInfo{}), false)
	default:
		f.leftHandler(task)
	}
}

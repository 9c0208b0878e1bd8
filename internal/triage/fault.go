package triage

import (
	"bytes"
	"encoding/binary"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
)

// A fault is a signal that may be the end of a thread, and the state it came in.
type fault struct {
	info      tracer.SignalInfo
	registers tracer.Registers
	// entering is set until the thread has stepped into the signal's handler.
	entering bool
	// frame is what the kernel then pushed, frameAt is where, and handler is the code that it called.
	frame            []byte
	frameAt, handler uint64
	// open is set until the handler is seen to return or to jump out.
	open bool
}

func (f *fault) signal() syscall.Signal { return syscall.Signal(f.info.Signal) }

// raised reports whether a process sent the signal, and not the processor.
func (f *fault) raised() bool { return f.info.Code <= 0 }

// frameSize covers a signal frame's return address and saved general registers.
const frameSize = 8 + 40 + 17*8

// enter notes the step that followed the signal. An ignored signal leads to no handler.
func (f *fault) enter(task tracer.Task) {
	r := task.Registers()
	f.frameAt, f.handler, f.frame = r.Rsp, r.Rip, task.Read(r.Rsp, frameSize)
	f.open = len(f.frame) == frameSize && r.Rdi == uint64(f.signal()) && r.Rdx == r.Rsp+8
}

// inHandler reports whether the thread is still inside the fault's handler: it
// has neither returned nor jumped out, so the signal frame lies untouched above
// the stack pointer. This needs no unwind tables.
func (f *fault) inHandler(task tracer.Task) bool {
	if !f.open {
		return false
	}
	deepest := uint64(1 << 20)     // further down, it is on another stack
	const stackAt, sizeAt = 24, 40 // of the signal stack, in the frame's ucontext
	if above := f.frameAt - binary.LittleEndian.Uint64(f.frame[stackAt:]); above < binary.LittleEndian.Uint64(f.frame[sizeAt:]) {
		deepest = above
	}
	return f.frameAt-task.Registers().Rsp <= deepest && bytes.Equal(task.Read(f.frameAt, frameSize), f.frame)
}

func (f *follower) signalled(task tracer.Task, signal syscall.Signal) {
	earlier := f.faults[task]
	if earlier != nil && earlier.entering {
		earlier.entering = false
		if signal != unix.SIGTRAP {
			// There was no room for a signal frame. The first fault is the cause.
			f.resume(task, signal)
			return
		}
		if earlier.enter(task); earlier.open && earlier.info.ShowsError() {
			f.witness.handling(task, earlier)
		}
		f.resume(task, 0)
		return
	}
	switch {
	case signal == 0, f.panics.Claims(task, signal), signal == unix.SIGTRAP && (f.steering.trap(task) || f.trap != nil && f.trap(task)):
		f.resume(task, 0)
	case earlier != nil && earlier.inHandler(task), !slices.Contains(tracer.Faults, signal):
		if f.signal != nil && !slices.Contains(tracer.Faults, signal) {
			f.signal(task)
		}
		f.resume(task, signal)
	default:
		f.leftHandler(task)
		next := &fault{info: task.SignalInfo(), registers: task.Registers(), entering: true}
		// A handler that raises its own signal again gets it on returning.
		if earlier != nil && next.raised() && next.registers.Rip == earlier.registers.Rip && signal == earlier.signal() {
			next.info = earlier.info
		}
		f.faults[task] = next
		task.Step(signal)
	}
}

// watchHandler is called at each system call of a thread that has entered a fault's handler.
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

// exiting judges a thread that is about to end.
func (f *follower) exiting(task tracer.Task) {
	status, last := syscall.WaitStatus(task.Message()), f.faults[task]
	switch {
	case last != nil && (last.frame == nil && status.Signal() == last.signal() || last.inHandler(task)):
		process, parent := task.Process()
		f.witness.died(task, last, process != f.family.Root && f.family.Has(parent))
	case task == f.family.Root && status.Exited() && f.crashExit != 0 && status.ExitStatus() == f.crashExit:
		f.witness.died(task, &fault{registers: task.Registers()}, false)
	default:
		f.leftHandler(task)
	}
}

package triage

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// A machine runs a task's code: this processor, or QEMU. It is all of triage that knows which.
type machine interface {
	processor() *isa.Processor
	space(task tracer.Task) *unwind.Space
	registers(task tracer.Task) isa.Registers
	// onHost is the task's own address for one of the program's.
	onHost(task tracer.Task, addr uint64) uint64
	// whenExact calls f as soon as the registers of a task that has just stopped are known.
	whenExact(task tracer.Task, f func())
	// stackBelow is how much of the stack lies below a signal frame.
	stackBelow(f *fault) uint64
	// describe adds the registers and the instruction to a scene, and the access of a memory fault.
	describe(task tracer.Task, space *unwind.Space, s *scene)
}

// machineOf is native also for a program of this machine's that a guest has started.
func (x *Examiner) machineOf(task tracer.Task) machine {
	if x.emulated != nil && x.emulated.watch.Runs(task) {
		return x.emulated
	}
	return native{x.modules}
}

type native struct{ modules unwind.Modules }

func (native) processor() *isa.Processor                { return isa.AMD64 }
func (n native) space(task tracer.Task) *unwind.Space   { return n.modules.Space(task) }
func (native) registers(task tracer.Task) isa.Registers { return unwind.Native(new(task.Registers())) }
func (native) onHost(_ tracer.Task, addr uint64) uint64 { return addr }
func (native) whenExact(_ tracer.Task, f func())        { f() }

// deepestHandler is how far a handler's stack may grow. Further down, the thread is on another stack.
const deepestHandler = 1 << 20

func (native) stackBelow(f *fault) uint64 {
	const stackAt, sizeAt = 24, 40 // of the signal stack, in the frame's ucontext
	if above := f.frameAt - binary.LittleEndian.Uint64(f.frame[stackAt:]); above < binary.LittleEndian.Uint64(f.frame[sizeAt:]) {
		return above
	}
	return deepestHandler
}

func (native) describe(task tracer.Task, space *unwind.Space, s *scene) {
	c, f, r := s.crash, s.fault, &s.fault.host
	in, top := decode(task, r.Rip), s.stack.Frames[0]
	c.Registers, c.Instruction = registerMap(r), in.text(top.PC)
	if stack, overflowed := space.OverflowedGoroutine(s.stack, r); overflowed {
		s.stack, s.atStackEnd = stack, true
	}
	if !f.raised() && (f.signal() == unix.SIGSEGV || f.signal() == unix.SIGBUS) {
		in.describe(c, space, f, !top.InRuntime())
		s.constantAddress = in.RM.Memory && in.RM.Base == x86.NoReg && in.RM.Index == x86.NoReg && *c.Address < nullRange
	}
	c.Heap = readHeap(space, c, &in, r)
}

package triage

import (
	"cmp"
	"regexp"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// scene is what a crash left, gathered while its memory was there.
type scene struct {
	crash *Crash
	fault *fault
	stack unwind.Stack
	// atStackEnd is set for a fault that touched the end of the stack.
	atStackEnd bool
	// constantAddress is set for one whose address is written in the instruction.
	constantAddress bool
	// survived is set for a fault that the run may live through.
	survived *exec.ExpectedFault
}

// nullRange is the low memory that Linux keeps unmapped by default.
const nullRange = 64 << 10

func observe(space *unwind.Space, f *fault) *scene {
	r := &f.registers
	s := &scene{fault: f, stack: space.Stack(r)}
	in := decode(space.Task, r.Rip)
	c := &Crash{
		Signal:      unix.SignalName(f.signal()),
		Instruction: in.text(s.stack.Frames[0].PC),
		Registers:   registerMap(r),
		Stack:       framesOf(s.stack.Frames),
	}
	s.crash = c
	if stack, overflowed := space.OverflowedGoroutine(s.stack, r); overflowed {
		s.stack, s.atStackEnd, c.Stack = stack, true, framesOf(stack.Frames)
	}
	if f.raised() {
		c.Instruction = "" // it is the one after a system call
	} else if f.signal() == unix.SIGSEGV || f.signal() == unix.SIGBUS {
		access, addr := in.access(space, f)
		c.Access, c.Address = access, (*Address)(&addr)
		if operand, explicit := in.operand(r); explicit && access != execute && !s.stack.Frames[0].InRuntime() && addr-operand < uint64(in.Access().Width) {
			c.Size, c.Value = uint64(in.Access().Width), in.stored(r)
		}
		s.constantAddress = in.RM.Memory && in.RM.Base == x86.NoReg && in.RM.Index == x86.NoReg && addr < nullRange
		s.atStackEnd = atStackEnd(space.Mappings, r, addr)
		if popped, _ := space.Task.Word(r.Rsp - 8); access == execute && popped == r.Rip && !calledFrom(space, r) {
			c.lostReturn, c.Stack = r.Rsp-8, c.Stack[:1]
		}
	}
	c.Heap = readHeap(space, c, &in, r)
	return s
}

// calledFrom reports whether the top of the stack holds an address just after a call.
func calledFrom(space *unwind.Space, r *tracer.Registers) bool {
	top, _ := space.Task.Word(r.Rsp)
	for size := uint64(2); size <= 7 && space.Mappings.At(top).Exec; size++ {
		if in := decode(space.Task, top-size); in.Flow() == x86.IndirectCall && in.End() == top {
			return true
		}
	}
	return false
}

// atStackEnd reports an access near the stack pointer, which has left the stack
// or is about to.
func atStackEnd(mappings tracer.Mappings, r *tracer.Registers, addr uint64) bool {
	const redZone, largestFrame = 256, 16 << 20
	if addr < r.Rsp {
		return r.Rsp-addr <= redZone
	}
	return addr-r.Rsp < largestFrame && !mappings.At(r.Rsp).Write
}

// What glibc prints when its own checks fail.
var (
	smashMessage  = regexp.MustCompile(`^\*\*\* stack smashing detected`)
	assertMessage = regexp.MustCompile(`:\d+: .*Assertion .* failed`)
	heapMessage   = regexp.MustCompile(`^(free|malloc|realloc|munmap_chunk|mremap_chunk|malloc_consolidate)\(\): |^double free or corruption|^corrupted (size|double-linked)|malloc(\.c:\d+| assertion)`)
)

// classify names the class and the bug. Stderr is complete only now.
func (x *Examiner) classify(s *scene, lastLine string) *Crash {
	c, frames := s.crash, s.stack.Frames
	culprit := culprit(frames, s.fault.raised())
	site, route := placeOf(culprit), ""
	freedWrongly := c.Heap != nil && c.Access == ""
	if freedWrongly || inAllocator(frames[:slices.Index(frames, culprit)]) {
		site = placeOf(pastWrappers(frames[slices.Index(frames, culprit):]))
	} else if s.isDeliberate() && c.Heap == nil {
		var caller unwind.Frame
		caller, route = pastFatal(frames[slices.Index(frames, culprit):], lastLine)
		site = placeOf(caller)
	}
	if s.fault.signal() == unix.SIGABRT {
		c.Message = lastLine
	}
	switch {
	case c.Heap != nil:
		c.Class = HeapMisuse
		c.identify(c.Heap.Misuse, c.Heap.site(site))
	case s.atStackEnd:
		c.Class = StackExhaustion
		if function, recurs := unwind.Recursion(frames); recurs {
			site = frameAt(function, function.Addr)
		}
		c.identify(string(c.Class), site)
	case c.lostReturn != 0:
		c.Class = SmashedStack
		c.identify(string(c.Class), Frame{}) // until a second run finds the function
	case smashMessage.MatchString(c.Message):
		c.smashed(culprit)
	case s.stack.Smashed && c.Access != "":
		c.smashed(frames[len(frames)-1])
	case heapMessage.MatchString(c.Message):
		c.Class = HeapMisuse
		c.identify(string(c.Class), site)
	case c.Access != "":
		c.Class = accessClass(c.Access, *c.Address)
		c.identify("memory fault"+route, site)
	default:
		c.Class = signalClass(s.fault.signal())
		c.identify(c.Signal+route, site)
	}
	return c
}

// smashed names the bug by the function whose frame was overwritten. Where in it
// that shows depends on how far the input overflowed.
func (c *Crash) smashed(victim unwind.Frame) {
	c.Class = SmashedStack
	c.identify(string(c.Class), frameAt(victim.Place, cmp.Or(victim.Start, victim.PC)))
}

func accessClass(access string, addr Address) Class {
	switch {
	case addr < nullRange:
		return NullAccess
	case access == write:
		return WildWrite
	case access == execute:
		return WildJump
	}
	return WildRead
}

func signalClass(signal syscall.Signal) Class {
	switch signal {
	case 0:
		return ExitCode
	case unix.SIGABRT:
		return Abort
	case unix.SIGFPE:
		return DivisionByZero
	case unix.SIGILL:
		return IllegalInstruction
	}
	return FatalSignal
}

// culprit is the innermost frame of the program's own code. Outer frames do not
// count, or a bug with many callers would be many bugs.
func culprit(frames []unwind.Frame, raised bool) unwind.Frame {
	own := func(f unwind.Frame) bool { return f.Module != "" && !f.InRuntime() }
	first := slices.IndexFunc(frames, own)
	if first == 0 && raised && frames[0].Function == "" {
		// A stripped static program: abort is the first function that never
		// returns.
		const deepestAbort = 4
		first = 1 + slices.IndexFunc(frames[:min(len(frames)-1, deepestAbort)], unwind.Frame.NeverReturns)
	}
	if first < 0 {
		// No code of the program's has a file: it is packed, or made at run time.
		first = slices.IndexFunc(frames, func(f unwind.Frame) bool { return !f.InRuntime() })
	}
	return frames[max(first, 0)]
}

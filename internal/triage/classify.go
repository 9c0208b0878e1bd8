package triage

import (
	"cmp"
	"regexp"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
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
	// unlike, if set, says why a real machine would not have had the fault.
	unlike string
}

// memoryFault is the kind, in an id, of all bad accesses.
const memoryFault = "memory fault"

// nullRange is the low memory that Linux keeps unmapped by default.
const nullRange = 64 << 10

func observe(task tracer.Task, space *unwind.Space, f *fault) *scene {
	c := &Crash{Signal: unix.SignalName(f.signal())}
	s := &scene{crash: c, fault: f, stack: space.Walk(f.state)}
	f.machine.describe(task, space, s)
	if c.Stack = framesOf(s.stack.Frames); f.raised() {
		c.Instruction = "" // it is the one after a system call
	}
	if c.Address != nil {
		sp := f.state[space.Processor.SP]
		s.atStackEnd = atStackEnd(space.Mappings, sp, uint64(*c.Address))
		if c.Access == execute && uint64(*c.Address) == f.pc() {
			c.lostReturn, c.returnedWith = space.LostReturn(f.state), sp
		}
	}
	if c.lostReturn != 0 {
		c.Stack = c.Stack[:1]
	}
	return s
}

// atStackEnd reports an access near the stack pointer, which has left the stack
// or is about to.
func atStackEnd(mappings tracer.Mappings, sp, addr uint64) bool {
	const longestPush, largestFrame = 512, 16 << 20
	if addr < sp {
		return sp-addr <= longestPush
	}
	return addr-sp < largestFrame && !mappings.At(sp).Write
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
		c.smashed(s.stack.Overflowed(len(frames) - 1))
	case heapMessage.MatchString(c.Message):
		c.Class = HeapMisuse
		c.identify(string(c.Class), site)
	case c.Access != "":
		c.Class = accessClass(c.Access, *c.Address)
		c.identify(memoryFault+route, site)
	default:
		c.Class = signalClass(s.fault.signal())
		c.identify(c.Signal+route, site)
		c.deliberate = s.isDeliberate() && !isRuntimesCheck(frames, c.Message)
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

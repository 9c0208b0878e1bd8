package triage

import (
	"bytes"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/panics"
)

// A fault is a signal that may be the end of a thread, and the state it came in.
type fault struct {
	info      tracer.SignalInfo
	registers tracer.Registers
	// entering is set until the thread has stepped into the signal's handler.
	entering bool
	// frame is what the kernel then pushed, and frameAt is where.
	frame   []byte
	frameAt uint64
}

func (f *fault) signal() syscall.Signal { return syscall.Signal(f.info.Signal) }

// raised reports whether a process sent the signal, and not the processor.
func (f *fault) raised() bool { return f.info.Code <= 0 }

// frameSize covers a signal frame's return address and saved general registers.
const frameSize = 8 + 40 + 17*8

// inHandler reports whether the thread is still inside the fault's handler: it
// has neither returned nor jumped out, so the signal frame lies untouched above
// the stack pointer. This needs no unwind tables.
func (f *fault) inHandler(task tracer.Task) bool {
	const deepestHandler = 1 << 20 // further down, it is on another stack
	return f.frame != nil && f.frameAt-task.Registers().Rsp <= deepestHandler &&
		bytes.Equal(task.Read(f.frameAt, frameSize), f.frame)
}

// follower watches one run, with its threads and children, for a crash.
type follower struct {
	observer
	steering  *steering
	panics    *panics.Watcher
	root      tracer.Task
	crashExit int
	deadline  time.Time
	// endsAtPanic stops a run in which a thread has panicked, since others may wait for it for ever.
	endsAtPanic bool
	// crashed is called at most once, while the task's memory is still there.
	// The fault of an exit code has signal 0.
	crashed func(tracer.Task, *fault)
	faults  map[tracer.Task]*fault
	// detached is set if a process outlived the first, and overdue if it was at work until the deadline.
	detached, overdue bool
	tasks             int // that have been seen
}

// follow returns the first process's status. What that leaves behind, as a daemon
// does, is followed until it crashes, ends or only waits.
func (f *follower) follow() (syscall.WaitStatus, error) {
	family := tracer.Family{f.root: false}
	defer family.End()
	for {
		e, err := tracer.Wait(tracer.Any)
		if err != nil {
			return 0, err
		}
		if f.handle(family, e); !e.Gone() || e.Task != f.root {
			continue
		}
		f.detached = len(family) > 0
		for linger := tracer.NewLinger(f.deadline, tracer.Patient); f.crashed != nil && e.Status.Exited(); {
			next, more := linger.Next(family)
			if !more {
				f.overdue = linger.Overdue
				break
			}
			f.handle(family, next)
		}
		return e.Status, nil
	}
}

// followAll is follow for a server or a client, whose conversation ends all its processes.
func (f *follower) followAll() (status syscall.WaitStatus) {
	for family := (tracer.Family{f.root: false}); len(family) > 0; {
		e, err := tracer.Wait(tracer.Any)
		if err != nil {
			break
		}
		f.handle(family, e)
		if e.Gone() && e.Task == f.root {
			status, f.detached = e.Status, len(family) > 0
		}
	}
	return status
}

func (f *follower) handle(family tracer.Family, e tracer.Event) {
	switch first := family.Note(e); {
	case e.Gone():
		delete(f.faults, e.Task)
	case first:
		f.tasks++
		e.Task.Follow(unix.PTRACE_O_TRACEEXIT)
		if f.born != nil {
			f.born(e.Task)
		}
		f.steering.plant(e.Task)
		if e.Task == f.root {
			f.panics.Started(e.Task)
		}
		f.resume(e.Task, 0)
	case e.InSyscall():
		if f.syscall != nil {
			f.syscall(e.Task)
		}
		if e.Task.Registers().Orig_rax == unix.SYS_MMAP {
			f.steering.plant(e.Task)
			f.panics.Mapped(e.Task)
		}
		f.resume(e.Task, 0)
	case e.Kind() == unix.PTRACE_EVENT_EXIT:
		if f.ending != nil {
			f.ending(e.Task)
		}
		f.panics.Ending(e.Task, syscall.WaitStatus(e.Task.Message()))
		f.exiting(e.Task)
		e.Task.Continue(0)
	case e.Kind() == unix.PTRACE_EVENT_EXEC:
		f.panics.Started(e.Task)
		f.resume(e.Task, 0)
	default:
		f.signalled(e.Task, e.Signal())
		if f.endsAtPanic && f.panics.Settled() {
			f.root.Kill()
		}
	}
}

// resume stops at system calls only while someone needs them.
func (f *follower) resume(task tracer.Task, signal syscall.Signal) {
	if f.syscall != nil || len(f.steering.waiting) > 0 || f.panics.Waits() {
		task.ToSyscall(signal)
	} else {
		task.Continue(signal)
	}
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
		earlier.frameAt = task.Registers().Rsp
		earlier.frame = task.Read(earlier.frameAt, frameSize)
		f.resume(task, 0)
		return
	}
	switch {
	case signal == 0, signal == unix.SIGTRAP && (f.steering.trap(task) || f.panics.Trap(task) || f.trap != nil && f.trap(task)):
		f.resume(task, 0)
	case !slices.Contains(tracer.Faults, signal), earlier != nil && earlier.inHandler(task):
		f.resume(task, signal)
	default:
		next := &fault{info: task.SignalInfo(), registers: task.Registers(), entering: true}
		// A handler that raises its own signal again gets it on returning.
		if earlier != nil && next.raised() && next.registers.Rip == earlier.registers.Rip && signal == earlier.signal() {
			next.info = earlier.info
		}
		f.faults[task] = next
		task.Step(signal)
	}
}

// exiting judges a thread that is about to end.
func (f *follower) exiting(task tracer.Task) {
	status, last := syscall.WaitStatus(task.Message()), f.faults[task]
	switch {
	case f.crashed == nil:
		return
	case last != nil && (last.frame == nil && status.Signal() == last.signal() || last.inHandler(task)):
	case task != f.root:
		return
	case status.Exited() && f.crashExit != 0 && status.ExitStatus() == f.crashExit:
		last = &fault{registers: task.Registers()}
	case status.Signaled() && status.Signal() != unix.SIGKILL && status.Signal() != unix.SIGXFSZ && !slices.Contains(tracer.Faults, status.Signal()):
		last = &fault{info: tracer.SignalInfo{Signal: int32(status.Signal())}, registers: task.Registers()}
	default:
		return
	}
	f.panics.Crashed()
	f.crashed(task, last)
	f.crashed = nil
}

package triage

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/panics"
)

// follower watches one run, with its threads and children, for a crash.
type follower struct {
	observer
	// event is shown each, before anything else is done with it.
	event     func(tracer.Event)
	machineOf func(tracer.Task) machine
	// emulated is set for a run under QEMU, and blind if nothing can be seen of its guest.
	emulated  *emulated
	blind     bool
	steering  *steering
	witness   *witness
	panics    *panics.Watcher
	family    *tracer.Family
	crashExit int
	faults    map[tracer.Task]*fault
	disguise  *tracer.Disguise
	stealth   stealth
	// A sleep of longSleep or more puts off the deadline, by sleepLeft in all.
	longSleep, sleepLeft time.Duration
	// endsAtPanic stops a run in which a thread has panicked, since others may wait for it for ever.
	endsAtPanic bool
	// These count the tasks and the stops at system calls that have been seen.
	tasks, stops int
}

// follow returns the first process's status. What that leaves behind, as a daemon does, is followed
// until it crashes, ends or only waits. A server's or a client's conversation ends all its processes.
func (f *follower) follow(process *launch.Process) syscall.WaitStatus {
	defer f.family.End()
	for e := range f.family.Events {
		if f.handle(e); f.family.Ended && f.witness.crash != nil && !process.Talks() {
			break
		}
	}
	if !f.family.Ended { // the program traces it itself
		return process.Wait()
	}
	return f.family.Status
}

func (f *follower) handle(e tracer.Event) {
	if f.emulated != nil && !f.blind && (e.First || !e.InSyscall()) {
		f.emulated.watch.Note(e)
	}
	f.event(e)
	switch {
	case e.Gone():
		delete(f.faults, e.Task)
		f.disguise.Reclaim(e.Task)
	case e.First:
		f.tasks++
		e.Task.Follow(unix.PTRACE_O_TRACEEXIT)
		if f.born != nil {
			f.born(e.Task)
		}
		f.steering.plant(e.Task)
		if e.Task == f.family.Root && f.tasks == 1 && f.emulated == nil {
			f.panics.Started(e.Task)
		}
		f.resume(e.Task, 0)
	case e.InSyscall():
		f.inSyscall(e.Task)
	case e.Kind() == unix.PTRACE_EVENT_EXIT:
		if f.ending != nil {
			f.ending(e.Task)
		}
		f.panics.Ending(e.Task, syscall.WaitStatus(e.Task.Message()))
		f.ends(e.Task, syscall.WaitStatus(e.Task.Message()))
		e.Task.Continue(0)
	case e.Kind() == unix.PTRACE_EVENT_EXEC:
		if last := f.faults[e.Task]; last != nil && last.open && last.info.ShowsError() {
			f.witness.gaveUp(last) // a handler starts a program only to report the crash
		}
		if delete(f.faults, e.Task); f.emulated == nil {
			f.panics.Started(e.Task)
		}
		f.resume(e.Task, 0)
	default:
		f.signalled(e.Task, e.Signal())
		if f.endsAtPanic && f.panics.Settled() {
			f.family.Root.Kill()
		}
	}
	if f.witness.crash != nil {
		f.panics.Crashed()
	}
}

func (f *follower) inSyscall(task tracer.Task) {
	if f.emulated != nil && f.inEmulator(task, f.emulated) {
		f.resume(task, 0)
		return
	}
	r := task.Registers()
	f.stops++
	if last := f.faults[task]; last != nil && last.open && last.machine.processor() == isa.AMD64 {
		f.watchHandler(task, last, &r)
	}
	if f.stealth != overt && !f.disguise.Syscall(task, &r) {
		return
	}
	if f.syscall != nil {
		f.syscall(task)
	}
	if f.sleepLeft > 0 && tracer.Entering(&r) {
		f.allowSleep(task, &r)
	}
	if r.Orig_rax == unix.SYS_MMAP {
		f.steering.plant(task)
		f.panics.Mapped(task)
	}
	f.resume(task, 0)
}

// resume stops at system calls only while someone needs them.
func (f *follower) resume(task tracer.Task, signal syscall.Signal) {
	if f.family.Turns.Resume(task, signal) {
		return
	}
	hides := f.stealth == hidden || f.stealth == discreet && (f.stops < 2*discreetCalls || f.disguise.Needed)
	if last := f.faults[task]; hides || f.emulated != nil || f.syscall != nil || len(f.steering.waiting) > 0 || f.panics.Waits() || last != nil && last.open {
		task.ToSyscall(signal)
	} else {
		task.Continue(signal)
	}
}

// Package tracer is the plumbing of ptrace: one thread that owns the tracees,
// their events, their memory and their breakpoints.
//
// A tracee can be killed at any moment, and then every request on it fails. That
// is no error: its exit is the next event. So requests here return none.
package tracer

import (
	"runtime"
	"syscall"
	"unsafe"

	"spotfuzz/internal/base/proc"

	"golang.org/x/sys/unix"
)

// Thread runs functions on one thread, since the kernel takes a tracee's
// requests only from the thread that traces it.
type Thread struct {
	work chan func()
	done chan struct{}
}

// NewThread starts a thread on the caller's cores.
func NewThread() *Thread {
	t := &Thread{make(chan func()), make(chan struct{})}
	var cores unix.CPUSet
	known := unix.SchedGetaffinity(0, &cores) == nil
	go func() {
		// Never unlocked: the thread ends with the goroutine, and its tracees with it.
		runtime.LockOSThread()
		if known {
			_ = unix.SchedSetaffinity(0, &cores) // only speed depends on it
		}
		for f := range t.work {
			f()
			t.done <- struct{}{}
		}
	}()
	return t
}

// Do runs f on the thread and waits for it.
func (t *Thread) Do(f func()) {
	t.work <- f
	<-t.done
}

// Close ends the thread.
func (t *Thread) Close() { close(t.work) }

// OnThread runs f on a thread of its own.
func OnThread(f func()) {
	thread := NewThread()
	defer thread.Close()
	thread.Do(f)
}

// Task is a traced thread or process.
type Task int

// Proc is the task's folder in /proc.
func (t Task) Proc() proc.Dir { return proc.Of(int(t)) }

// Event is a change in one task's state.
type Event struct {
	Task   Task
	Status syscall.WaitStatus
	// First is set by Family for a new task's first stop.
	First bool
}

// Wait returns a task's next event. It fails if there is no such task.
func Wait(task Task) (Event, error) {
	for {
		var status syscall.WaitStatus
		// Tracees always count as clone children, and ordinary children never
		// do, so this cannot reap a process that other code has started.
		pid, err := syscall.Wait4(int(task), &status, unix.WCLONE|unix.WNOTHREAD, nil)
		if e := (Event{Task: Task(pid), Status: status}); err != syscall.EINTR && (err != nil || !e.staysStopped()) {
			return e, err
		}
	}
}

// AwaitStop waits until the task stops or ends, and leaves that event to Wait.
// Resuming the task discards a stop.
func (t Task) AwaitStop() {
	var info unix.Siginfo
	for unix.Waitid(unix.P_PID, int(t), &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT|unix.WALL, nil) == unix.EINTR {
	}
}

// anyTask stands for every tracee of the thread.
const anyTask Task = -1

// Gone reports whether the task has ended.
func (e Event) Gone() bool { return !e.Status.Stopped() }

// Faults are the signals that end a process for a bug of its own, unless it recovers.
var Faults = []syscall.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS}

// Kind is the event's PTRACE_EVENT constant, or 0 for a signal or a system call.
func (e Event) Kind() int { return int(e.Status >> 16) }

// InSyscall reports a stop at the entry to or exit from a system call.
func (e Event) InSyscall() bool { return e.Status.StopSignal() == syscall.SIGTRAP|0x80 }

// Signal is the signal to pass on to the task, or 0.
func (e Event) Signal() syscall.Signal {
	if e.Gone() || e.Kind() != 0 || e.InSyscall() {
		return 0
	}
	return e.Status.StopSignal()
}

// Continue resumes the task, delivering signal unless it is 0.
func (t Task) Continue(signal syscall.Signal) { t.request(unix.PTRACE_CONT, 0, uintptr(signal)) }

// Step resumes the task for one instruction, or as far as the signal's handler.
func (t Task) Step(signal syscall.Signal) { t.request(unix.PTRACE_SINGLESTEP, 0, uintptr(signal)) }

// ToSyscall resumes the task until it next enters or leaves a system call.
func (t Task) ToSyscall(signal syscall.Signal) { t.request(unix.PTRACE_SYSCALL, 0, uintptr(signal)) }

// Kill ends the process that the task belongs to.
func (t Task) Kill() { _ = unix.Kill(int(t), unix.SIGKILL) }

func (t Task) request(request int, addr, data uintptr) {
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), addr, data, 0, 0)
}

func (t Task) transfer(request int, addr uintptr, data unsafe.Pointer) {
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), addr, uintptr(data), 0, 0)
}

// Registers are a task's general registers.
type Registers = unix.PtraceRegs

// Registers reads a stopped task's registers.
func (t Task) Registers() (r Registers) {
	t.transfer(unix.PTRACE_GETREGS, 0, unsafe.Pointer(&r))
	return r
}

// SetRegisters writes a stopped task's registers.
func (t Task) SetRegisters(r *Registers) { t.transfer(unix.PTRACE_SETREGS, 0, unsafe.Pointer(r)) }

// Message is the number that comes with an event: a new task, or an exit status.
func (t Task) Message() uint {
	message, _ := unix.PtraceGetEventMsg(int(t))
	return message
}

// SignalInfo is the kernel's siginfo_t for a fault.
type SignalInfo struct {
	Signal, _, Code, _ int32
	Addr               uint64
	_                  [104]byte
}

// ShowsError reports whether one of Faults means a bug. A program may also raise such a signal only to run its handler.
func (info SignalInfo) ShowsError() bool {
	signal := syscall.Signal(info.Signal)
	return signal == unix.SIGABRT || info.Code > 0 && signal != unix.SIGTRAP && signal != unix.SIGSYS
}

// SignalInfo describes the signal that has stopped the task.
func (t Task) SignalInfo() (info SignalInfo) {
	t.transfer(unix.PTRACE_GETSIGINFO, 0, unsafe.Pointer(&info))
	return info
}

// SetSignalInfo changes what the task is told of that signal.
func (t Task) SetSignalInfo(info *SignalInfo) {
	t.transfer(unix.PTRACE_SETSIGINFO, 0, unsafe.Pointer(info))
}

// Access is what a watchpoint stops for, as the processor encodes it.
type Access uintptr

// The kinds of watchpoint.
const (
	Writes        Access = 0b01
	ReadsOrWrites Access = 0b11
)

// AtWatchpoint reports whether the SIGTRAP that has stopped the task came from Watch.
func (t Task) AtWatchpoint() bool {
	const hardwareBreakpoint = 4 // TRAP_HWBKPT
	return t.SignalInfo().Code == hardwareBreakpoint
}

// Watch makes the task stop after each access to the aligned word that holds
// addr. Some virtual machines have no watchpoints, and then it never does.
func (t Task) Watch(addr uint64, access Access) {
	const eightBytes = 0b10 << 2
	t.setDebugRegister(0, addr&^7, uintptr(access)|eightBytes)
}

// BreakUnseen makes the task stop before the instruction at addr, and changes no code. There are three such
// breakpoints, numbered from 0, and an address of 0 lifts one. A new task has none. AtWatchpoint reports their stops too.
func (t Task) BreakUnseen(number int, addr uint64) { t.setDebugRegister(1+number, addr, 0) }

func (t Task) setDebugRegister(number int, addr uint64, condition uintptr) {
	const first, control = 848, 848 + 7*8 // offsetof(struct user, u_debugreg), and DR7
	var bits uintptr
	t.transfer(unix.PTRACE_PEEKUSR, control, unsafe.Pointer(&bits))
	if bits &^= 1<<(2*number) | 0xf<<(16+4*number); addr != 0 {
		bits |= 1<<(2*number) | condition<<(16+4*number)
	}
	t.request(unix.PTRACE_POKEUSR, uintptr(first+8*number), uintptr(addr))
	t.request(unix.PTRACE_POKEUSR, control, bits)
}

package tracer

import (
	"strconv"
	"strings"
	"sync"
	"syscall"

	"spotfuzz/internal/base/proc"

	"golang.org/x/sys/unix"
)

// Follow makes every thread and child of a task at its first stop a tracee too,
// which dies with the tracer. More holds further PTRACE_O options.
func (t Task) Follow(more int) {
	options := more | unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESYSGOOD |
		unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
	// Reading memory takes the same permission as seizing.
	if _, allowed := t.Word(t.Registers().Rsp); allowed && t.SignalInfo().Code>>8 != unix.PTRACE_EVENT_STOP {
		t.seizeStopped()
	}
	_ = unix.PtraceSetOptions(int(t), options)
}

// seizeStopped trades PTRACE_TRACEME for PTRACE_SEIZE, the only kind of tracing under
// which a process can be stopped and continued. The task runs no instruction meanwhile.
func (t Task) seizeStopped() {
	t.request(unix.PTRACE_DETACH, 0, uintptr(unix.SIGSTOP))
	t.request(unix.PTRACE_SEIZE, 0, unix.PTRACE_O_EXITKILL)
	_ = unix.Kill(int(t), unix.SIGCONT) // it has been killed, then
	for {
		t.AwaitStop()
		if signal := syscall.Signal(t.SignalInfo().Signal); signal == 0 || signal == unix.SIGCONT {
			return
		}
		t.Continue(0)
	}
}

// listening has the tasks that a signal has stopped. /proc shows them as it shows one that waits for its tracer.
var listening sync.Map

// staysStopped reports whether a signal has stopped the task, and then leaves it so.
// Its parent is told, and its next event comes when it is continued.
func (e Event) staysStopped() bool {
	stopped := e.Kind() == unix.PTRACE_EVENT_STOP && syscall.Signal(e.Status>>8&0xff) != unix.SIGTRAP
	if stopped {
		listening.Store(e.Task, true)
		e.Task.request(unix.PTRACE_LISTEN, 0, 0)
	} else {
		listening.Delete(e.Task)
	}
	return stopped
}

// release stops tracing a task, whether it runs or not, so that another tracer can have it.
func (t Task) release() {
	if t.SignalInfo().Signal == 0 { // it is not stopped for us
		t.request(unix.PTRACE_INTERRUPT, 0, 0)
		t.AwaitStop()
	}
	// The code of a stop that delivers no signal is SIGTRAP with more bits.
	info := t.SignalInfo()
	if info.Code>>8 > 0 || info.Code == int32(unix.SIGTRAP)|0x80 {
		info.Signal = 0
	}
	listening.Delete(t)
	t.request(unix.PTRACE_DETACH, 0, uintptr(info.Signal))
}

// seize traces a running task, and reports whether it could. Its first stop follows.
func (t Task) seize() bool {
	if unix.PtraceSeize(int(t)) != nil {
		return false
	}
	t.request(unix.PTRACE_INTERRUPT, 0, 0)
	return true
}

// Process returns the process that the task is a thread of, and that one's parent.
func (t Task) Process() (process, parent Task) {
	status := t.Proc().Text("status")
	return Task(statusNumber(status, "Tgid")), Task(statusNumber(status, "PPid"))
}

// statusNumber returns the last number on a line of a status file, or 0 if the task is gone.
func statusNumber(status, key string) int {
	value := proc.Field(status, key)
	number, _ := strconv.Atoi(value[strings.LastIndexByte(value, '\t')+1:])
	return number
}

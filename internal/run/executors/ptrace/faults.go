package ptrace

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
)

// faults follows those of one run.
type faults struct {
	expected exec.ExpectedFaults
	// faulted is set once any task has had one, and died counts the children that each has ended.
	faulted bool
	died    map[syscall.Signal]int
	// unreturned has, for each task, the fault whose handler has not returned. One that never does has exited or jumped out.
	unreturned map[tracer.Task]syscall.Signal
}

func newFaults(expected exec.ExpectedFaults) faults {
	return faults{expected: expected, died: map[syscall.Signal]int{}, unreturned: map[tracer.Task]syscall.Signal{}}
}

// signalled is told of each signal that a task is about to get.
func (f *faults) signalled(task tracer.Task, signal syscall.Signal) {
	if !slices.Contains(tracer.Faults, signal) {
		return
	}
	f.faulted = true
	byDesign := slices.ContainsFunc(f.expected, func(e exec.ExpectedFault) bool { return e.Signal == signal })
	if !byDesign && f.unreturned[task] == 0 && task.SignalInfo().ShowsError() {
		f.unreturned[task] = signal
	}
}

func (f *faults) inSyscall(task tracer.Task) {
	if task.Registers().Orig_rax == unix.SYS_RT_SIGRETURN {
		delete(f.unreturned, task)
	}
}

// resume stops at system calls only while a fault's handler has yet to return.
func (f *faults) resume(task tracer.Task, signal syscall.Signal) {
	if f.unreturned[task] != 0 {
		task.ToSyscall(signal)
	} else {
		task.Continue(signal)
	}
}

// isCrash takes the signal that has ended a child, if any did.
func (f *faults) isCrash(signal syscall.Signal) bool {
	f.died[signal]++
	return slices.Contains(tracer.Faults, signal) && f.died[signal] > f.expected.Children(signal)
}

// judge makes a crash of a run in which a handler has hidden one.
func (f *faults) judge(result exec.Result) exec.Result {
	for _, signal := range f.unreturned {
		if result.Status != exec.Crashed {
			result = exec.Result{Status: exec.Crashed, Signal: signal}
		}
	}
	return result
}

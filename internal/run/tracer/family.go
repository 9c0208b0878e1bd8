package tracer

import (
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Family is the tasks of one run: a first process, and all that it starts.
type Family struct {
	Root Task
	// Ended is set once Root's end has been seen, with Status. Detached is set if another task outlived it.
	Ended, Detached bool
	Status          syscall.WaitStatus
	// Turns, if set, keeps an order of threads. The caller must offer it each task that it would resume.
	Turns *Turns

	// tasks says of each whether its first stop has been seen.
	tasks map[Task]bool
	// timer and linger are nil for a run with no Limit.
	timer   *time.Timer
	linger  *Linger
	expired atomic.Bool
}

// NewFamily takes a task that the calling thread traces.
func NewFamily(root Task) *Family { return &Family{Root: root, tasks: map[Task]bool{root: false}} }

// Limit gives the run a deadline, at which kill is called if Root is still there. What outlives
// Root, as a daemon does, is followed until the deadline or until it has only waited for patience.
func (f *Family) Limit(timeout, patience time.Duration, kill func()) {
	f.linger = NewLinger(time.Now().Add(timeout), patience)
	f.timer = time.AfterFunc(timeout, func() {
		f.expired.Store(true)
		kill()
	})
}

// Left is the time to the deadline of a run that has a Limit.
func (f *Family) Left() time.Duration { return time.Until(f.linger.deadline) }

// SetLeft moves that deadline.
func (f *Family) SetLeft(left time.Duration) {
	if f.linger.deadline = time.Now().Add(left); !f.Ended {
		f.timer.Reset(left)
	}
}

// Expired reports whether the deadline came before Root had ended.
func (f *Family) Expired() bool { return f.expired.Load() }

// Overdue reports whether a task that outlived Root was still computing at the deadline.
func (f *Family) Overdue() bool { return f.linger != nil && f.linger.Overdue }

// Has reports whether a task is one of the family.
func (f *Family) Has(task Task) bool {
	_, has := f.tasks[task]
	return has
}

// Events yields each event until the run is over. The caller resumes the task.
func (f *Family) Events(yield func(Event) bool) {
	for len(f.tasks) > 0 {
		e, more := f.next()
		if !more {
			return
		}
		if e.First = f.note(e); e.Gone() && e.Task == f.Root {
			f.Ended, f.Detached, f.Status = true, len(f.tasks) > 0, e.Status
			f.stopTimer()
		}
		if (f.Turns == nil || !f.Turns.note(e)) && !yield(e) {
			return
		}
	}
}

func (f *Family) next() (Event, bool) {
	if f.Turns != nil {
		f.Turns.pace(func() bool { return f.Ended && f.linger != nil && !f.linger.On(f.ids()) })
	}
	if f.Ended && f.linger != nil {
		return f.linger.next(f)
	}
	e, err := Wait(anyTask)
	return e, err == nil
}

func (f *Family) stopTimer() {
	if f.timer != nil {
		f.timer.Stop()
	}
}

// note keeps the set up to date, and reports whether e is a new task's first stop.
func (f *Family) note(e Event) (first bool) {
	if e.Gone() {
		delete(f.tasks, e.Task)
		return false
	}
	switch e.Kind() {
	case unix.PTRACE_EVENT_CLONE, unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK:
		// The new task's own events may come before this one, even its last.
		if child := Task(e.Task.Message()); child > 0 && !f.tasks[child] && child.traced() {
			f.tasks[child] = false
		}
	case unix.PTRACE_EVENT_EXEC:
		// A thread that executes takes its leader's id, and its own ends unreported.
		delete(f.tasks, Task(e.Task.Message()))
	}
	first = !f.tasks[e.Task] && (e.Kind() == 0 || e.Kind() == unix.PTRACE_EVENT_STOP)
	f.tasks[e.Task] = true
	return first
}

func (t Task) traced() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, int(t), &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}

// End kills and reaps every task, those born meanwhile too.
func (f *Family) End() {
	f.stopTimer()
	for task := range f.tasks {
		task.Kill()
	}
	for len(f.tasks) > 0 {
		e, err := Wait(anyTask)
		if err != nil {
			return
		}
		if f.note(e); !e.Gone() {
			e.Task.Kill()
			e.Task.Continue(0)
		}
	}
}

package tracer

import "golang.org/x/sys/unix"

// Family is the set of tasks of one run.
type Family map[Task]bool

// Note keeps the set up to date, and reports whether e is a new task's first stop.
func (f Family) Note(e Event) (first bool) {
	if e.Gone() {
		delete(f, e.Task)
		return false
	}
	switch e.Kind() {
	case unix.PTRACE_EVENT_CLONE, unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK:
		// The new task's own events may come before this one, even its last.
		if child := Task(e.Task.Message()); child > 0 && !f[child] && child.traced() {
			f[child] = false
		}
	case unix.PTRACE_EVENT_EXEC:
		// A thread that executes takes its leader's id, and its own ends unreported.
		delete(f, Task(e.Task.Message()))
	}
	first = !f[e.Task] && (e.Kind() == 0 || e.Kind() == unix.PTRACE_EVENT_STOP)
	f[e.Task] = true
	return first
}

func (t Task) traced() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, int(t), &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}

// End kills and reaps every task, those born meanwhile too.
func (f Family) End() {
	for task := range f {
		task.Kill()
	}
	for len(f) > 0 {
		e, err := Wait(Any)
		if err != nil {
			clear(f)
			return
		}
		if f.Note(e); !e.Gone() {
			e.Task.Kill()
			e.Task.Continue(0)
		}
	}
}

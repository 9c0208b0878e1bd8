package tracer

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"spotfuzz/internal/base/proc"

	"golang.org/x/sys/unix"
)

// A run is over once its first process has ended, and all others have been idle for this long.
const (
	// Patient is for single runs, and outlasts the short waits of a daemon's start.
	Patient = 200 * time.Millisecond
	// Brisk is for an executor, where every run may leave a process waiting.
	Brisk = time.Millisecond
)

// longestNap is how long sleeping still counts as work. Without a limit, a daemon
// that idles in a loop of sleeps would run to the deadline.
const longestNap = 3 * time.Second

// Linger decides how long a run goes on after its first process has ended. A daemon's
// first process exits at once, and its child does the work.
type Linger struct {
	began, deadline time.Time // began is that of the first look
	patience        time.Duration
	idle            time.Time // since when no look has found work, or zero
	pause           time.Duration
	// Overdue is set if a task was still computing at the deadline.
	Overdue bool
}

// NewLinger takes the deadline of the whole run.
func NewLinger(deadline time.Time, patience time.Duration) *Linger {
	return &Linger{deadline: deadline, patience: patience}
}

// On polls the tasks, pauses, and reports whether the run goes on. Idle time counts only
// between two polls that both saw it, since on a busy machine we may not run for a while.
func (l *Linger) On(tasks []int) bool {
	if len(tasks) == 0 {
		return false
	}
	looked, most := time.Now(), waiting
	if l.began.IsZero() {
		l.began = looked
	}
	for _, task := range tasks {
		most = max(most, activityOf(task))
	}
	switch {
	case looked.After(l.deadline):
		l.Overdue = most == computing
		return false
	case most == computing, most == napping && l.patience == Patient && looked.Sub(l.began) < longestNap:
		l.idle = time.Time{}
	case l.idle.IsZero():
		l.idle = time.Now()
	case looked.Sub(l.idle) >= l.patience:
		return false
	}
	// Unlike time.Sleep, this keeps to tens of microseconds.
	l.pause = min(2*l.pause+10*time.Microsecond, 2*time.Millisecond)
	_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(l.pause))), nil)
	return true
}

// next returns the next event of a family, unless its run is over. A task that has
// just died looks idle, so the last step is always to ask for an event.
func (l *Linger) next(f *Family) (Event, bool) {
	for on := true; ; on = l.On(f.ids()) {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(int(anyTask), &status, unix.WCLONE|unix.WNOTHREAD|unix.WNOHANG, nil)
		switch e := (Event{Task: Task(pid), Status: status}); {
		case pid > 0 && e.staysStopped():
		case pid > 0 && (e.Gone() || time.Now().Before(l.deadline)):
			l.idle, l.pause = time.Time{}, 0
			return e, true
		case pid > 0: // left stopped, so that events come to an end and the run is overdue
			f.note(e)
		case !on:
			return Event{}, false
		}
	}
}

func (f *Family) ids() (tasks []int) {
	for task := range f.tasks {
		tasks = append(tasks, int(task))
	}
	return tasks
}

type activity int

const (
	waiting   activity = iota // for something that may never come
	napping                   // for a set time
	computing                 // or stopped for its tracer
)

// activityOf is that of the busiest thread of a task's process.
func activityOf(task int) (most activity) {
	for _, thread := range proc.Of(task).Threads() {
		status := thread.Text("status")
		state, _, _ := strings.Cut(proc.Field(status, "State"), " ") // empty if it is gone
		_, listens := listening.Load(Task(statusNumber(status, "Pid")))
		if !slices.Contains([]string{"", "S", "Z", "T"}, state) && (state != "t" || !listens) {
			return computing
		}
		call, _, _ := strings.Cut(thread.Text("syscall"), " ")
		if number, _ := strconv.Atoi(call); number == unix.SYS_NANOSLEEP || number == unix.SYS_CLOCK_NANOSLEEP {
			most = napping
		}
	}
	return most
}

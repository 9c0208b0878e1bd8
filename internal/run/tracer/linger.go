package tracer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// How long all that is left of a run may wait before the run counts as over.
const (
	// Patient is for single runs, and outlasts the short waits of a daemon's start.
	Patient = 200 * time.Millisecond
	// Brisk is for an executor, where every run may leave a process waiting.
	Brisk = time.Millisecond
)

// longestNap is how long a sleep still counts as work. It ends the run of a
// daemon that idles in a loop of sleeps.
const longestNap = 3 * time.Second

// Linger decides how long a run goes on after its first process has ended. That
// of a daemon ends at once, and its child does the work.
type Linger struct {
	began, deadline time.Time
	patience        time.Duration
	idle            time.Time // since when no look has found work, or zero
	pause           time.Duration
	// Overdue is set if a task was still computing at the deadline.
	Overdue bool
}

// NewLinger starts when the first process has ended.
func NewLinger(deadline time.Time, patience time.Duration) *Linger {
	return &Linger{began: time.Now(), deadline: deadline, patience: patience}
}

// On reports, after a short pause, whether the run goes on with these tasks. Patience
// counts from one look to another: on a busy machine, time also passes unwatched.
func (l *Linger) On(tasks []int) bool {
	if len(tasks) == 0 {
		return false
	}
	looked, most := time.Now(), waiting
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

// Next returns the next event of a family, unless its run is over. A task that has
// just died looks idle, so the last step is always to ask for an event.
func (l *Linger) Next(f Family) (Event, bool) {
	for on := true; ; on = l.On(f.tasks()) {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(int(Any), &status, unix.WCLONE|unix.WNOTHREAD|unix.WNOHANG, nil)
		switch e := (Event{Task(pid), status}); {
		case pid > 0 && e.staysStopped():
		case pid > 0 && (e.Gone() || time.Now().Before(l.deadline)):
			l.idle, l.pause = time.Time{}, 0
			return e, true
		case pid > 0: // left stopped, so that events come to an end and the run is overdue
			f.Note(e)
		case !on:
			return Event{}, false
		}
	}
}

func (f Family) tasks() (tasks []int) {
	for task := range f {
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
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", task)) // the pattern is well formed
	for _, thread := range threads {
		// The state follows the name, which may hold any byte. A thread that is gone has neither.
		stat, _ := os.ReadFile(thread + "/stat")
		state := bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(state) > 0 && state[0] != 'S' && state[0] != 'Z' && state[0] != 'T' && (state[0] != 't' || !isListening(thread)) {
			return computing
		}
		call, _ := os.ReadFile(thread + "/syscall")
		word, _, _ := bytes.Cut(call, []byte(" "))
		if number, _ := strconv.Atoi(string(word)); slices.Contains([]int{unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP}, number) {
			most = napping
		}
	}
	return most
}

package tracer

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/order"
)

// Turns runs the threads of one process one at a time, by the rules of package order. That process is the
// first to make a thread. A thread whose turn it is not stays stopped, or stops as it leaves its system call.
type Turns struct {
	switches switches
	process  Task
	threads  []*taker // by number
	runner   *taker
	next     int // where in threads the search for a runner begins
	// clock moves only as sleeps end, so that they end in the same order however slow tracing is.
	clock            time.Duration
	switched         time.Time
	heldTurns, calls int
}

// A taker is one thread.
type taker struct {
	task   Task
	number int
	// stopped is set while it is ours to resume, with signal.
	stopped bool
	signal  syscall.Signal
	// inCall is also set for one that is being born or ending. mayWake is set if it may need no other thread to return.
	inCall, mayWake bool
	// Both are by the clock.
	wakesAt, heldUntil time.Duration
}

// NewTurns is for one run. It takes effect once it is the Turns of a Family.
func NewTurns(list []order.Switch) *Turns {
	return &Turns{switches: switches{list: slices.Clone(list), planted: Breakpoints{}, passages: Passages{}}}
}

func (t *Turns) find(task Task) (int, *taker) {
	for i, th := range t.threads {
		if th.task == task {
			return i, th
		}
	}
	return 0, nil
}

// Resume takes on the resuming of a stopped task, if it is one of the threads. It is then stopped at each system call.
func (t *Turns) Resume(task Task, signal syscall.Signal) bool {
	if t == nil {
		return false
	}
	_, th := t.find(task)
	if th != nil {
		th.stopped, th.signal = true, signal
	}
	return th != nil
}

// adopt numbers a new thread, at the first event that tells of it.
func (t *Turns) adopt(task Task) {
	process, _ := task.Process()
	if process == task || process == 0 {
		return
	}
	if t.process == 0 {
		t.process, t.runner = process, &taker{task: process, number: 1, inCall: true}
		t.threads = []*taker{t.runner}
		t.switches.locate(task)
	}
	if _, known := t.find(task); known == nil && process == t.process && len(t.threads) > 0 {
		t.threads = append(t.threads, &taker{task: task, number: len(t.threads) + 1, inCall: true})
	}
}

// note is shown each event first, and reports whether it is only for the Turns.
func (t *Turns) note(e Event) (own bool) {
	if e.First {
		t.adopt(e.Task)
	} else if e.Kind() == unix.PTRACE_EVENT_CLONE {
		t.adopt(Task(e.Task.Message()))
	}
	i, th := t.find(e.Task)
	switch {
	case th == nil:
		if own = t.switches.passesBy(e); own {
			e.Task.ToSyscall(0)
		}
	case e.Kind() == unix.PTRACE_EVENT_EXEC:
		t.threads, t.runner, t.switches.planted = nil, nil, nil
	case e.Gone():
		if *th = (taker{inCall: true}); th == t.runner {
			t.endTurn(i + 1)
		}
	case e.Kind() == unix.PTRACE_EVENT_EXIT:
		th.stopped, th.inCall, th.mayWake = false, true, false
	case e.InSyscall():
		t.inSyscall(th)
	case e.Kind() == unix.PTRACE_EVENT_STOP && !e.First && th == t.runner: // pace has interrupted it
		t.relent()
	case e.First:
		th.inCall = false
	default:
		var next int
		if own, next = t.switches.trap(e, th.number); own {
			t.Resume(e.Task, 0)
		}
		if next > 0 {
			t.giveWay(th, next)
		}
	}
	return own
}

func (t *Turns) inSyscall(th *taker) {
	r := th.task.Registers()
	if th.inCall = Entering(&r); th.inCall {
		const noTimeOut = 0
		th.mayWake = r.Orig_rax != unix.SYS_FUTEX || r.R10 != noTimeOut
		if nap := Nap(th.task, &r); nap > 0 {
			th.wakesAt, th.mayWake = t.clock+nap, false
		}
		return
	}
	if r.Rax != 0 { // a signal has ended any sleep
		th.wakesAt = 0
	}
	if th != t.runner {
		return
	}
	if t.calls++; t.calls >= abi.TurnCalls {
		t.relent()
	} else if r.Orig_rax == unix.SYS_SCHED_YIELD {
		t.endTurn(th.number)
	}
}

// Nap is how long a task that is entering a system call asks to sleep from now, or 0.
func Nap(task Task, r *Registers) time.Duration {
	var asked unix.Timespec
	switch {
	case r.Orig_rax == unix.SYS_NANOSLEEP:
		asked, _ = Value[unix.Timespec](task, r.Rdi)
	case r.Orig_rax == unix.SYS_CLOCK_NANOSLEEP && r.Rsi&unix.TIMER_ABSTIME == 0:
		asked, _ = Value[unix.Timespec](task, r.Rdx)
	}
	const longest = 1 << 31 // seconds, so that sums do not overflow
	return time.Duration(min(max(asked.Sec, 0), longest))*time.Second + time.Duration(asked.Nsec)
}

// endTurn takes the number of the thread after which the search begins.
func (t *Turns) endTurn(after int) { t.runner, t.next = nil, after }

func (t *Turns) giveWay(th *taker, next int) {
	t.clock++ // so no two holds end at once
	th.heldUntil, t.heldTurns, t.switched = t.clock+abi.LongestHold, abi.HeldTurns, time.Now()
	if t.endTurn(th.number); next <= len(t.threads) {
		t.threads[next-1].heldUntil, t.next = 0, next-1
	}
}

// relent ends the turn of a thread that spins, and lets go on whichever it may be waiting for.
func (t *Turns) relent() {
	for _, th := range t.threads {
		if th.heldUntil = 0; th.stopped && !th.inCall {
			th.wakesAt = 0
		}
	}
	t.calls = 0
	t.endTurn(t.runner.number)
}

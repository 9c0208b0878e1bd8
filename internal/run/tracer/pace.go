package tracer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
)

// spinTicks is how long a thread computes with no system call, in hundredths of a second, before it is taken to be spinning.
const spinTicks = 3

// state reports whether a task waits or has ended, and how many ticks it has computed for.
func (t Task) state() (waits bool, ticks int) {
	const userTime, systemTime = 11, 12
	stat := t.Proc().Text("stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= systemTime {
		return true, 0
	}
	user, _ := strconv.Atoi(fields[userTime]) // the kernel wrote them
	system, _ := strconv.Atoi(fields[systemTime])
	return strings.Contains("SZX", fields[0]), user + system
}

func hasEvent() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT|unix.WCLONE|unix.WNOTHREAD, nil) != nil || info.Signo != 0
}

// pace lets threads run until there is an event, or the run is over. No event tells that a thread waits or spins, so it polls.
func (t *Turns) pace(isOver func() bool) {
	began := -1 // the runner's ticks
	for pause := time.Duration(0); len(t.threads) > 0; pause = min(pause+pause/4+5*time.Microsecond, time.Millisecond) {
		if t.runner == nil && t.choose() {
			return
		}
		if th := t.runner; th != nil && th.stopped {
			t.switches.arm(th.task, th.number)
			th.stopped, began = false, -1
			if th.task.ToSyscall(th.signal); th.wakesAt > t.clock { // a short sleep could end before it was seen
				t.calls = 0
				t.endTurn(th.number)
			}
		}
		if _ = unix.Nanosleep(new(unix.NsecToTimespec(int64(pause))), nil); hasEvent() || isOver() {
			return
		}
		if t.runner == nil {
			continue
		}
		switch waits, ticks := t.runner.task.state(); {
		case waits && t.runner.inCall:
			t.calls, pause = 0, 0
			t.endTurn(t.runner.number)
		case began < 0:
			began = ticks
		case ticks-began >= spinTicks && !t.runner.inCall:
			t.runner.task.request(unix.PTRACE_INTERRUPT, 0, 0)
		}
	}
}

// choose sets the runner, unless it is too early to say. It reports whether all wait, so that only an event can change that.
func (t *Turns) choose() (allWait bool) {
	var sleeper, held *taker
	mayWake := false
	for _, th := range t.threads {
		if !th.stopped && th.task != 0 {
			if waits, _ := th.task.state(); !waits { // it is about to stop or to wait
				return false
			}
			mayWake = mayWake || th.mayWake
		}
		if th.wakesAt > t.clock && (sleeper == nil || th.wakesAt < sleeper.wakesAt) {
			sleeper = th
		}
		if th.heldUntil > t.clock && (held == nil || th.heldUntil < held.heldUntil) {
			held = th
		}
	}
	for _, th := range slices.Concat(t.threads[t.next:], t.threads[:t.next]) {
		if th.stopped && max(th.wakesAt, th.heldUntil) <= t.clock {
			t.beginTurn(th)
			return false
		}
	}
	switch {
	case sleeper != nil && (held == nil || sleeper.wakesAt < held.heldUntil):
		if sleeper.stopped {
			t.clock = sleeper.wakesAt
			return t.choose()
		}
	case held != nil && (!mayWake || time.Since(t.switched) > abi.LongestHold):
		held.heldUntil = 0
		t.beginTurn(held)
	}
	return held == nil
}

func (t *Turns) beginTurn(th *taker) {
	t.runner = th
	if t.heldTurns--; t.heldTurns == 0 {
		for _, other := range t.threads {
			other.heldUntil = 0
		}
	}
}

package inworld

import (
	"time"

	"golang.org/x/sys/unix"
)

func (c *call) timespec(addr uint64) time.Duration {
	seconds, _ := c.task.Word(addr)
	nanos, _ := c.task.Word(addr + 8)
	const ever = 1 << 32 // seconds; more would overflow
	return time.Duration(min(seconds, ever))*time.Second + time.Duration(nanos)
}

func (c *call) putTime(addr uint64, t, unit time.Duration) {
	if addr != 0 {
		c.task.PokeWords(addr, uint64(t/time.Second), uint64(t%time.Second/unit))
	}
}

// deadline returns the address of the time at which the call is to end, or 0 if it has none.
func (c *call) deadline() uint64 {
	const futexCommand, waitBitset, interval = 0x7f, 9, 16
	switch {
	case c.number == unix.SYS_CLOCK_NANOSLEEP && c.args[1]&unix.TIMER_ABSTIME != 0:
		return c.args[2]
	case c.number == unix.SYS_FUTEX && c.args[1]&futexCommand == waitBitset:
		return c.args[3]
	case (c.number == unix.SYS_TIMERFD_SETTIME || c.number == unix.SYS_TIMER_SETTIME) && c.args[1]&unix.TIMER_ABSTIME != 0:
		return c.args[2] + interval
	}
	return 0
}

// until returns the time left to a deadline, and its clock. Real time is decades above monotonic time, so the value tells which.
func (r *Run) until(deadline time.Duration) (_ time.Duration, clock int32) {
	if deadline > r.clock.Real()/2 {
		return deadline - r.clock.Real(), unix.CLOCK_REALTIME
	}
	return deadline - r.clock.Monotonic(), unix.CLOCK_MONOTONIC
}

// passDeadline gives the real kernel a deadline on its own clock.
func (r *Run) passDeadline(c *call) {
	addr := c.deadline()
	if addr == 0 || c.timespec(addr) == 0 {
		return
	}
	given := c.task.Read(addr, 16)
	left, clock := r.until(c.timespec(addr))
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // both clocks exist
	c.putTime(addr, time.Duration(now.Nano())+max(left, 0), time.Nanosecond)
	c.undo = func() { c.task.Poke(addr, given...) }
}

func isProcessorClock(clock int32) bool {
	return clock < 0 || clock == unix.CLOCK_PROCESS_CPUTIME_ID || clock == unix.CLOCK_THREAD_CPUTIME_ID
}

func (r *Run) read(clock int32) time.Duration {
	r.clock.Read(isProcessorClock(clock))
	now := r.clock.Monotonic()
	switch clock {
	case unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_REALTIME_ALARM, unix.CLOCK_TAI:
		now = r.clock.Real()
	}
	var tick unix.Timespec
	switch {
	case isProcessorClock(clock):
		return r.clock.Passed - r.clock.Slept
	case (clock == unix.CLOCK_REALTIME_COARSE || clock == unix.CLOCK_MONOTONIC_COARSE) && unix.ClockGetres(clock, &tick) == nil:
		return now - r.clock.Monotonic()%time.Duration(tick.Nano())
	}
	return now
}

// usage reads the processor's time, and divides it as kernel/task/usage.c does.
func (r *Run) usage() (user, system time.Duration) {
	all := r.read(unix.CLOCK_PROCESS_CPUTIME_ID)
	return all - all/8, all / 8
}

// answerTime changes what a reading of a clock gave, and moves the clock by what any other call took.
func (r *Run) answerTime(c *call, result uint64) uint64 {
	switch errno := unix.Errno(-result); c.number {
	case unix.SYS_MMAP, unix.SYS_MPROTECT, unix.SYS_MUNMAP, unix.SYS_BRK, unix.SYS_MREMAP, unix.SYS_MADVISE:
	case unix.SYS_CLOCK_GETTIME:
		if errno == 0 {
			c.putTime(c.args[1], r.read(int32(c.args[0])), time.Nanosecond)
		}
	case unix.SYS_GETTIMEOFDAY:
		if errno == 0 {
			c.putTime(c.args[0], r.read(unix.CLOCK_REALTIME), time.Microsecond)
		}
	case unix.SYS_TIME:
		if int64(result) < 0 {
			break
		}
		if result = uint64(r.read(unix.CLOCK_REALTIME) / time.Second); c.args[0] != 0 {
			c.task.PokeWords(c.args[0], result)
		}
	case unix.SYS_GETRUSAGE:
		if int32(c.args[0]) == unix.RUSAGE_CHILDREN {
			r.clock.Call()
		} else if errno == 0 {
			const timeval = 16
			user, system := r.usage()
			c.putTime(c.args[1], user, time.Microsecond)
			c.putTime(c.args[1]+timeval, system, time.Microsecond)
		}
	case unix.SYS_TIMES:
		const tick = time.Second / 100 // of USER_HZ
		if user, system := r.usage(); c.args[0] != 0 {
			c.task.PokeWords(c.args[0], uint64(user/tick), uint64(system/tick))
		}
		if errno != unix.EFAULT {
			result = uint64(r.clock.Monotonic() / tick)
		}
	default:
		r.clock.Call()
		r.clock.SleepUntil(c.passed + r.waited(c, errno))
	}
	return result
}

// waited is how far a call moves the clock. That is exact for a sleep or a deadline, so that it repeats, and as measured for other waits.
func (r *Run) waited(c *call, errno unix.Errno) time.Duration {
	isSleep := c.number == unix.SYS_NANOSLEEP || c.number == unix.SYS_CLOCK_NANOSLEEP
	switch {
	case c.undo != nil && (isSleep && errno == 0 || errno == unix.ETIMEDOUT):
		left, _ := r.until(c.timespec(c.deadline()))
		return r.clock.Passed - c.passed + left
	case c.number == unix.SYS_NANOSLEEP && errno == 0:
		return c.timespec(c.args[0])
	case isSleep && errno == 0:
		return c.timespec(c.args[2])
	}
	switch took := time.Since(c.began); c.number {
	case unix.SYS_POLL, unix.SYS_PPOLL, unix.SYS_SELECT, unix.SYS_PSELECT6, unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2:
		if errno == 0 && took >= time.Millisecond || errno > 0 && errno < unix.Errno(1<<12) {
			return took.Truncate(time.Millisecond)
		}
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_PAUSE, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT:
		return took
	case unix.SYS_FUTEX:
		if errno == unix.ETIMEDOUT {
			return took
		}
	}
	return 0
}

package converse

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/proc"
	"spotfuzz/internal/target/abi"
)

const forever = time.Duration(math.MaxInt64)

// wait is the system call in which a thread rests.
type wait struct {
	thread
	call    int
	timeout time.Duration // at most this much is left of it
	sockets []string      // that it waits to read, by the names that /proc gives them
	// uncertain is set if a timer that /proc does not show may end it.
	uncertain bool
	hidden    bool // we lack the right to trace the thread, so nothing is known
}

// waitOf reads a resting thread's call.
func waitOf(t thread) wait {
	w := wait{thread: t, timeout: forever}
	var a [5]uint64
	if n, _ := fmt.Sscan(t.dir.Text("syscall"), &w.call, &a[0], &a[1], &a[2], &a[3], &a[4]); n <= len(a) {
		w.hidden = n == 0 && !t.ended
		w.uncertain = w.hidden
		return w
	}
	w.uncertain = t.alarmed || t.dir.Text("../../timers") != ""
	switch w.call {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_SPLICE:
		w.watch(a[0])
		w.uncertain = w.uncertain || len(w.sockets) > 0 // by SO_RCVTIMEO
	case unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		w.watch(a[0])
	case unix.SYS_POLL:
		w.timeout = milliseconds(a[2])
		w.watchList(a[0], a[1])
	case unix.SYS_PPOLL:
		w.timeout = w.duration(a[2], time.Nanosecond)
		w.watchList(a[0], a[1])
	case unix.SYS_SELECT:
		w.timeout = w.duration(a[4], time.Microsecond)
		w.watchSet(a[1], a[0])
	case unix.SYS_PSELECT6:
		w.timeout = w.duration(a[4], time.Nanosecond)
		w.watchSet(a[1], a[0])
	case unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT:
		w.timeout = milliseconds(a[3])
		w.watch(a[0])
	case unix.SYS_EPOLL_PWAIT2:
		w.timeout = w.duration(a[3], time.Nanosecond)
		w.watch(a[0])
	case unix.SYS_NANOSLEEP:
		w.timeout = w.duration(a[0], time.Nanosecond)
	case unix.SYS_CLOCK_NANOSLEEP:
		w.timeout = w.timeLeft(a[2], a[1]&unix.TIMER_ABSTIME != 0, int32(a[0]))
	case unix.SYS_RT_SIGTIMEDWAIT:
		w.timeout, w.uncertain = w.duration(a[2], time.Nanosecond), true
	case unix.SYS_FUTEX:
		const command, realTime = 0x7f, 0x100 // only FUTEX_WAIT, which is 0, takes a relative time
		clock := int32(unix.CLOCK_MONOTONIC)
		if a[1]&realTime != 0 {
			clock = unix.CLOCK_REALTIME
		}
		w.timeout = w.timeLeft(a[3], a[1]&command != 0, clock)
		return w
	case unix.SYS_RESTART_SYSCALL: // a timed wait that a tracer has interrupted
		w.timeout = abi.LongestPause
	}
	if w.timeout == forever && w.uncertain && len(w.sockets) == 0 {
		w.timeout = abi.LongestPause // it may be waiting for nothing but its alarm
	}
	return w
}

func milliseconds(argument uint64) time.Duration {
	if int32(argument) < 0 {
		return forever
	}
	return time.Duration(int32(argument)) * time.Millisecond
}

// duration reads a timespec or a timeval, whose second half is in unit.
func (w *wait) duration(at uint64, unit time.Duration) time.Duration {
	var given [2]uint64
	if at == 0 {
		return forever
	}
	if _, err := binary.Decode(w.dir.Memory(at, 16), binary.LittleEndian, &given); err != nil || given[0] >= uint64(forever/time.Second) {
		return forever
	}
	return time.Duration(given[0])*time.Second + time.Duration(given[1])*unit
}

func (w *wait) timeLeft(at uint64, absolute bool, clock int32) time.Duration {
	left := w.duration(at, time.Nanosecond)
	var now unix.Timespec
	if absolute && left != forever && unix.ClockGettime(clock, &now) == nil {
		left -= time.Duration(now.Nano())
	}
	return left
}

// mostWatched bounds the work on a list of descriptors, whose length is the program's to choose.
const mostWatched = 1 << 14

func (w *wait) watchList(at, count uint64) {
	const size = 8 // of a struct pollfd
	for list := w.dir.Memory(at, size*int(min(count, mostWatched))); len(list) >= size; list = list[size:] {
		if fd := int32(binary.LittleEndian.Uint32(list)); fd >= 0 && list[4]&(unix.POLLIN|unix.EPOLLRDNORM) != 0 {
			w.watch(uint64(fd))
		}
	}
}

func (w *wait) watchSet(at, count uint64) {
	count = min(uint64(uint32(count)), mostWatched)
	set := w.dir.Memory(at, int(count+7)/8)
	for fd := range min(count, 8*uint64(len(set))) {
		if set[fd/8]>>(fd%8)&1 != 0 {
			w.watch(fd)
		}
	}
}

// watch notes a descriptor that the thread waits to read.
func (w *wait) watch(fd uint64) {
	if w.watchOne(fd) != "anon_inode:[eventpoll]" {
		return
	}
	for line := range strings.Lines(w.info(fd)) {
		var member, events uint64
		if _, err := fmt.Sscanf(line, "tfd: %d events: %x", &member, &events); err == nil && events&unix.EPOLLIN != 0 {
			w.watchOne(member)
		}
	}
}

func (w *wait) watchOne(fd uint64) (name string) {
	name = w.dir.Descriptor(fd)
	switch {
	case strings.HasPrefix(name, "socket:"):
		w.sockets = append(w.sockets, name)
	case name == "anon_inode:[timerfd]":
		var seconds, nanos time.Duration
		_, _ = fmt.Sscanf(proc.Field(w.info(fd), "it_value"), "(%d, %d)", &seconds, &nanos) // it may have been closed
		if left := seconds*time.Second + nanos; left > 0 {
			w.timeout = min(w.timeout, left)
		}
	}
	return name
}

func (w *wait) info(fd uint64) string { return w.dir.Text(fmt.Sprint("fdinfo/", fd)) }

func hasAlarm(mask string) bool {
	signals, _ := strconv.ParseUint(mask, 16, 64) // an empty one has none
	return signals>>(unix.SIGALRM-1)&1 != 0
}

package converse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
)

// State is what a program's threads are doing.
type State uint8

// The states.
const (
	Busy     State = iota
	Sleeping       // none runs, but one will wake by itself
	Waiting        // each waits for an event
)

// Look reads the state of every thread of some processes. One thread can wake
// another between two reads, so it looks twice, and none may have run meanwhile.
func Look(pids []int) State {
	state, _ := lookClosely(pids)
	return state
}

// sleeper is a thread that will wake by itself, and the system call that it is in.
type sleeper struct {
	thread string
	call   int
}

func lookClosely(pids []int) (State, []sleeper) {
	before, _, rests := scan(pids)
	if !rests {
		return Busy, nil
	}
	after, sleepers, rests := scan(pids)
	switch {
	case !rests || !slices.Equal(before, after):
		return Busy, nil
	case len(sleepers) > 0:
		return Sleeping, sleepers
	}
	return Waiting, nil
}

// scan lists each thread's counts of context switches.
func scan(pids []int) (switches []string, sleepers []sleeper, rests bool) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid)) // the pattern is well formed
		for _, thread := range threads {
			status, err := os.ReadFile(thread + "/status")
			_, fields, _ := strings.Cut(string(status), "\nState:\t")
			if err != nil || !strings.HasPrefix(fields, "S") && !strings.HasPrefix(fields, "Z") {
				return nil, nil, false
			}
			_, counts, _ := strings.Cut(fields, "\nvoluntary_ctxt_switches")
			switches = append(switches, counts)
			if call, args := callOf(thread); wakesSoon(call, args) {
				sleepers = append(sleepers, sleeper{thread, call})
			}
		}
	}
	return switches, sleepers, true
}

// callOf reads the system call that a thread is in.
func callOf(thread string) (call int, args [5]uint64) {
	text, _ := os.ReadFile(thread + "/syscall")                                             // without the right to trace it, take it to be waiting
	_, _ = fmt.Sscan(string(text), &call, &args[0], &args[1], &args[2], &args[3], &args[4]) // likewise
	return call, args
}

// wakesSoon reports whether a call sleeps, or waits with a time-out that may be short.
func wakesSoon(call int, args [5]uint64) bool {
	isShort := func(milliseconds uint64) bool {
		return time.Duration(uint32(milliseconds))*time.Millisecond <= abi.LastPause
	}
	switch call {
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP:
		return true
	case unix.SYS_POLL:
		return isShort(args[2])
	case unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT:
		return isShort(args[3])
	case unix.SYS_PPOLL:
		return args[2] != 0
	case unix.SYS_FUTEX, unix.SYS_EPOLL_PWAIT2:
		return args[3] != 0
	case unix.SYS_SELECT, unix.SYS_PSELECT6:
		return args[4] != 0
	}
	return false
}

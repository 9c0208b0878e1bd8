package converse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// State is what a program's threads are doing.
type State uint8

// The states.
const (
	Busy     State = iota
	Sleeping       // none runs, but one is in a timed sleep
	Waiting        // each waits for an event
)

// Look reads the state of every thread of some processes. One thread can wake
// another between two reads, so it looks twice, and none may have run meanwhile.
func Look(pids []int) State {
	before, state := scan(pids)
	if state == Busy {
		return Busy
	}
	after, state := scan(pids)
	if !slices.Equal(before, after) {
		return Busy
	}
	return state
}

// scan lists each thread's counts of context switches.
func scan(pids []int) (switches []string, state State) {
	state = Waiting
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid)) // the pattern is well formed
		for _, thread := range threads {
			status, err := os.ReadFile(thread + "/status")
			_, fields, _ := strings.Cut(string(status), "\nState:\t")
			if err != nil || !strings.HasPrefix(fields, "S") && !strings.HasPrefix(fields, "Z") {
				return nil, Busy
			}
			_, counts, _ := strings.Cut(fields, "\nvoluntary_ctxt_switches")
			switches = append(switches, counts)
			if inSleep(thread) {
				state = Sleeping
			}
		}
	}
	return switches, state
}

// inSleep reports whether a thread is in nanosleep or clock_nanosleep.
func inSleep(thread string) bool {
	call, _ := os.ReadFile(thread + "/syscall") // without the right to trace it, take it to be waiting
	number, _, _ := strings.Cut(string(call), " ")
	return number == "35" || number == "230"
}

package converse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// State is what a program's threads are doing.
type State uint8

// The states.
const (
	Busy    State = iota
	Resting       // each sleeps, or waits for an event
)

// Look reads the state of every thread of some processes.
func Look(pids []int) State {
	_, state := scanTwice(pids)
	return state
}

// WakesWithin reports whether a timer will wake one of some resting processes so soon.
func WakesWithin(pids []int, pause time.Duration) bool {
	return slices.ContainsFunc(scan(pids), func(t thread) bool { return waitOf(t).timeout <= pause })
}

// thread is one of the program's, as /proc shows it.
type thread struct {
	dir         string
	switches    string // its counts of context switches, which stay the same for as long as one wait lasts
	runs, ended bool
	alarmed     bool // it is ready for SIGALRM, whose timer /proc does not show
}

// scanTwice looks twice, since one thread can wake another between two reads. None may have run meanwhile.
func scanTwice(pids []int) ([]thread, State) {
	threads := scan(pids)
	if slices.ContainsFunc(threads, func(t thread) bool { return t.runs }) || !slices.Equal(threads, scan(pids)) {
		return threads, Busy
	}
	return threads, Resting
}

func scan(pids []int) (threads []thread) {
	for _, pid := range pids {
		dirs, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid)) // the pattern is well formed
		for _, dir := range dirs {
			status := text(dir + "/status")
			state := field(status, "State")
			_, switches, _ := strings.Cut(status, "\nvoluntary_ctxt_switches")
			threads = append(threads, thread{
				dir: dir, switches: switches, ended: strings.HasPrefix(state, "Z"), runs: !strings.HasPrefix(state, "S") && !strings.HasPrefix(state, "Z"),
				alarmed: hasAlarm(field(status, "SigCgt")) || hasAlarm(field(status, "SigBlk")),
			})
		}
	}
	return threads
}

// text is empty for a file of a thread that has gone.
func text(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func field(text, name string) string {
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// usage is the processor time of some processes, in clock ticks.
type usage struct{ user, system int }

func usageOf(pids []int) (sum usage) {
	const userField = 11 // after the name
	for _, pid := range pids {
		stat := text(fmt.Sprintf("/proc/%d/stat", pid))
		if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > userField+1 {
			var u usage
			_, _ = fmt.Sscan(fields[userField]+" "+fields[userField+1], &u.user, &u.system) // they are numbers
			sum.user, sum.system = sum.user+u.user, sum.system+u.system
		}
	}
	return sum
}

// spinsSince tells a loop around a system call, which spends a quarter of its time or more in the kernel, from computing.
func (u usage) spinsSince(before usage) bool {
	const fewestTicks = 3
	system := u.system - before.system
	return system >= fewestTicks && 3*system >= u.user-before.user
}

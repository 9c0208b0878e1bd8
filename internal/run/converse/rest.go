package converse

import (
	"slices"
	"strings"
	"time"

	"spotfuzz/internal/base/proc"
)

// IsBusy reports whether any thread of some processes runs. If none does they rest: each sleeps, or waits for an event.
func IsBusy(pids []int) bool {
	_, busy := scanTwice(pids)
	return busy
}

// WakesWithin reports whether a timer will wake one of some resting processes so soon.
func WakesWithin(pids []int, pause time.Duration) bool {
	return slices.ContainsFunc(scan(pids), func(t thread) bool { return waitOf(t).timeout <= pause })
}

// thread is one of the program's, as /proc shows it.
type thread struct {
	dir         proc.Dir
	switches    string // its counts of context switches, which stay the same for as long as one wait lasts
	runs, ended bool
	alarmed     bool // it is ready for SIGALRM, whose timer /proc does not show
}

// scanTwice looks twice, since one thread can wake another between two reads. None may have run meanwhile.
func scanTwice(pids []int) (threads []thread, busy bool) {
	threads = scan(pids)
	return threads, slices.ContainsFunc(threads, func(t thread) bool { return t.runs }) || !slices.Equal(threads, scan(pids))
}

func scan(pids []int) (threads []thread) {
	for _, pid := range pids {
		for _, dir := range proc.Of(pid).Threads() {
			status := dir.Text("status")
			state := proc.Field(status, "State")
			_, switches, _ := strings.Cut(status, "\nvoluntary_ctxt_switches")
			threads = append(threads, thread{
				dir: dir, switches: switches, ended: strings.HasPrefix(state, "Z"), runs: !strings.HasPrefix(state, "S") && !strings.HasPrefix(state, "Z"),
				alarmed: hasAlarm(proc.Field(status, "SigCgt")) || hasAlarm(proc.Field(status, "SigBlk")),
			})
		}
	}
	return threads
}

// usage is the processor time of some processes, in clock ticks.
type usage struct{ user, system int }

func usageOf(pids []int) (sum usage) {
	for _, pid := range pids {
		stat := proc.Stat(pid)
		sum.user, sum.system = sum.user+int(stat.UTime), sum.system+int(stat.STime)
	}
	return sum
}

// spinsSince tells a loop around a system call, which spends a quarter of its time or more in the kernel, from computing.
func (u usage) spinsSince(before usage) bool {
	const fewestTicks = 3
	system := u.system - before.system
	return system >= fewestTicks && 3*system >= u.user-before.user
}

package forkserver

import (
	"spotfuzz/internal/run/syscalls"
	"spotfuzz/internal/target/abi"
)

// A run that the worker refuses costs little more than a fork, so it is passed
// over only after refusing this many in a row. It is tried again after a pause
// that doubles each time, since other seeds may need no fork.
const (
	refusalsInARow = 64
	firstPause     = 1 << 10
	longestPause   = 1 << 16
)

// fallback counts the runs that go to fork, and decides when all should.
type fallback struct {
	runs          uint64
	forGood       string // why the worker is not used at all
	streak        int    // of refusals
	pause, paused int    // runs: the last pause, and what is left of it
	stop          abi.Stop
	detail        int
}

func (f *fallback) all() bool { return f.forGood != "" || f.paused > 0 }

func (f *fallback) served(runs int) {
	if runs > 0 {
		f.streak, f.pause = 0, 0
	}
}

func (f *fallback) forked() {
	f.runs++
	f.paused--
}

func (f *fallback) refused(stop abi.Stop, detail int) {
	f.runs++
	f.stop, f.detail = stop, detail
	// After a pause, one more refusal starts the next.
	if f.streak++; f.streak >= refusalsInARow {
		f.pause = min(max(2*f.pause, firstPause), longestPause)
		f.paused = f.pause
	}
}

func (f *fallback) note() string {
	switch {
	case f.forGood != "":
		return f.forGood
	case f.runs == 0:
		return ""
	case f.stop == abi.StopSyscall:
		name := syscalls.Name(f.detail)
		return "the program calls " + name + ", which a snapshot cannot undo; " + advice(name)
	case f.stop == abi.StopCapacity:
		return "a run changes more mappings or memory than a snapshot tracks; a memory limit (-m) keeps runs smaller"
	case f.stop == abi.StopFault:
		return "the program overwrites the snapshot's own memory; look at the crashes"
	}
	return "the snapshot process died during a run; if memory ran out, set a limit (-m)"
}

// advice says what a user can do about a call that sends runs to fork.
func advice(call string) string {
	const skip = "end runs before it with --exit, or call the parser alone with --function"
	switch call {
	case "open", "openat", "read", "readv", "write", "writev", "poll", "ppoll", "select", "pselect6", "ioctl", "lseek":
		return "it uses a device or another program's pipe, so give it a file instead, or " + skip
	}
	return "start runs after it with --entry, " + skip
}

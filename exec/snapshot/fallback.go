package snapshot

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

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

func (f *fallback) forked(runs int) {
	f.runs += uint64(runs)
	f.paused -= runs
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
		return "the program " + describeCall(f.detail) + ", which a snapshot cannot undo"
	case f.stop == abi.StopHandler:
		return "the program handles " + unix.SignalName(syscall.Signal(f.detail)) + " itself"
	case f.stop == abi.StopCapacity:
		return "the program uses more files or mappings than a snapshot tracks"
	case f.stop == abi.StopFault:
		return "the program passes a bad pointer to a system call"
	}
	return "the snapshot process died during a run"
}

// describeCall takes an x86-64 system call's number.
func describeCall(number int) string {
	switch number {
	case 56, 57, 58, 435: // clone, fork, vfork, clone3
		return "starts threads or processes"
	case 59, 322: // execve, execveat
		return "executes another program"
	case 41, 42, 53: // socket, connect, socketpair
		return "uses sockets"
	case 105, 106, 116, 117, 119, 161: // setuid, setgid, setgroups, setresuid, setresgid, chroot
		return "changes its privileges"
	case 82, 87, 263, 264, 316: // rename, unlink, unlinkat, renameat, renameat2
		return "renames or removes its input"
	}
	return fmt.Sprintf("makes system call %d", number)
}

package ports

import (
	"bytes"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
)

// Ending is how a program ended by itself: as its first process to fail did, or else with status 0.
type Ending struct {
	// Happened is false if the program was still there when the watch was over.
	Happened bool
	Status   syscall.WaitStatus
}

func (e Ending) String() string {
	if e.Status.Signaled() {
		return fmt.Sprintf("died of signal %d (%v)", e.Status.Signal(), e.Status.Signal())
	}
	return fmt.Sprint("exited with status ", e.Status.ExitStatus())
}

// keepLog is for a daemon that tells only syslog why it exits. Its connect to messages.SyslogPath is made to succeed.
func (c *calls) keepLog(task tracer.Task, r *tracer.Registers) {
	const longest = 1024 // RFC 3164
	if r.Orig_rax == unix.SYS_SENDTO || r.Orig_rax == unix.SYS_WRITE {
		line := task.Read(r.Rsi, int(min(r.Rdx, longest)))
		if _, text, ok := bytes.Cut(line, []byte(": ")); ok { // after the time and the program's name
			line = text
		}
		c.logged = bytes.TrimRight(line, "\n\x00")
	}
}

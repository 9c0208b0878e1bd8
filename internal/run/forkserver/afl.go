package forkserver

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// aflProtocol speaks to AFL's fork server. A rewritten program has one for when the agent cannot serve it.
type aflProtocol struct {
	*link
	killed uint32 // the command word: whether the last run was
}

func (a *aflProtocol) word(limit time.Duration) (word uint32, err error) {
	err = a.replies.receive(bytesOf(&word), limit)
	return word, err
}

func (a *aflProtocol) fork(timeout time.Duration) (status syscall.WaitStatus, overdue bool, err error) {
	if err := a.commands.send(bytesOf(&a.killed)); err != nil {
		return 0, false, err
	}
	child, err := a.word(timeout + grace)
	if err != nil {
		return 0, false, err
	}
	a.killed = 0
	if err = a.replies.receive(bytesOf(&status), timeout); !errors.Is(err, errLate) {
		return status, false, err
	}
	// The number came from the program, so only a process of its group is ours to kill.
	if group, err := unix.Getpgid(int(child)); err == nil && child > 0 && group == a.process.Pid {
		_ = unix.Kill(int(child), unix.SIGKILL) // it may have just ended
	}
	a.killed = 1
	return status, true, a.replies.receive(bytesOf(&status), grace)
}

// Package ports finds out whether a program is a server or a client, and of which
// sockets, by watching the original start in a network namespace of its own.
// One that opens none is then tried with those that inetd and systemd would give it.
package ports

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/messages"
)

// Survey is what a program did with sockets as it started.
type Survey struct {
	// Sockets has those that it opened or tried to reach, the likeliest to carry its input first.
	Sockets []messages.Socket
	// Incidental has those of name look-ups and system services, which many programs try.
	Incidental []messages.Socket
	// ReadsInput is set if it read stdin.
	ReadsInput bool
	// MetEOF is set if it found stdin at its end.
	MetEOF bool
	Stdio  Stdio
	// Failure is the last bind or listen that failed, if any did.
	Failure error
	Ending  Ending
	// Logged is its last message to syslog.
	Logged []byte
	// Output is the start of what it printed.
	Output []byte
}

// How long a program is watched while it has shown no socket. One that was said to have one gets converse.StartUp.
const (
	longestRest = 2 * time.Second
	LongestWork = 10 * time.Second
)

// settleTime is how long a program that has a socket must rest for its start-up to count as over.
const settleTime = 30 * time.Millisecond

// replyTime is how long a program goes on after it has read stdin, to show whether it replies as on a socket. Most have ended by then.
const replyTime = 100 * time.Millisecond

// Watch starts the program, and ends it once it waits on its sockets, reads stdin or
// has worked for workLimit. If want is not the zero Port, only a socket that matches ends the watch.
// The back ends accept its connections.
func Watch(program exec.Program, want messages.Port, workLimit time.Duration, backEnds ...messages.Socket) (survey Survey, err error) {
	options := launch.Options{Ptrace: true, Private: true, Covered: messages.Folders(backEnds...)}
	l, redirect, err := emulator.Launch(delivery.Without(program), &options)
	if err != nil {
		return survey, err
	}
	defer l.Close()
	dir, err := filepath.Abs(program.Dir)
	if err != nil {
		return survey, err
	}
	noNetwork := l.CheckNetwork()
	if noNetwork != nil && want != (messages.Port{}) {
		return survey, noNetwork
	}
	w := &watcher{options: options, redirect: redirect, want: want, workLimit: workLimit, dir: dir, backEnds: backEnds, calls: &calls{
		args: program.Args, scratch: l.Scratch(), display: displayPort(launch.Setting(program, "DISPLAY")), offline: noNetwork != nil, open: map[uint64]*socket{},
	}}
	// With --port, stdin is as empty as it will be in the campaign.
	if want == (messages.Port{}) {
		if w.input, err = watchInput(l); err != nil {
			return survey, err
		}
		// Closing waits some 10 ms for the kernel's readers.
		defer func() { go w.input.Close() }()
	}
	output, err := launch.NewCapture()
	if err != nil {
		return survey, err
	}
	tracer.OnThread(func() { err = w.run(l, output.File) })
	survey = w.calls.survey()
	survey.Ending = Ending{!w.killed.Load(), w.status}
	survey.ReadsInput, survey.Output = w.readsInput(), output.Finish()
	if w.calls.wantsNetwork && !survey.ReadsInput {
		return survey, noNetwork
	}
	return survey, err
}

// watchInput gives the program something on stdin, and returns a descriptor that is readable once it has read any.
func watchInput(l *launch.Launcher) (*os.File, error) {
	if err := l.SetInput(l.Delivery.Parse([]byte("name = 1\n"))); err != nil {
		return nil, err
	}
	return l.WatchInput(unix.IN_ACCESS)
}

type watcher struct {
	options   launch.Options
	redirect  *rooted.Redirect
	workLimit time.Duration
	want      messages.Port
	dir       string
	backEnds  []messages.Socket
	input     *os.File // nil if reading stdin is of no account

	mu     sync.Mutex
	calls  *calls
	status syscall.WaitStatus // of the first process to fail
	killed atomic.Bool
}

func (w *watcher) readsInput() bool {
	if w.input == nil {
		return false
	}
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(w.input.Fd()), Events: unix.POLLIN}}, 0)
	return n == 1
}

// run follows the system calls of the program and of all that it starts, until they have ended.
func (w *watcher) run(l *launch.Launcher, output *os.File) error {
	stopBackEnds := func() {}
	defer func() { w.calls.addresses.Close(); stopBackEnds() }()
	w.options.Files = map[int]*os.File{1: output, 2: output}
	w.options.BeforeExec = func(n *launch.Network) (err error) {
		if w.calls.addresses = converse.OpenAddresses(n); len(w.backEnds) > 0 {
			stopBackEnds, err = converse.StandIn(n, w.dir, w.calls.scratch, w.backEnds)
		}
		return err
	}
	p, err := l.Start(w.options)
	if err != nil {
		return err
	}
	var ender sync.WaitGroup
	defer ender.Wait()
	defer p.Forget()
	ender.Go(func() { w.end(p) })
	for e := range tracer.NewFamily(tracer.Task(p.Pid)).Events {
		switch {
		case e.Gone():
			w.status = cmp.Or(w.status, e.Status)
		case e.First:
			e.Task.Follow(0)
			e.Task.ToSyscall(0)
		case e.InSyscall():
			w.redirect.Syscall(e.Task)
			w.mu.Lock()
			w.calls.note(e.Task)
			w.mu.Unlock()
			e.Task.ToSyscall(0)
		default:
			e.Task.ToSyscall(e.Signal())
		}
	}
	return nil
}

// end kills the program when there is no more to learn.
func (w *watcher) end(p *launch.Process) {
	restLimit, workLimit := longestRest, w.workLimit
	if w.want != (messages.Port{}) {
		restLimit, workLimit = LongestWork, converse.StartUp
	}
	began, worked, unfound, unread := time.Now(), time.Now(), time.Now(), time.Now()
	for pids := p.Pids(); len(pids) > 0; pids = p.Pids() {
		if converse.IsBusy(pids) {
			worked = time.Now()
		}
		if time.Since(worked) > restLimit && converse.WakesWithin(pids, workLimit) { // it may open its socket after a sleep
			worked = time.Now()
		}
		if !w.found() {
			unfound = time.Now()
		}
		if !w.readsInput() {
			unread = time.Now()
		}
		settled := time.Since(unfound) > settleTime && time.Since(worked) > settleTime || time.Since(unfound) > longestRest
		if settled || time.Since(unread) > replyTime || time.Since(worked) > restLimit || time.Since(began) > workLimit {
			w.killed.Store(true)
			p.KillAll()
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (w *watcher) found() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.calls.survey()
	return slices.ContainsFunc(s.Sockets, w.want.Matches) || w.want != (messages.Port{}) && slices.ContainsFunc(s.Incidental, w.want.Matches)
}

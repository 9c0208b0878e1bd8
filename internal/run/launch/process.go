package launch

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/sandbox"
)

// Process is a started program. It leads its own session and process group,
// which dies if we do.
type Process struct {
	Pid int

	pen       pen
	strangers map[int]bool // processes that Pids has seen outside the pen
	// held has its root folder and its changes to files, if it is private.
	held       []*os.File
	changes    *sandbox.Changes
	supervisor *sandbox.Supervisor
	talk       *talk
	// The default limits.
	hasMemoryLimit bool
	space          fileSpace

	mu     sync.Mutex
	reaped bool
	wait   sync.Once
	status syscall.WaitStatus
}

// Kill ends the process and its group. Any goroutine may call it at any time.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.reaped {
		_ = unix.Kill(-p.Pid, unix.SIGKILL) // it may be gone already
	}
}

// KillAll also ends the processes of a private run that have left the group.
func (p *Process) KillAll() {
	p.Kill()
	for _, pid := range p.Pids() {
		_ = unix.Kill(pid, unix.SIGKILL) // it may be gone already
	}
}

// Wait waits for the process to end, ends what is left of its group, and returns
// its status. Every process needs one call; more are harmless. A tracer that
// has reaped the process itself calls Forget instead.
func (p *Process) Wait() syscall.WaitStatus {
	p.wait.Do(func() {
		// While it is a zombie, no other group can take its number.
		p.awaitExit()
		p.Kill()
		p.Forget()
		_, _ = syscall.Wait4(p.Pid, &p.status, 0, nil) // cannot fail on our zombie
	})
	return p.status
}

// awaitExit leaves the process a zombie.
func (p *Process) awaitExit() {
	var info unix.Siginfo
	for unix.Waitid(unix.P_PID, p.Pid, &info, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
	}
}

// penBy gives a process that has no namespace of its own a pen.
func (p *Process) penBy(setting string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pen.file == nil {
		p.pen.setting = setting
	}
}

// Pids lists the live processes of a private run, daemons too.
func (p *Process) Pids() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.strangers == nil || p.pen.file == nil { // a process has no settings while it executes another program
		p.strangers = map[int]bool{}
	}
	return p.pen.members(p.strangers)
}

// OpenRoot gives the files as a private process sees them, whatever root it has moved to.
func (p *Process) OpenRoot() (*os.Root, error) {
	return os.OpenRoot(DescriptorPath(int(p.held[0].Fd())))
}

// undoChanges takes back what the process's children have written to covered
// folders, and their IPC objects. If it cannot, it kills the process, whose owner then starts another.
func (p *Process) undoChanges() {
	p.supervisor.Reset()
	if p.changes != nil && p.changes.Undo() != nil {
		p.Kill()
	}
}

// showInput kills the process, as undoChanges does, if a run has put the input's place out of reach.
func (p *Process) showInput(data []byte, beside map[string][]byte) {
	if p.changes != nil && p.changes.ShowInput(data, beside) != nil {
		p.Kill()
	}
}

// Forget says that the process and its group are gone, and ends any that left the group.
func (p *Process) Forget() {
	if p.Talks() { // it uses the files that are closed here
		p.KillAll()
		<-p.talk.done
	}
	p.unlimitMemory()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pen.empty()
	p.supervisor.Close()
	if p.changes != nil {
		_ = p.changes.Close() // a folder that was only read
	}
	for _, file := range p.held {
		_ = file.Close()
	}
	p.pen, p.changes, p.held, p.reaped = pen{}, nil, nil, true
	_ = tellJanitor(chore{Group: p.Pid, Done: true}) // with no janitor there is nothing to call off
}

package launch

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Options says how one process starts.
type Options struct {
	// File is the file to run: a rewritten build, or the original if empty.
	File string
	// Wrapper, if set, is a path and arguments to run instead. The file and
	// the program's arguments, less argv[0], follow them.
	Wrapper []string
	// Env holds more KEY=VALUE settings.
	Env []string
	// Files gives the program descriptors at chosen numbers. Where 1 and 2
	// are not given, output is thrown away.
	Files map[int]*os.File
	// FixedLayout turns address randomisation off where the kernel allows it.
	FixedLayout bool
	// Ptrace makes the calling thread, which must be locked, the tracer. The
	// process's first event is the SIGTRAP that follows its exec.
	Ptrace bool
}

// Process is a started program. It leads its own session and process group,
// which dies if we do.
type Process struct {
	Pid int

	pen    pen
	mu     sync.Mutex
	reaped bool
	wait   sync.Once
	status syscall.WaitStatus
}

// Start starts the program on the current input, and returns once it has been executed.
func (l *Launcher) Start(o Options) (*Process, error) {
	var preloads []string
	if l.program.HeapCheck {
		library, err := allocator()
		if err != nil {
			return nil, err
		}
		files := map[int]*os.File{allocatorFD: library}
		maps.Copy(files, o.Files)
		o.Files, preloads = files, []string{DescriptorPath(allocatorFD)}
	}
	s, attr := l.stage(o, preloads), &syscall.SysProcAttr{Setsid: true}
	l.contain(&s, attr)
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = control.Close() }()
	pid, err := l.forkStage(o, attr, theirs)
	_ = theirs.Close()
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", s.Path, err)
	}
	p := &Process{Pid: pid}
	penned := attr.Cloneflags&syscall.CLONE_NEWNET != 0
	if penned {
		p.pen = penOf(pid)
	}
	err = errors.Join(tellJanitor(chore{Group: pid, Penned: penned}), gob.NewEncoder(control).Encode(s))
	if err == nil {
		// A successful exec closes the socket in silence.
		if complaint, _ := io.ReadAll(control); len(complaint) > 0 {
			err = errors.New(string(complaint))
		}
	}
	if err != nil {
		p.Kill()
		p.Wait()
		return nil, fmt.Errorf("starting %s: %w", s.Path, err)
	}
	return p, nil
}

func (l *Launcher) stage(o Options, preloads []string) stage {
	s := stage{
		Path:        cmp.Or(o.File, l.program.Path),
		Args:        Args(l.program, l.inputPath),
		Env:         withPreloads(l.environment(o.Env), preloads, o.Wrapper != nil),
		Dir:         l.program.Dir,
		MemoryMB:    l.program.MemoryMB,
		FixedLayout: o.FixedLayout,
		Ptrace:      o.Ptrace,
	}
	if o.Wrapper != nil {
		s.Args = slices.Concat(o.Wrapper, []string{s.Path}, s.Args[1:])
		s.Path = o.Wrapper[0]
	}
	return s
}

func (l *Launcher) forkStage(o Options, sys *syscall.SysProcAttr, control *os.File) (pid int, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = null.Close() }()
	fds := []uintptr{null.Fd(), null.Fd(), null.Fd()}
	if l.onStdin {
		fds[0] = l.input.Fd()
	}
	for n, file := range o.Files {
		for len(fds) <= n {
			fds = append(fds, ^uintptr(0))
		}
		fds[n] = file.Fd()
	}
	args := []string{stageName, strconv.Itoa(len(fds))}
	attr := &syscall.ProcAttr{
		Env:   helperEnv,
		Files: append(fds, control.Fd()),
		Sys:   sys,
	}
	pid, err = syscall.ForkExec(self, args, attr)
	runtime.KeepAlive(o.Files)
	return pid, err
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control"), nil
}

// Kill ends the process and its group. Any goroutine may call it at any time.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.reaped {
		_ = unix.Kill(-p.Pid, unix.SIGKILL) // it may be gone already
	}
}

// Wait waits for the process to end, ends what is left of its group, and returns
// its status. Every process needs one call; more are harmless. A tracer that
// has reaped the process itself calls Forget instead.
func (p *Process) Wait() syscall.WaitStatus {
	p.wait.Do(func() {
		// While it is a zombie, no other group can take its number.
		var info unix.Siginfo
		for unix.Waitid(unix.P_PID, p.Pid, &info, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		}
		p.Kill()
		p.Forget()
		_, _ = syscall.Wait4(p.Pid, &p.status, 0, nil) // cannot fail on our zombie
	})
	return p.status
}

// Forget says that the process and its group are gone, and ends any that left the group.
func (p *Process) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pen.empty()
	p.pen, p.reaped = pen{}, true
	_ = tellJanitor(chore{Group: p.Pid, Done: true}) // with no janitor there is nothing to call off
}

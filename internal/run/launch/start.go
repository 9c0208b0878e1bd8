package launch

import (
	"cmp"
	"context"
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
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/sandbox"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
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
	// Control says that File is the checked build, and is the memory that it shares.
	Control *os.File
	// Preload loads the checking allocator, as the program's HeapCheck does for any other file.
	Preload bool
	// Generators loads the library of that package.
	Generators bool
	// FixedLayout turns address randomisation off where the kernel allows it.
	FixedLayout bool
	// Ptrace makes the calling thread, which must be locked, the tracer. The
	// process's first event is the SIGTRAP that follows its exec.
	Ptrace bool
	// Private is for a program that runs on the real kernel. Its writes to its
	// working folder, beside its input and to the usual places succeed, and the next
	// SetInput takes them back, or kills the process if it cannot. Run sets it.
	Private bool
	// Covered names more folders for Private to treat so.
	Covered []string
	// Bare leaves the input out of the command line and the environment, for a process that is to serve many inputs.
	Bare bool
	// BeforeExec is called when the process has its namespaces, and waits to be executed.
	BeforeExec func(*Network) error
	// Context, if set, kills the process when it is done.
	Context context.Context
	// Timeout, Waiting and Listen are for a private process of a program with a Peer; see Process.Talks.
	// Listen, if set, is told of each step of the conversation.
	Timeout time.Duration
	Waiting converse.Waiting
	Listen  func(converse.Event)
	// Pid, if set, is the id that the program will be told that it has.
	Pid int
}

// Start starts the program on the current input, and returns once it has been executed.
func (l *Launcher) Start(o Options) (*Process, error) {
	if peer := l.Delivery.Peer; peer != nil && o.Private {
		return l.startTalking(o, peer)
	} else if peer != nil && l.CheckNetwork() == nil {
		o.BeforeExec = func(n *Network) error { return peer.Furnish(n) }
	}
	return l.startProcess(o)
}

func (l *Launcher) startProcess(o Options) (*Process, error) {
	if check := l.program.Unchanged; check != nil {
		if err := check.Check(); err != nil {
			return nil, err
		}
	}
	files := map[int]*os.File{}
	switch l.Delivery.Stdin {
	case delivery.Silent:
		ends, err := silentPipe()
		if err != nil {
			return nil, err
		}
		files[0] = ends[0]
	case delivery.InputFile:
		files[0] = l.input
	}
	var preloads []string
	if o.Control != nil {
		files[abi.CheckFD] = o.Control
	} else if l.program.HeapCheck || o.Preload {
		library, err := allocator()
		if err != nil {
			return nil, err
		}
		files[allocatorFD], preloads = library, []string{DescriptorPath(allocatorFD)}
	}
	if o.Generators {
		library, err := generatorsFile()
		if err != nil {
			return nil, err
		}
		files[generatorsFD], preloads = library, append(preloads, DescriptorPath(generatorsFD))
	}
	maps.Copy(files, o.Files)
	s := l.stage(o, preloads)
	l.joinClaim()
	if err := l.contain(&s, o); err != nil {
		return nil, err
	}
	p, err := start(s, files, o.BeforeExec)
	if err != nil && err.Error() == sandboxError(sandbox.ErrNoMountPoint).Error() { // the stage's errors come as text
		if err = l.claimInput(); err == nil {
			p, err = start(s, files, o.BeforeExec)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", s.Path, err)
	}
	if l.inputFile != l.inputPath {
		l.viewer = p
	}
	p.hasMemoryLimit = l.program.MemoryMB == 0 && !l.program.NoMemoryLimit
	if s.Sandbox != nil {
		p.space = fileSpace{l.scratch.dir, time.Now()}
	}
	if p.hasMemoryLimit || s.Sandbox != nil {
		p.limitMemory()
	}
	if o.Context != nil {
		context.AfterFunc(o.Context, p.Kill)
	}
	if o.Private {
		l.private = p
		p.penBy("TMPDIR=" + l.scratch.dir)
	}
	return p, nil
}

func (l *Launcher) stage(o Options, preloads []string) stage {
	in := l.current
	if o.Bare {
		in = input.Input{}
	}
	bare := l.environment(slices.Concat(l.places(input.Input{}).Env(l.program), l.Delivery.Peer.Variables(o.Pid), o.Env))
	s := stage{
		Path:        cmp.Or(o.File, l.program.Path),
		Args:        l.Arguments(in),
		Env:         l.Environment(withPreloads(bare, preloads, o.Wrapper != nil), in),
		Dir:         l.program.Dir,
		MemoryMB:    l.program.MemoryMB,
		FixedLayout: o.FixedLayout,
		Ptrace:      o.Ptrace,
		Meet:        o.Private || o.BeforeExec != nil,
	}
	if o.Control != nil && s.MemoryMB > 0 {
		s.MemoryMB += int(abi.CheckReserved >> 20)
	}
	if o.Wrapper != nil {
		s.Args = slices.Concat(o.Wrapper, []string{s.Path}, s.Args[1:])
		s.Path = o.Wrapper[0]
	}
	return s
}

func start(s stage, files map[int]*os.File, beforeExec func(*Network) error) (*Process, error) {
	s.Descriptors = slices.Collect(maps.Keys(files))
	attr := &syscall.SysProcAttr{Setsid: true}
	if s.Sandbox != nil {
		s.Sandbox.Isolate(attr)
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = control.Close() }()
	pid, err := forkStage(files, attr, theirs)
	_ = theirs.Close()
	if err != nil {
		return nil, err
	}
	p := &Process{Pid: pid}
	penned := attr.Cloneflags&syscall.CLONE_NEWNET != 0
	if penned {
		p.pen = penOf(pid)
	}
	err = errors.Join(tellJanitor(chore{Group: pid, Penned: penned}), gob.NewEncoder(control).Encode(s))
	if err == nil && s.Meet {
		err = p.meet(s.Sandbox, control, beforeExec)
	}
	if err == nil && s.Sandbox != nil && s.Sandbox.Filtered() && !s.Trial {
		err = p.supervise(s.Sandbox, control)
	}
	if err == nil {
		// A successful exec closes the socket in silence.
		if complaint, _ := io.ReadAll(control); len(complaint) > 0 {
			err = errors.New(string(complaint))
		}
	}
	if err != nil {
		p.Kill()
		p.Wait()
		return nil, err
	}
	return p, nil
}

// meet is the launcher's side of stage.build.
func (p *Process) meet(rules *sandbox.Rules, control *os.File, beforeExec func(*Network) error) (err error) {
	if p.held, err = receiveFiles(control); err != nil {
		return err
	}
	network := &Network{control, p.held[0]}
	if len(p.held) > 1 {
		p.changes, err = rules.OpenChanges(p.held[0], p.held[1])
	}
	if err == nil && beforeExec != nil {
		err = beforeExec(network)
	}
	if err != nil {
		return err
	}
	return network.finish()
}

// supervise is the launcher's side of stage.enter.
func (p *Process) supervise(rules *sandbox.Rules, control *os.File) error {
	files, err := receiveFiles(control)
	if err == unix.ENOSYS {
		return nil
	} else if err != nil {
		return err
	}
	p.supervisor, err = rules.Supervise(files[0], func(o sandbox.Object, removed bool) {
		_ = tellJanitor(chore{Object: o, Done: removed}) // it has just been told of the process
	})
	return err
}

func forkStage(files map[int]*os.File, sys *syscall.SysProcAttr, control *os.File) (pid int, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = null.Close() }()
	fds := []uintptr{null.Fd(), null.Fd(), null.Fd()}
	for n, file := range files {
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
	runtime.KeepAlive(files)
	return pid, err
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control"), nil
}

// silentPipe is never written to or closed, like a terminal at which nobody types.
var silentPipe = sync.OnceValues(func() (ends [2]*os.File, err error) {
	ends[0], ends[1], err = os.Pipe()
	return ends, err
})

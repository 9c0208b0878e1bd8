package evidence

import (
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/run/tracer"
)

const (
	// startTime is how long a program may take to get to its input.
	startTime = 5 * time.Second
	// parseTime is how long it may go on afterwards. An input worth fuzzing takes
	// far less, even with a stop at each of 50,000 blocks.
	parseTime = 2 * time.Second
)

// observer is told what a traced program does. Each call finds its task stopped.
type observer interface {
	started(root tracer.Task)
	// executed is told that a task has become another program.
	executed(task tracer.Task)
	// returned is told of each system call that succeeded.
	returned(task tracer.Task, regs tracer.Registers)
	// trap reports whether a SIGTRAP is the observer's own.
	trap(task tracer.Task) bool
}

// tracing is one run of the original under ptrace, with all its threads and children.
type tracing struct {
	launcher *launch.Launcher
	family   *tracer.Family
	sent     atomic.Bool // a message has been
	secured  atomic.Bool // a TLS handshake has been done
	read     bool        // the input has been
	// failed, if set, is told of each system call that failed.
	failed func(task tracer.Task, regs tracer.Registers)
	// emulates has a program of another processor run under QEMU, whose system calls are then seen.
	emulates    bool
	qemuOptions []string
	// stopped, if set, is shown every event first.
	stopped  func(tracer.Event)
	redirect *rooted.Redirect
	status   syscall.WaitStatus // of the first process, once it has ended
}

func (t *tracing) trace(p exec.Program, input []byte, o observer) (err error) {
	options := launch.Options{Ptrace: true, Private: true, Timeout: parseTime, Listen: func(e converse.Event) {
		switch e.Kind {
		case converse.Sent:
			t.sent.Store(true)
		case converse.Secured:
			t.secured.Store(true)
		}
	}}
	if t.emulates {
		t.launcher, t.redirect, err = emulator.Launch(p, &options)
		options.Wrapper = append(options.Wrapper, t.qemuOptions...)
	} else {
		t.launcher, err = launch.New(p)
	}
	if err != nil {
		return err
	}
	defer t.launcher.Close()
	form := t.launcher.Delivery.Form
	in := form.Parse(nil, input)
	if !form.Exact(input) { // a probe, or a seed that was cut in half
		in = form.Of(input)
	}
	if err := t.launcher.SetInput(in); err != nil {
		return err
	}
	tracer.OnThread(func() { err = t.loop(options, o) })
	return err
}

func (t *tracing) loop(options launch.Options, o observer) error {
	p, err := t.launcher.Start(options)
	if err != nil {
		return err
	}
	defer p.Forget()
	t.family = tracer.NewFamily(tracer.Task(p.Pid))
	defer t.family.End()
	defer p.Kill()
	limit := startTime
	if peer := t.launcher.Delivery.Peer; peer != nil {
		limit += peer.Socket().RealDelay()
	}
	t.family.Limit(limit, tracer.Patient, p.Kill)
	for e := range t.family.Events {
		if t.stopped != nil {
			t.stopped(e)
		}
		if !e.Gone() {
			t.handle(e, o)
		} else if e.Task == t.family.Root {
			t.status = e.Status
		}
	}
	if t.family.Left() <= 0 && !t.read {
		return ErrStuck
	}
	return nil
}

// handle acts on one stop, and resumes its task.
func (t *tracing) handle(e tracer.Event, o observer) {
	signal := e.Signal()
	switch {
	case e.First && e.Task == t.family.Root:
		signal = 0
		e.Task.Follow(0)
		o.started(e.Task)
	case e.Kind() == unix.PTRACE_EVENT_EXEC:
		o.executed(e.Task)
	case e.InSyscall():
		t.redirect.Syscall(e.Task)
		if regs := e.Task.Registers(); int64(regs.Rax) >= 0 {
			o.returned(e.Task, regs)
		} else if t.failed != nil && !tracer.Entering(&regs) {
			t.failed(e.Task, regs)
		}
	case signal == unix.SIGTRAP && o.trap(e.Task):
		signal = 0
	}
	e.Task.ToSyscall(signal)
}

func mapsFile(regs tracer.Registers) bool {
	return regs.Orig_rax == unix.SYS_MMAP && regs.R10&unix.MAP_ANONYMOUS == 0
}

// readsInput reports whether a system call has read or mapped the input, and then notes that the program has it.
func (t *tracing) readsInput(task tracer.Task, regs tracer.Registers) bool {
	reads := t.isInput(readFrom(task, regs))
	if reads {
		t.beginParsing()
	}
	return reads
}

// readFrom names what a system call has read or mapped, or returns "".
func readFrom(task tracer.Task, regs tracer.Registers) string {
	fd := regs.Rdi
	switch regs.Orig_rax {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_PREADV2, unix.SYS_SPLICE, unix.SYS_COPY_FILE_RANGE:
	case unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG:
	case unix.SYS_SENDFILE:
		fd = regs.Rsi
	default:
		if !mapsFile(regs) {
			return ""
		}
		fd = regs.R8
	}
	return task.Proc().Descriptor(fd)
}

// beginParsing notes that the program has its input.
func (t *tracing) beginParsing() {
	if !t.read {
		t.read = true
		t.family.SetLeft(parseTime)
	}
}

// isInput compares paths first, since inside the run's overlays a file has another device number.
func (t *tracing) isInput(path string) bool {
	if t.launcher.Delivery.Peer != nil {
		return t.sent.Load() && strings.HasPrefix(path, "socket:")
	}
	return path != "" && (t.launcher.IsInput(path) || paths.Same(path, t.launcher.InputPath()))
}

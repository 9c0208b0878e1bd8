package evidence

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/messages"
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
	timer    *time.Timer
	root     tracer.Task
	family   tracer.Family
	linger   *tracer.Linger // once root has ended
	socket   bool           // the input is messages
	sent     atomic.Bool    // one has been
	read     bool           // the input has been
	// failed, if set, is told of each system call that failed.
	failed func(task tracer.Task, regs tracer.Registers)
}

func (t *tracing) trace(p exec.Program, input []byte, o observer) (err error) {
	if t.launcher, err = launch.New(p); err != nil {
		return err
	}
	defer t.launcher.Close()
	t.socket = p.Socket != ""
	if t.socket && !messages.Framed(input) {
		input = messages.List{input}.Bytes()
	}
	if err := t.launcher.SetInput(input); err != nil {
		return err
	}
	thread := tracer.NewThread()
	defer thread.Close()
	thread.Do(func() { err = t.loop(o) })
	return err
}

func (t *tracing) loop(o observer) error {
	p, err := t.launcher.Start(launch.Options{Ptrace: true, Private: true, Timeout: parseTime, Listen: func(e converse.Event) {
		if e.Kind == converse.Sent {
			t.sent.Store(true)
		}
	}})
	if err != nil {
		return err
	}
	defer p.Forget()
	t.root = tracer.Task(p.Pid)
	t.family = tracer.Family{t.root: false}

	// A daemon has left the first process's group, so time is up for each task by itself.
	var mu sync.Mutex
	overdue := false
	t.timer = time.AfterFunc(startTime, func() {
		mu.Lock()
		defer mu.Unlock()
		overdue = true
		for task := range t.family {
			task.Kill()
		}
	})
	for going := true; going; {
		e, ok := t.next()
		mu.Lock()
		going = ok && t.handle(e, o) && !overdue
		mu.Unlock()
	}
	mu.Lock()
	defer mu.Unlock()
	t.timer.Stop()
	p.Kill()
	t.family.End()
	if overdue && !t.read {
		return ErrStuck
	}
	return nil
}

func (t *tracing) next() (tracer.Event, bool) {
	if t.linger != nil {
		return t.linger.Next(t.family)
	}
	e, err := tracer.Wait(tracer.Any)
	return e, err == nil
}

// handle acts on one event and resumes its task. It returns false once the run is over.
func (t *tracing) handle(e tracer.Event, o observer) bool {
	first := t.family.Note(e)
	signal := e.Signal()
	switch {
	case e.Gone():
		if e.Task == t.root { // a child may be the one that goes on to read the input
			t.linger = tracer.NewLinger(time.Now().Add(startTime), tracer.Patient)
		}
		return len(t.family) > 0
	case first && e.Task == t.root:
		signal = 0
		t.root.Follow(0)
		o.started(t.root)
	case e.Kind() == unix.PTRACE_EVENT_EXEC:
		o.executed(e.Task)
	case e.InSyscall():
		regs := e.Task.Registers()
		if int64(regs.Rax) >= 0 { // on the way into a call it is -ENOSYS
			o.returned(e.Task, regs)
		} else if t.failed != nil && unix.Errno(-regs.Rax) != unix.ENOSYS {
			t.failed(e.Task, regs)
		}
	case signal == unix.SIGTRAP && o.trap(e.Task):
		signal = 0
	}
	e.Task.ToSyscall(signal)
	return true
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
	return descriptor(task, fd)
}

// beginParsing notes that the program has its input.
func (t *tracing) beginParsing() {
	if !t.read {
		t.read = true
		t.timer.Reset(parseTime)
	}
}

func (t *tracing) isInput(path string) bool {
	if t.socket {
		return t.sent.Load() && strings.HasPrefix(path, "socket:")
	}
	return path != "" && (path == t.launcher.InputPath() || paths.Same(path, t.launcher.InputPath()))
}

// follow returns where a link in the task's /proc folder leads, or "". Files are
// compared by such paths, since inside the run's overlays they have other device numbers.
func follow(task tracer.Task, link string) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", task, link))
	return path
}

func descriptor(task tracer.Task, fd uint64) string {
	return follow(task, fmt.Sprint("fd/", int32(fd)))
}

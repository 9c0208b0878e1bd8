package evidence

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
)

const (
	// startTime is how long a program may take to get to its input.
	startTime = 5 * time.Second
	// parseTime is how long it may go on afterwards. An input worth fuzzing takes
	// far less, even with a stop at each of 50,000 blocks.
	parseTime = 2 * time.Second
)

// run is one traced run.
type run struct {
	*Study
	launcher *launch.Launcher
	timer    *time.Timer
	linger   *tracer.Linger // once the first process has ended
	compare  bool           // the baseline is done

	read    bool // the input has been
	regions []*region
	opened  map[tracer.Task]string // the last path that each thread opened
	opening map[tracer.Task]string // the file that called dlopen or dlclose, while the call lasts
	exiting map[tracer.Task]bool
	returns map[uint64]bool // where such calls return to
}

func (s *Study) run(input []byte, compare bool) (err error) {
	r := &run{
		Study: s, compare: compare, returns: map[uint64]bool{},
		opened: map[tracer.Task]string{}, opening: map[tracer.Task]string{}, exiting: map[tracer.Task]bool{},
	}
	if r.launcher, err = launch.New(s.program); err != nil {
		return err
	}
	defer r.launcher.Close()
	if err := r.launcher.SetInput(input); err != nil {
		return err
	}
	thread := tracer.NewThread()
	defer thread.Close()
	thread.Do(func() { err = r.trace() })
	return err
}

func (r *run) trace() error {
	p, err := r.launcher.Start(launch.Options{Ptrace: true, Private: true})
	if err != nil {
		return err
	}
	defer p.Forget()
	defer p.Kill()
	root := tracer.Task(p.Pid)
	family := tracer.Family{root: false}
	defer family.End()

	// A daemon has left the first process's group, so time is up for each task by itself.
	var mu sync.Mutex
	overdue := false
	r.timer = time.AfterFunc(startTime, func() {
		mu.Lock()
		defer mu.Unlock()
		overdue = true
		for task := range family {
			task.Kill()
		}
	})
	for done := false; !done; {
		e, ok := r.next(family)
		mu.Lock()
		done = !ok || !r.handle(family, root, e) || overdue
		if done {
			r.timer.Stop()
			family.End()
		}
		mu.Unlock()
	}
	if overdue && !r.read {
		return ErrStuck
	}
	return nil
}

func (r *run) next(family tracer.Family) (tracer.Event, bool) {
	if r.linger != nil {
		return r.linger.Next(family)
	}
	e, err := tracer.Wait(tracer.Any)
	return e, err == nil
}

// handle acts on one event and resumes its task. It returns false once the run is over.
func (r *run) handle(family tracer.Family, root tracer.Task, e tracer.Event) bool {
	first := family.Note(e)
	signal := e.Signal()
	switch {
	case e.Gone():
		if e.Task == root { // a child may be the one that goes on to read the input
			r.linger = tracer.NewLinger(time.Now().Add(startTime), tracer.Patient)
		}
		return len(family) > 0
	case first && e.Task == root:
		signal = 0
		root.Follow(0)
		r.noteKernelsMappings(root)
	case e.Kind() == unix.PTRACE_EVENT_EXEC: // another program, whose libraries cannot be rewritten
		if e.Task == root {
			return false
		}
		delete(family, e.Task)
		_ = unix.PtraceDetach(int(e.Task)) // it has been killed, then
		return len(family) > 0
	case e.InSyscall():
		r.systemCall(e.Task)
	case signal == unix.SIGTRAP && r.trap(e.Task):
		signal = 0
	}
	e.Task.ToSyscall(signal)
	return true
}

// systemCall is called on the way into a call, and again on the way out.
func (r *run) systemCall(task tracer.Task) {
	regs := task.Registers()
	if int64(regs.Rax) < 0 { // on the way in it is -ENOSYS
		return
	}
	switch regs.Orig_rax {
	case unix.SYS_OPEN:
		r.opened[task] = task.Path(regs.Rdi)
	case unix.SYS_OPENAT:
		r.opened[task] = task.Path(regs.Rsi)
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_PREADV2, unix.SYS_SPLICE, unix.SYS_COPY_FILE_RANGE:
		r.noteRead(task, regs.Rdi)
	case unix.SYS_SENDFILE:
		r.noteRead(task, regs.Rsi)
	case unix.SYS_MMAP:
		switch {
		case regs.R10&unix.MAP_ANONYMOUS != 0:
		case regs.Rdx&unix.PROT_EXEC != 0:
			r.noteCode(task, regs)
		default:
			r.noteRead(task, regs.R8)
		}
	}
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

// noteRead starts the watch if fd is the input.
func (r *run) noteRead(task tracer.Task, fd uint64) {
	if r.read || !paths.Same(descriptor(task, fd), r.launcher.InputPath()) {
		return
	}
	r.read, r.ReadsInput = true, true
	r.timer.Reset(parseTime)
	r.plantAll(task)
	r.plantReturns(task)
}

// noteCode takes note of a file that has just been mapped as code.
func (r *run) noteCode(task tracer.Task, regs tracer.Registers) {
	real, opened := descriptor(task, regs.R8), r.opened[task]
	if !filepath.IsAbs(opened) {
		opened = follow(task, "cwd") + "/" + opened
	}
	if !paths.Same(opened, real) {
		opened = real
	}
	// What the program unpacks into its scratch space is gone by the next run.
	lib, first := r.file(real, paths.ResolveFolder(opened), !strings.HasPrefix(real, r.launcher.Scratch()))
	if first {
		lib.OpenedBy = r.opening[task]
	}
	r.addRegion(task, &region{lib: lib, start: regs.Rax, end: regs.Rax + regs.Rsi, offset: regs.R9})
}

// noteKernelsMappings takes note of the program and its loader, which for musl is the C library too.
func (r *run) noteKernelsMappings(task tracer.Task) {
	for _, m := range task.Mappings() {
		if m.Exec && filepath.IsAbs(m.Path) {
			lib, _ := r.file(m.Path, m.Path, !paths.Same(m.Path, r.program.Path))
			r.addRegion(task, &region{lib: lib, start: m.Start, end: m.End, offset: m.Offset})
		}
	}
}

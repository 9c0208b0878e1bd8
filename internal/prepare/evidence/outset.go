package evidence

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// Outset is what a program does before it first reads its input.
type Outset struct {
	// Measures is set if it asked for the input's size, which may be enough for it to refuse the input.
	Opens, Measures, Reads bool
	// Generated is set if the first read was called for by code that is in no file, as a JVM's is.
	Generated bool
	// Helpers are the other programs that it executed, shells aside.
	Helpers []string
	// Display is set if it loaded a library for X11 or Wayland, and AsksDisplay if it tried to reach such a server.
	Display, AsksDisplay bool
	// Failures are the calls that failed before the first read, but for the searches that every program makes.
	Failures []Failure
}

// Failure is a call that failed.
type Failure struct {
	Verb, Path string
	Errno      unix.Errno
	// Writes is set if it was to make or change a file, and Late if the input was already open.
	Writes, Late bool
}

func (f Failure) String() string { return fmt.Sprintf("could not %s %s (%v)", f.Verb, f.Path, f.Errno) }

// Watch runs the original on one input.
func Watch(p exec.Program, input []byte) (Outset, error) {
	w := new(outset)
	p.HeapCheck, w.tracing.failed = false, w.failed
	if err := w.trace(p, input, w); err != nil && !errors.Is(err, ErrStuck) {
		return Outset{}, err
	}
	return w.Outset, nil
}

type outset struct {
	tracing
	Outset
	first string // the program's file, as the kernel names it
}

func (w *outset) started(root tracer.Task) { w.first = root.Proc().Link("exe") }

func (w *outset) trap(tracer.Task) bool { return false }

func (w *outset) executed(task tracer.Task) {
	if path := task.Proc().Link("exe"); path != w.first && !slices.Contains(shells, filepath.Base(path)) && !slices.Contains(w.Helpers, path) {
		w.Helpers = append(w.Helpers, path)
	}
}

func (w *outset) returned(task tracer.Task, regs tracer.Registers) {
	if w.Reads {
		return
	}
	if w.Reads = w.readsInput(task, regs); w.Reads {
		w.Generated = calledByGeneratedCode(task, &regs)
		return
	}
	switch regs.Orig_rax {
	case unix.SYS_OPEN, unix.SYS_OPENAT, unix.SYS_OPENAT2:
		path := task.Proc().Descriptor(regs.Rax)
		w.Opens = w.Opens || w.isInput(path)
		w.Display = w.Display || slices.ContainsFunc(displayLibraries, func(start string) bool { return strings.HasPrefix(filepath.Base(path), start) })
	case unix.SYS_FSTAT, unix.SYS_LSEEK, unix.SYS_IOCTL:
		w.Measures = w.Measures || w.isInput(task.Proc().Descriptor(regs.Rdi))
	case unix.SYS_STAT, unix.SYS_LSTAT:
		w.Measures = w.Measures || w.isInput(task.Proc().Absolute(task.Path(regs.Rdi)))
	case unix.SYS_NEWFSTATAT, unix.SYS_STATX:
		w.Measures = w.Measures || w.isInput(task.Proc().Descriptor(regs.Rdi)) || w.isInput(task.Proc().Absolute(task.Path(regs.Rsi)))
	}
}

var (
	displayLibraries = []string{"libX11.so", "libxcb.so", "libwayland-client.so"}
	displaySockets   = []string{"/.X11-unix/", "/wayland-"}
	// searches are parts of the paths at which the loader and the C library look for optional files.
	searches = []string{".so", "/locale", "/gconv", "/proc/", "/sys/", "/nscd/", "/localtime", "/dev/log", "/dev/tty"}
)

func holdsAny(path string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(path, part) })
}

func (w *outset) failed(task tracer.Task, regs tracer.Registers) {
	const writing = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC
	if w.Reads {
		return
	}
	f := Failure{Verb: "open", Errno: unix.Errno(-regs.Rax), Late: w.Opens}
	switch regs.Orig_rax {
	case unix.SYS_OPEN:
		f.Path, f.Writes = task.Path(regs.Rdi), regs.Rsi&writing != 0
	case unix.SYS_OPENAT:
		f.Path, f.Writes = task.Path(regs.Rsi), regs.Rdx&writing != 0
	case unix.SYS_CREAT, unix.SYS_MKDIR:
		f.Path, f.Writes = task.Path(regs.Rdi), true
	case unix.SYS_MKDIRAT:
		f.Path, f.Writes = task.Path(regs.Rsi), true
	case unix.SYS_CHDIR:
		f.Verb, f.Path = "enter", task.Path(regs.Rdi)
	case unix.SYS_CONNECT:
		f.Verb, f.Path = "connect to", socketPath(task, regs.Rsi)
		w.AsksDisplay = w.AsksDisplay || holdsAny(f.Path, displaySockets)
	}
	if f.Writes {
		f.Verb, f.Path = "write", task.Proc().Absolute(f.Path)
	}
	if f.Path != "" && f.Errno != unix.EEXIST && (f.Errno != unix.ENOENT && f.Errno != unix.ENXIO || !holdsAny(f.Path, searches)) {
		w.Failures = append(w.Failures, f)
	}
}

// socketPath reads a struct sockaddr_un, with an abstract name too. It gives "" for another family.
func socketPath(task tracer.Task, at uint64) string {
	if family, _ := task.Word(at); uint16(family) != unix.AF_UNIX {
		return ""
	}
	if path := task.Path(at + 2); path != "" {
		return path
	}
	return "@" + task.Path(at+3)
}

func calledByGeneratedCode(task tracer.Task, regs *tracer.Registers) bool {
	space := unwind.Modules{}.Space(task)
	return slices.ContainsFunc(space.Stack(regs).Frames, func(f unwind.Frame) bool {
		m := space.Mappings.At(f.Addr)
		return !f.Guessed && f.Module == "" && m.Exec && (m.Path == "" || strings.HasPrefix(m.Path, "/memfd:") || strings.HasPrefix(m.Path, "[anon"))
	})
}

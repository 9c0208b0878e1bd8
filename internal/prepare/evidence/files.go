package evidence

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/run/tracer"
)

// FileUse is what one run has done with files. Those that could be parts
// of the input go by their names, and others by their absolute paths.
type FileUse struct {
	// Read has the files that it read or mapped and did not write anew, in the order of the first reads.
	Read []string
	// Held has those that it opened for reading and did not close at once, as it would to see if they exist.
	Held []string
	// Missed has those of the first kind that it looked for, and neither found nor made.
	Missed []string
	// InputReads counts the calls that read a file of the input.
	InputReads int
	ReadsStdin bool
	Failed     bool // it did not exit with status 0
}

// WatchFiles runs the original, of whichever processor, on a stored input.
func WatchFiles(p exec.Program, input []byte) (FileUse, error) {
	w := &fileWatch{opened: map[tracer.Task]opening{}}
	p.HeapCheck, w.emulates, w.tracing.failed = false, true, w.failed
	if err := w.trace(p, input, w); err != nil && !errors.Is(err, ErrStuck) {
		return FileUse{}, err
	}
	w.Read = slices.DeleteFunc(w.Read, func(name string) bool { return slices.Contains(w.written, name) })
	w.Failed = w.status != syscall.WaitStatus(0)
	return w.FileUse, nil
}

type fileWatch struct {
	tracing
	FileUse
	written []string
	opened  map[tracer.Task]opening // by each task's last call
}

type opening struct {
	fd   uint64
	name string
}

func (w *fileWatch) started(tracer.Task)   {}
func (w *fileWatch) executed(tracer.Task)  {}
func (w *fileWatch) trap(tracer.Task) bool { return false }

func (w *fileWatch) nameOf(path string) string { return cmp.Or(w.launcher.PartAt(path), path) }

func add(list *[]string, name string) {
	const most = 1024 // a program that uses more is searching, and the lists must stay quick
	if len(*list) < most && !slices.Contains(*list, name) {
		*list = append(*list, name)
	}
}

func (w *fileWatch) returned(task tracer.Task, regs tracer.Registers) {
	if last, ok := w.opened[task]; ok && (regs.Orig_rax != unix.SYS_CLOSE || regs.Rdi != last.fd) {
		add(&w.Held, last.name)
	}
	delete(w.opened, task)
	for _, path := range rooted.Paths(task, &regs) {
		w.Missed = slices.DeleteFunc(w.Missed, func(name string) bool { return name == w.nameOf(path) })
	}
	switch regs.Orig_rax {
	case unix.SYS_OPEN:
		w.noteOpen(task, regs.Rax, regs.Rsi)
	case unix.SYS_OPENAT:
		w.noteOpen(task, regs.Rax, regs.Rdx)
	case unix.SYS_CREAT:
		w.noteOpen(task, regs.Rax, unix.O_TRUNC)
	}
	path := readFrom(task, regs)
	if w.isInput(path) {
		w.InputReads++
		w.beginParsing()
	}
	if path == "/dev/null" && regs.Rdi == 0 {
		w.ReadsStdin = true
	} else if filepath.IsAbs(path) {
		add(&w.Read, w.nameOf(path))
	}
}

func (w *fileWatch) noteOpen(task tracer.Task, fd, flags uint64) {
	name := w.nameOf(task.Proc().Descriptor(fd))
	if flags&(unix.O_TRUNC|unix.O_EXCL|unix.O_WRONLY) != 0 {
		add(&w.written, name)
	} else {
		w.opened[task] = opening{fd, name}
	}
}

func (w *fileWatch) failed(task tracer.Task, regs tracer.Registers) {
	removes := regs.Orig_rax == unix.SYS_UNLINK || regs.Orig_rax == unix.SYS_UNLINKAT
	if unix.Errno(-regs.Rax) != unix.ENOENT || removes {
		return
	}
	for _, path := range rooted.Paths(task, &regs) {
		if name := w.nameOf(path); name != path {
			add(&w.Missed, name)
		}
	}
}

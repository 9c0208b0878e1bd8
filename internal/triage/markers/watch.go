package markers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// Program tells what a stopped task runs, be that native or a guest.
type Program struct {
	Args  func(tracer.Task) []string
	Stack func(tracer.Task) []unwind.Frame
	// Root is a guest's, or empty.
	Root rooted.Root
}

// Hit is a run's first touch of a marker.
type Hit struct {
	Touch abi.Touch
	// Command is what a shell was given, if that is known. Path is the one that led to a file.
	Command, Path string
	// Marker is that file's name in one of the Folders.
	Marker string
	// The culprit is either a shell's Script, or the program whose call has these Frames.
	Script string
	Frames []unwind.Frame
}

// Watch follows one run, and ends it at its first touch of a marker. The tracer must stop at each system call.
type Watch struct {
	// Hit is nil until then.
	Hit *Hit

	lineage
	process *launch.Process
	view    view
	// used is the last call whose path has a marker's name, and piped the last line with one that went into a pipe.
	used        *step
	path, piped string
}

// Provide gives the markers to a private process that has not run yet. CommandFolders must be covered.
func Provide(process *launch.Process, p Program) (*Watch, error) {
	root, err := process.OpenRoot()
	if err != nil {
		return nil, fmt.Errorf("providing the markers: %w", err)
	}
	w := &Watch{lineage: newLineage(p), process: process, view: view{Root: root}}
	w.view.provide(Folders(p.Root))
	return w, nil
}

// Close lets go of the run's files, if there is a watch.
func (w *Watch) Close() {
	if w != nil {
		_ = w.view.Close() // a folder that was only looked in
	}
}

// Sought returns a path with a marker's name that a task is about to use, or "".
func Sought(task tracer.Task, r *tracer.Registers) string {
	if tracer.Entering(r) {
		for _, path := range rooted.GivenPaths(task, r) {
			if Named(path) {
				return path
			}
		}
	}
	return ""
}

// Note is shown each event of the run, before a guest's paths are redirected.
func (w *Watch) Note(e tracer.Event) {
	if w.Hit != nil || e.Gone() {
		return
	}
	if !e.InSyscall() {
		w.note(e)
		return
	}
	r := e.Task.Registers()
	if !tracer.Entering(&r) {
		w.touchAny(abi.MarkerWritten, w.view.isWritten)
		return
	}
	switch path, s := Sought(e.Task, &r), w.enter(e.Task, r.Orig_rax); {
	case s != nil:
		if w.isCommand(e.Task, path) {
			w.touch(abi.MarkerRan, s)
		}
	case path != "" && !strings.Contains(path, abi.MarkerCommand):
		w.used, w.path = w.stepOf(e.Task), path
		for _, given := range rooted.GivenPaths(e.Task, &r) {
			w.view.expect(given)
		}
	case r.Orig_rax == unix.SYS_WRITE && strings.HasPrefix(e.Task.Proc().Descriptor(r.Rdi), "pipe:"):
		const pipeSize = 64 << 10
		if line := lineWithMarker(string(e.Task.Read(r.Rsi, int(min(r.Rdx, pipeSize))))); line != "" {
			w.piped = line
		}
	case w.used != nil:
		if fd, reads := descriptorRead(&r); reads {
			opened := e.Task.Proc().Path(fmt.Sprint("fd/", fd))
			w.touchAny(abi.MarkerRead, func(name string) bool { return w.view.isMarker(opened, w.view.folders, name) })
		}
	}
}

// touchAny ends the run if the last path that it has used may have led to a marker file, and one is touched.
func (w *Watch) touchAny(how abi.Touch, isTouched func(name string) bool) {
	if w.used == nil {
		return
	}
	if i := slices.IndexFunc(w.view.names, isTouched); i >= 0 {
		w.touch(how, w.used)
		w.Hit.Marker = w.view.names[i]
	}
}

// isCommand is false in a chroot, which has no marker.
func (w *Watch) isCommand(task tracer.Task, path string) bool {
	return filepath.Base(path) == abi.MarkerCommand && w.view.isMarker(task.Proc().Path("root"+task.Proc().Absolute(path)), CommandFolders, abi.MarkerCommand)
}

// descriptorRead returns the one whose contents a system call takes.
func descriptorRead(r *tracer.Registers) (fd int32, reads bool) {
	switch r.Orig_rax {
	case unix.SYS_READ, unix.SYS_PREAD64, unix.SYS_READV, unix.SYS_PREADV, unix.SYS_PREADV2, unix.SYS_SPLICE, unix.SYS_COPY_FILE_RANGE:
		return int32(r.Rdi), true
	case unix.SYS_SENDFILE:
		return int32(r.Rsi), true
	case unix.SYS_MMAP:
		return int32(r.R8), r.R10&unix.MAP_ANONYMOUS == 0
	}
	return 0, false
}

func (w *Watch) touch(how abi.Touch, s *step) {
	h := &Hit{Touch: how}
	if byShell := h.blame(s, w.piped, w.readScript); how != abi.MarkerRan {
		h.Path = w.path
	} else if !byShell { // the input has named a program, which is no injection
		return
	}
	w.Hit = h
	w.process.KillAll() // so that nothing after the marker runs
}

func (w *Watch) readScript(path string) string {
	const longest = 1 << 20 // of one that a program writes
	for _, place := range slices.Compact([]string{relative(string(w.Root), path), relative(path)}) {
		if info, err := w.view.Stat(place); err == nil && info.Mode()&os.ModeType == 0 && info.Size() <= longest {
			text, _ := w.view.ReadFile(place) // one that cannot be read has no marker
			return string(text)
		}
	}
	return ""
}

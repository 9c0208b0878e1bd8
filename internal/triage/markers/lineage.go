package markers

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/shells"
	"spotfuzz/internal/triage/unwind"
)

// A step is a call by which a task has forked, executed a program or used a path.
type step struct {
	// args are those of the program that made the call, and script is the absolute path of the one that it runs, if it is a shell.
	args   []string
	script string
	// frames is nil for a shell.
	frames []unwind.Frame
	isExec bool
	// origin gave the task its process or its program. It is nil for the first.
	origin *step
}

// lineage remembers how each task of a run came to be.
type lineage struct {
	Program
	origins map[tracer.Task]*step
	// entered has the last fork or execve that each task has entered, and forks the last fork of each process.
	entered, forks map[tracer.Task]*step
}

func newLineage(p Program) lineage {
	return lineage{p, map[tracer.Task]*step{}, map[tracer.Task]*step{}, map[tracer.Task]*step{}}
}

// stepOf describes the call in which a task is stopped.
func (l *lineage) stepOf(task tracer.Task) *step {
	s := &step{args: l.Args(task), origin: l.origins[task]}
	if shell, isShell := shells.Parse(s.args); !isShell {
		s.frames = l.Stack(task)
	} else if shell.Script != "" {
		s.script = task.Proc().Absolute(shell.Script)
	}
	return s
}

// enter notes a call that makes a task or executes a program. It returns nil for any other.
func (l *lineage) enter(task tracer.Task, call uint64) (s *step) {
	switch call {
	case unix.SYS_EXECVE, unix.SYS_EXECVEAT:
		s = l.stepOf(task)
		s.isExec, l.entered[task] = true, s
	case unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_CLONE, unix.SYS_CLONE3:
		process, _ := task.Process()
		s = l.stepOf(task)
		l.entered[task], l.forks[process] = s, s
	}
	return s
}

// note takes the events other than system calls. A child may run far before its parent's fork is reported, or its parent be gone by its first stop.
func (l *lineage) note(e tracer.Event) {
	task, origin := e.Task, l.entered[e.Task]
	switch e.Kind() {
	case unix.PTRACE_EVENT_EXEC:
		l.origins[task] = origin
		return
	case unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK, unix.PTRACE_EVENT_CLONE:
		task = tracer.Task(e.Task.Message())
	default:
		process, parent := task.Process()
		if origin = l.forks[parent]; process != task {
			origin = l.forks[process]
		}
	}
	if _, known := l.origins[task]; !known {
		l.origins[task] = origin
	}
}

// starter returns the execve of the program that made a step, or nil.
func (s *step) starter() *step {
	for s = s.origin; s != nil && !s.isExec; {
		s = s.origin
	}
	return s
}

// stack is the fork's for an execve that has a shorter one, since posix_spawn's child starts on a stack of its own.
func (s *step) stack() []unwind.Frame {
	if fork := s.origin; s.isExec && fork != nil && !fork.isExec && len(fork.frames) > len(s.frames) {
		return fork.frames
	}
	return s.frames
}

// blame goes back from the step that has touched a marker, past the programs that only did as they were told: a shell that
// was given its commands, and any with the marker among its arguments. It reports whether a shell was on the way.
// piped is what was last written to a pipe with the marker's name, and read gives a script's text.
func (h *Hit) blame(s *step, piped string, read func(path string) string) (byShell bool) {
	for {
		shell, isShell := shells.Parse(s.args)
		given := shell.Command
		if s.script != "" {
			if given = lineWithMarker(read(s.script)); given == "" { // else the program has written the script
				h.Script = s.script
				return true
			}
		} else if isShell && given == "" {
			given = piped
		}
		if byShell = byShell || isShell; h.Command == "" || Named(given) {
			h.Command = given
		}
		starter := s.starter()
		if starter == nil || !isShell && !slices.ContainsFunc(s.args, Named) {
			if h.Frames = s.stack(); isShell {
				h.Script = s.args[0]
			}
			return byShell
		}
		s = starter
	}
}

func lineWithMarker(text string) string {
	for line := range strings.Lines(text) {
		if Named(line) {
			return strings.TrimSuffix(line, "\n")
		}
	}
	return ""
}

package panics

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// rust is what is known of a run's Rust panics.
type rust struct {
	// threads has each one's last panic, and latest is the last of all.
	threads map[tracer.Task]*rustPanic
	latest  *rustPanic
	// suspects are panics that the program caught. Their messages decide whether they are bugs.
	suspects []rustPanic
}

type rustPanic struct {
	*Panic
	state  rustState
	inMain bool
}

type rustState int

const (
	inHook   rustState = iota // it has yet to unwind, and never will if panics abort
	uncaught                  // no catch_unwind of the program's awaits it
	caught
)

// rustRaises is at panic_with_hook. Which of its arguments is the Location depends on the release.
func (s *stop) rustRaises() {
	space, frames := s.stack()
	p := s.newPanic(frames)
	var location uint64
	for _, location = range []uint64{s.registers.Rdx, s.registers.Rcx, s.registers.R8, s.registers.Rsi} {
		if p.Source = sourceAt(s.task, location); p.Source != "" {
			break
		}
	}
	if last := s.threads[s.task]; last != nil && strings.Contains(p.Source, "library/core/src/panicking.rs:") {
		last.state = inHook // the last one has met a function that cannot unwind, and this is how it aborts
		return
	}
	p.blameRust(space, location)
	s.latest = &rustPanic{Panic: p}
	s.threads[s.task] = s.latest
}

// rustUnwinds is at rust_panic. The unwind tables tell who will catch the panic. The outermost catch
// is the standard library's, around main or a thread's function.
func (s *stop) rustUnwinds() {
	space, frames := s.stack()
	p := s.threads[s.task]
	if p == nil || p.state != inHook { // resume_unwind, which goes on with the last panic, perhaps another thread's
		p = &rustPanic{Panic: s.newPanic(frames)}
		if s.latest != nil {
			p.Panic = s.latest.Panic
		} else {
			p.blameRust(space, 0)
		}
		s.threads[s.task] = p
	}
	process, _ := s.task.Process()
	p.state, p.inMain = uncaught, process == s.task
	first := slices.IndexFunc(frames, unwind.Frame.Catches)
	// A thread's own catch is followed by a few calls of the standard library's, more of them without -O.
	const startUpFrames = 10
	switch outer := frames[first+1:]; {
	case first < 0:
	case inTaskRunner(space, frames, first):
		p.state = caught
		s.settle(p.Panic, ReachesCatchAll)
	case slices.ContainsFunc(outer, unwind.Frame.Catches), len(outer) > startUpFrames:
		p.state = caught
		if !slices.ContainsFunc(s.suspects, func(known rustPanic) bool { return known.Source == p.Source && known.inMain == p.inMain }) {
			s.suspects = append(s.suspects, *p)
		}
	case !p.inMain:
		s.settle(p.Panic, EndsThread)
	}
}

// rustEnding also checks the exit status, since a main that is not Rust's may catch a panic that looked uncaught.
func (w *Watcher) rustEnding(task tracer.Task, status syscall.WaitStatus) {
	p := w.threads[task]
	delete(w.threads, task)
	switch {
	case p == nil || p.state == caught || status.Signal() == unix.SIGKILL:
	case p.state == inHook, status.ExitStatus() == panicking.RustStatus, status.Signal() == unix.SIGABRT, status.Signal() == unix.SIGILL:
		w.settle(p.Panic, EndsProcess)
	}
}

// inTaskRunner reports whether the catch in a frame is the one that Tokio puts around every task.
// That lies just outside the call which polls the task, known by a line that it can panic at.
func inTaskRunner(space *unwind.Space, frames []unwind.Frame, catch int) bool {
	const mostBetween = 8 // without -O
	polls := func(f unwind.Frame) bool {
		return hasSource(space, f, func(source string) bool { return strings.Contains(source, "/src/runtime/task/core.rs:") })
	}
	if slices.ContainsFunc(frames[max(0, catch-mostBetween):catch], polls) {
		return true
	}
	// With the poll inlined, the catch may also be the task's own. Tokio's is then the next.
	return polls(frames[catch]) && !slices.ContainsFunc(frames[catch+1:min(catch+3, len(frames))], unwind.Frame.Catches)
}

// accident matches the messages of the compiler's and the standard library's checks. No program raises those on purpose.
var accident = regexp.MustCompile("^(index out of bounds|range (start|end) index|slice index starts|byte index|attempt to |" +
	"called `(Option|Result)::unwrap|assertion (`|failed)|internal error: entered unreachable|not (yet )?implemented|capacity overflow)")

// judgeSuspects looks for a panic that a worker thread or a server reported as a failed check, and lived through.
func (w *Watcher) judgeSuspects() {
	for _, p := range w.suspects {
		if w.found == nil && (w.Serves || !p.inMain) && accident.MatchString(w.log.message(p.Panic)) {
			w.settle(p.Panic, ReachesCatchAll)
		}
	}
}

var inRustLibrary = regexp.MustCompile(`(^|/)library/\w+/src/|^/rust(c|/deps)/`)

// blameRust names a panic by its line. A line of the standard library's is shared by all
// who call there, so the frames that led to it count too.
func (p *Panic) blameRust(space *unwind.Space, location uint64) {
	returns := p.Stack[max(0, slices.IndexFunc(p.Stack, func(f unwind.Frame) bool { return !f.NeverReturns() }))]
	p.Named = p.Source != "" && !inRustLibrary.MatchString(p.Source)
	i := slices.IndexFunc(p.Stack, func(f unwind.Frame) bool {
		if p.Named {
			return slices.Contains(slices.Collect(space.Constants(f)), location)
		}
		return f.Function != "" && f.Function[0] != '<' && !f.InRuntime() ||
			hasSource(space, f, func(source string) bool { return !inRustLibrary.MatchString(source) })
	})
	if p.Site, p.Name = returns, "panic "+p.Source; i >= 0 {
		p.Site = p.Stack[i]
	}
	if !p.Named {
		p.Name += fmt.Sprintf(" %#x", returns.PC)
	}
}

// hasSource reports whether a frame's function can panic at a line that is wanted.
func hasSource(space *unwind.Space, f unwind.Frame, wanted func(source string) bool) bool {
	for addr := range space.Constants(f) {
		if source := sourceAt(space.Task, addr); source != "" && wanted(source) {
			return true
		}
	}
	return false
}

// sourceAt reads a core::panic::Location. It returns "" if there is something else at addr.
func sourceAt(task tracer.Task, addr uint64) string {
	l, _ := tracer.Value[struct {
		File, Length uint64
		Line, Column uint32
	}](task, addr)
	if l.Line == 0 {
		return ""
	}
	file := textAt(task, l.File, l.Length)
	if !strings.HasSuffix(file, ".rs") {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", file, l.Line, l.Column)
}

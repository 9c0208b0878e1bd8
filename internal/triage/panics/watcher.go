package panics

import (
	"cmp"
	"path/filepath"
	"slices"
	"syscall"

	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// Watcher watches one run. A nil Watcher sees nothing.
type Watcher struct {
	// Serves says that the program is a server or a client.
	Serves bool
	// Ignores reports whether a recovered panic is an ignored bug. A later bug is then reported in its place.
	Ignores func(*Panic) bool

	files   *Runtimes
	modules unwind.Modules
	// waiting has the names of the libraries with a runtime that are yet to be loaded.
	waiting []string
	loaded  []*loaded
	passing tracer.Passages

	golang
	rust
	log            log
	found, skipped *Panic
	// over is set once nothing more is to be learned from the run.
	over bool
}

// NewWatcher watches each program that the run executes, and those of the libraries that have a runtime of their own.
func (all *Runtimes) NewWatcher(modules unwind.Modules) *Watcher {
	w := &Watcher{files: all, modules: modules, passing: tracer.Passages{}}
	w.goroutines, w.threads = map[goroutine][]*goPanic{}, map[tracer.Task]*rustPanic{}
	for _, library := range all.Libraries {
		if resolved, err := filepath.EvalSymlinks(library.Path); err == nil && all.open(resolved).runtime != nil {
			w.waiting = append(w.waiting, filepath.Base(resolved))
		}
	}
	return w
}

// Write takes the program's stderr, in which it finds messages.
func (w *Watcher) Write(p []byte) (int, error) {
	if w != nil {
		w.log.add(p)
	}
	return len(p), nil
}

// Started is for a task that has just executed a program.
func (w *Watcher) Started(task tracer.Task) {
	if w == nil {
		return
	}
	path := task.Proc().Link("exe")
	if f := w.files.open(path); f.runtime != nil {
		w.plant(task, path)
	} else if f.std != "" {
		w.waiting = append(w.waiting, f.std)
	}
}

// Waits reports whether Mapped must be called after each mmap.
func (w *Watcher) Waits() bool { return w != nil && len(w.waiting) > 0 }

// Mapped is for a task that may have loaded a library.
func (w *Watcher) Mapped(task tracer.Task) {
	if !w.Waits() {
		return
	}
	for _, m := range task.Mappings() {
		if i := slices.Index(w.waiting, filepath.Base(m.Path)); i >= 0 && m.Exec && w.plant(task, m.Path) {
			w.waiting = slices.Delete(w.waiting, i, i+1)
		}
	}
}

// Claims is offered each signal, and reports whether it was the watcher's own.
func (w *Watcher) Claims(task tracer.Task, signal syscall.Signal) bool {
	if w == nil {
		return false
	}
	if finished := w.passing.Finish(task, signal); finished || signal != syscall.SIGTRAP {
		return finished
	}
	r, program := task.Registers(), task.Proc().Link("exe")
	i := slices.IndexFunc(w.loaded, func(l *loaded) bool { return l.program == program && l.points.Hit(task, &r) })
	if i < 0 {
		return false
	}
	l := w.loaded[i]
	switch s := (&stop{w, l, l.runtime.Roles[r.Rip-l.bias], task, r}); {
	case w.found != nil || w.over:
	case l.runtime.Go != nil:
		s.inGo()
	case s.role == panicking.Raises:
		s.rustRaises()
	default:
		s.rustUnwinds()
	}
	w.passing.Begin(l.points, task)
	return true
}

// stop is a task at a breakpoint.
type stop struct {
	*Watcher
	*loaded
	role      panicking.Role
	task      tracer.Task
	registers tracer.Registers
}

func (s *stop) stack() (*unwind.Space, []unwind.Frame) {
	space := s.modules.Space(s.task)
	return space, space.Stack(&s.registers).Frames
}

// newPanic is for a stop in the function that raises one.
func (s *stop) newPanic(frames []unwind.Frame) *Panic {
	p := &Panic{Stack: frames}
	if frames[0].Module == filepath.Base(s.program) {
		p.RaisedAt = s.registers.Rip
	}
	return p
}

func (w *Watcher) settle(p *Panic, ending Ending) {
	if p.Ending = ending; (ending == ReachesCatchAll || ending == EndsThread && w.Serves) && w.Ignores(p) {
		w.skipped = cmp.Or(w.skipped, p)
	} else {
		w.found = p
	}
}

// Ending is for a task that is about to end.
func (w *Watcher) Ending(task tracer.Task, status syscall.WaitStatus) {
	if w != nil && w.found == nil && !w.over {
		w.rustEnding(task, status)
	}
}

// Settled reports whether a panic has turned out to be a bug, which the program may live through.
func (w *Watcher) Settled() bool { return w != nil && w.found != nil && w.found.Ending != EndsProcess }

// Crashed is told of a crash. Later panics are its consequences.
func (w *Watcher) Crashed() {
	if w != nil {
		w.over, w.suspects = true, nil
	}
}

// Result returns the run's bug, or nil, once all of stderr has been written.
func (w *Watcher) Result() *Panic {
	if w == nil {
		return nil
	}
	w.judgeSuspects()
	p := w.found
	if p == nil && !w.over {
		p = w.skipped
	}
	if p != nil {
		p.Message = cmp.Or(w.log.message(p), p.Message)
	}
	return p
}

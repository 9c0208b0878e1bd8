package triage

import (
	"cmp"
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// A witness decides which of a run's faults is its crash: the first that the program does not make by design.
type witness struct {
	// expects reports whether a fault that the run survives is by design.
	expects func(exec.ExpectedFault) bool

	crash *scene
	// unlike is set if the program has died of a difference between QEMU and a real machine.
	unlike string
	// survived counts the expected faults. The keys have a Count of 0.
	survived map[exec.ExpectedFault]int
	// handled has, for each instruction, the scene of its first fault with a handler, since a jump destroys the stack.
	handled map[uint64]*scene
}

func newWitness(expects func(exec.ExpectedFault) bool) *witness {
	return &witness{expects: expects, survived: map[exec.ExpectedFault]int{}, handled: map[uint64]*scene{}}
}

// handling is called as a thread enters a fault's handler.
func (w *witness) handling(task tracer.Task, f *fault) {
	if w.crash == nil && w.handled[f.pc()] == nil {
		space := f.machine.space(task)
		s := observe(task, space, f)
		s.survived = &exec.ExpectedFault{Signal: f.signal(), Handled: true, Place: nameOf(space.Site(f.handler))}
		w.handled[f.pc()] = s
	}
}

// jumped is called once it has left that handler by a jump.
func (w *witness) jumped(f *fault) {
	if w.crash == nil {
		w.judge(w.handled[f.pc()])
	}
}

// gaveUp is called if that handler has replaced the program.
func (w *witness) gaveUp(f *fault) {
	if w.crash == nil && w.handled[f.pc()].unlike == "" {
		w.crash = w.handled[f.pc()]
		w.crash.survived = nil
	}
}

// died is called as a thread ends, while its memory is still there. The fault of an exit code has signal 0.
func (w *witness) died(task tracer.Task, f *fault, hasParent bool) {
	if w.crash != nil {
		return
	}
	s := observe(task, f.machine.space(task), f)
	if hasParent {
		s.survived = &exec.ExpectedFault{Signal: f.signal(), Place: nameOf(culprit(s.stack.Frames, f.raised()).Site)}
	}
	w.unlike = cmp.Or(s.unlike, w.unlike)
	w.judge(s)
}

func (w *witness) judge(s *scene) {
	if s.survived != nil && w.expects(*s.survived) {
		w.survived[*s.survived]++
	} else if s.unlike == "" {
		w.crash = s
	}
}

// nameOf is the same in each run. Code that was made at run time has no name.
func nameOf(site *unwind.Site) string {
	if site.Module == "" {
		return ""
	}
	return fmt.Sprintf("%s+%#x", site.Module, site.Addr)
}

package tracer

import (
	"debug/elf"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/order"
)

// switches are the breakpoints of an order. Once they are located, their addresses are in memory, and their passes count down.
type switches struct {
	list     []order.Switch
	planted  Breakpoints
	passages Passages
}

// locate drops those whose files are not loaded.
func (s *switches) locate(task Task) {
	mappings, program := task.Mappings(), task.Proc().Link("exe")
	for i := range s.list {
		one := &s.list[i]
		first := slices.IndexFunc(mappings, func(m Mapping) bool {
			return m.Offset == 0 && (one.Module == "" && m.Path == program || filepath.Base(m.Path) == one.Module)
		})
		if first >= 0 {
			if header, _ := Value[elf.Header64](task, mappings[first].Start); elf.Type(header.Type) == elf.ET_DYN {
				one.Addr += mappings[first].Start
			}
		}
		if first < 0 || !mappings.At(one.Addr).Exec {
			one.Pass = 0
		}
	}
	s.list = slices.DeleteFunc(s.list, func(one order.Switch) bool { return one.Pass == 0 })
}

// arm leaves breakpoints only where a thread is to stop, before it runs.
func (s *switches) arm(task Task, thread int) {
	if _, passing := s.passages[task]; passing {
		return
	}
	for _, one := range s.list {
		if slices.ContainsFunc(s.list, func(other order.Switch) bool {
			return other.Addr == one.Addr && other.Thread == thread && other.Pass > 0
		}) {
			s.planted.Set(task, one.Addr)
		} else {
			s.planted.Lift(task, one.Addr)
		}
	}
}

// trap reports whether a thread's event is a switch's doing, and which thread it gives way to, if any.
// One that gives way has not passed yet, and comes there again.
func (s *switches) trap(e Event, thread int) (own bool, next int) {
	if e.Signal() != 0 && s.passages.Finish(e.Task, e.Signal()) {
		return true, 0
	}
	r := e.Task.Registers()
	if e.Signal() != unix.SIGTRAP || !s.planted.Hit(e.Task, &r) {
		return false, 0
	}
	isHere := func(one order.Switch) bool { return one.Addr == r.Rip && one.Thread == thread && one.Pass > 0 }
	if i := slices.IndexFunc(s.list, func(one order.Switch) bool { return isHere(one) && one.Pass == 1 }); i >= 0 {
		s.list[i].Pass = 0
		return true, s.list[i].Next
	}
	for i := range s.list {
		if isHere(s.list[i]) {
			s.list[i].Pass--
		}
	}
	s.passages.Begin(s.planted, e.Task)
	return true, 0
}

// passesBy reports whether another process has met a breakpoint that it has inherited, and lifts that.
func (s *switches) passesBy(e Event) bool {
	if e.Signal() != unix.SIGTRAP {
		return false
	}
	r := e.Task.Registers()
	hit := s.planted.Hit(e.Task, &r)
	if hit {
		s.planted.Lift(e.Task, r.Rip)
	}
	return hit
}

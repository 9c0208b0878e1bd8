package panics

import (
	"slices"

	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/run/tracer"
)

// loaded is a runtime in the memory of the processes that have executed one program.
type loaded struct {
	runtime *panicking.Runtime
	bias    uint64 // what loading has added to the file's addresses
	program string
	points  tracer.Breakpoints
}

// plant reports whether the file's code is in place. Functions that are also called
// outside panics get their breakpoints from arm.
func (w *Watcher) plant(task tracer.Task, path string) bool {
	runtime, mappings := w.files.open(path).runtime, task.Mappings()
	origin, found := mappings.Origin(path)
	if runtime == nil || !found {
		return found
	}
	l := &loaded{runtime, origin - runtime.Base, task.Proc().Link("exe"), tracer.Breakpoints{}}
	for entry := range runtime.Roles {
		if m := mappings.At(l.bias + entry); !m.Exec || m.Path != path {
			return false
		}
	}
	if i := slices.IndexFunc(w.loaded, func(k *loaded) bool { return k.runtime == l.runtime && k.bias == l.bias && k.program == l.program }); i >= 0 {
		l = w.loaded[i]
	} else {
		w.loaded = append(w.loaded, l)
	}
	for entry := range runtime.Roles {
		if runtime.Starts(entry) {
			l.points.Set(task, l.bias+entry)
		}
	}
	return true
}

// arm sets or lifts the breakpoints that have one of the roles, in the stopped task's runtime.
func (s *stop) arm(on bool, roles ...panicking.Role) {
	for entry, role := range s.runtime.Roles {
		switch {
		case !slices.Contains(roles, role):
		case on:
			s.points.Set(s.task, s.bias+entry)
		default:
			s.points.Lift(s.task, s.bias+entry)
		}
	}
}

package triage

import "spotfuzz/internal/run/tracer"

// An observer takes part in a run.
type observer struct {
	// born is called at each task's first stop.
	born func(tracer.Task)
	// trap is offered each SIGTRAP, and reports whether it was the observer's own.
	trap func(tracer.Task) bool
	// syscall is called on entering and leaving each system call.
	syscall func(tracer.Task)
	// signal is called as a task is about to get a signal that is no fault.
	signal func(tracer.Task)
	// ending is called as each task is about to end.
	ending func(tracer.Task)
}

func (o observer) isIdle() bool {
	return o.born == nil && o.trap == nil && o.syscall == nil && o.signal == nil && o.ending == nil
}

// and makes one observer of two.
func (o observer) and(next observer) observer {
	trap := o.trap
	if trap == nil {
		trap = next.trap
	} else if next.trap != nil {
		trap = func(task tracer.Task) bool { return o.trap(task) || next.trap(task) }
	}
	return observer{born: both(o.born, next.born), trap: trap, syscall: both(o.syscall, next.syscall), signal: both(o.signal, next.signal), ending: both(o.ending, next.ending)}
}

func both(first, second func(tracer.Task)) func(tracer.Task) {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(task tracer.Task) {
		first(task)
		second(task)
	}
}

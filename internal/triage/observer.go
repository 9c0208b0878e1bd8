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
	// paused is offered each SIGSTOP, and reports whether it was the observer's own.
	paused func(tracer.Task) bool
	// ending is called as each task is about to end.
	ending func(tracer.Task)
}

func (o observer) isIdle() bool {
	return o.born == nil && o.trap == nil && o.syscall == nil && o.signal == nil && o.paused == nil && o.ending == nil
}

// and makes one observer of two.
func (o observer) and(next observer) observer {
	return observer{
		born: both(o.born, next.born), trap: either(o.trap, next.trap), syscall: both(o.syscall, next.syscall),
		signal: both(o.signal, next.signal), paused: either(o.paused, next.paused), ending: both(o.ending, next.ending),
	}
}

func either(first, second func(tracer.Task) bool) func(tracer.Task) bool {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(task tracer.Task) bool { return first(task) || second(task) }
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

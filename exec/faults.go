package exec

import "syscall"

// ExpectedFault is a fault that a program makes by design, and lives through.
type ExpectedFault struct {
	Signal syscall.Signal
	// Handled says that a handler leaves it by a jump. Otherwise a child dies of it.
	Handled bool
	// Place is that of the handler, or of the child's fault.
	Place string
	// Count is how many children die of it in one run, at most.
	Count int
}

// ExpectedFaults has all those of one program.
type ExpectedFaults []ExpectedFault

// Children is how many children may die of a signal in a run that does not crash.
func (all ExpectedFaults) Children(signal syscall.Signal) (count int) {
	for _, f := range all {
		if f.Signal == signal {
			count += f.Count
		}
	}
	return count
}

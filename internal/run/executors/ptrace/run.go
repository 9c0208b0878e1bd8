package ptrace

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/input"
)

// mode says which breakpoints a run has.
type mode int

const (
	unseen   mode = iota // the parent's: those of blocks that are not yet known
	bare                 // none
	every                // all, each until its first hit
	counting             // all, each until maxCount hits
)

// maxCount bounds the cost of counting, since each hit is a stop of some 15 µs.
// It is where AFL's last bucket starts.
const maxCount = 128

// run is the state of one child and its family.
type run struct {
	*points
	limit uint32
	// counts is by index into points.all.
	counts map[int]uint32
	// lifted has, for each task, the breakpoint that it is passing. That is put
	// back at its next one, which saves the stop of a single step.
	lifted map[tracer.Task]uint64
	// passing has those at a block that may run again before any other.
	passing tracer.Passages
	// replaced has the tasks that now run another program.
	replaced map[tracer.Task]bool
	// lastSignal is where the last signal came, which tells crashes apart.
	lastSignal uint64
	faults
}

// execute runs one input. It is called on the tracing thread.
func (e *executor) execute(in input.Input, m mode) (*run, exec.Result, error) {
	if err := e.launcher.SetInput(in); err != nil {
		return nil, exec.Result{}, err
	}
	defer e.launcher.Shed()
	began := time.Now()
	child, err := e.parent.fork()
	if errors.Is(err, errParentGone) { // a run has killed its whole group
		if err = e.startParent(); err == nil {
			child, err = e.parent.fork()
		}
	}
	if err != nil {
		return nil, exec.Result{}, err
	}
	family := tracer.NewFamily(child)
	defer family.End()
	if c := e.parent.command; c != nil {
		c.give(child, e.launcher.Arguments(in), e.launcher.Environment(c.bare, in))
	}
	if m != unseen {
		if err := e.points.write(child, m != bare); err != nil {
			return nil, exec.Result{}, err
		}
		began = time.Now()
	}
	r := &run{
		points: e.points, limit: 1, counts: map[int]uint32{}, lifted: map[tracer.Task]uint64{},
		passing: tracer.Passages{}, replaced: map[tracer.Task]bool{}, faults: newFaults(e.config.Expected),
	}
	if m == counting {
		r.limit = maxCount
	}
	family.Limit(e.timeout, tracer.Brisk, child.Kill)
	child.Continue(0)
	var result exec.Result
	stops := 0
	for event := range family.Events {
		if event.Gone() && (event.Task == child || r.isCrash(event.Status.Signal())) {
			if result = launch.Judge(e.config.Program, event.Status, family.Expired()); result.Status != exec.Exited {
				break
			}
			family.SetLeft(e.timeout) // for what it has left behind
		}
		// Our stops are not the program's time, and there is a limit to them.
		if r.handle(event) {
			if stops++; stops%32 == 0 && !family.Ended {
				family.SetLeft(e.timeout)
			}
		}
	}
	if family.Overdue() {
		result = exec.Result{Status: exec.TimedOut}
	}
	result = r.judge(result)
	result.Duration = time.Since(began)
	return r, result, nil
}

// handle resumes a task, and reports whether it had stopped at a breakpoint.
func (r *run) handle(e tracer.Event) bool {
	task, signal := e.Task, e.Signal()
	switch {
	case e.Gone():
		return false
	case e.Kind() == unix.PTRACE_EVENT_EXEC:
		r.replaced[task] = true
	case e.InSyscall():
		r.inSyscall(task)
	case signal == 0:
	case r.passing.Finish(task, signal):
		signal = 0
	default:
		registers := task.Registers()
		if signal == unix.SIGTRAP && !r.replaced[task] && r.set.Hit(task, &registers) {
			r.pass(task, r.byAddr[registers.Rip])
			r.resume(task, 0)
			return true
		}
		r.lastSignal = registers.Rip
		r.signalled(task, signal)
	}
	r.resume(task, signal)
	return false
}

func (r *run) pass(task tracer.Task, i int) {
	if addr, ok := r.lifted[task]; ok {
		r.set.Set(task, addr)
		delete(r.lifted, task)
	}
	r.counts[i]++
	switch pt := r.all[i]; {
	case r.counts[i] >= r.limit:
		r.set.Lift(task, pt.addr)
	case pt.repeats:
		r.passing.Begin(r.set, task)
	default:
		r.set.Lift(task, pt.addr)
		r.lifted[task] = pt.addr
	}
}

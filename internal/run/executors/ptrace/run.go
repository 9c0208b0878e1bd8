package ptrace

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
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
	lifted   map[tracer.Task]uint64
	stepping map[tracer.Task]bool
	// replaced has the tasks that now run another program.
	replaced map[tracer.Task]bool
	// lastSignal is where the last signal came, which tells crashes apart.
	lastSignal uint64
	faults
}

// execute runs one input. It is called on the tracing thread.
func (e *executor) execute(input []byte, m mode) (*run, exec.Result, error) {
	if err := e.launcher.SetInput(input); err != nil {
		return nil, exec.Result{}, err
	}
	defer e.launcher.Shed(input)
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
	family := tracer.Family{child: true}
	defer family.End()
	if a := e.parent.argument; a != nil {
		child.Poke(a.room, launch.Filling(e.config.Program, input)...)
	}
	if m != unseen {
		if err := e.points.write(child, m != bare); err != nil {
			return nil, exec.Result{}, err
		}
		began = time.Now()
	}
	r := &run{
		points: e.points, limit: 1, counts: map[int]uint32{}, lifted: map[tracer.Task]uint64{},
		stepping: map[tracer.Task]bool{}, replaced: map[tracer.Task]bool{}, faults: newFaults(e.config.Expected),
	}
	if m == counting {
		r.limit = maxCount
	}
	timer := time.AfterFunc(e.timeout, child.Kill)
	defer timer.Stop()
	child.Continue(0)
	var linger *tracer.Linger // set once the first process has ended
	var result exec.Result
	for stops := 1; ; {
		event, more, err := next(family, linger)
		if err != nil {
			return nil, exec.Result{}, err
		}
		if !more {
			if linger.Overdue {
				result = exec.Result{Status: exec.TimedOut}
			}
			break
		}
		family.Note(event)
		if event.Gone() && (event.Task == child || r.isCrash(event.Status.Signal())) {
			result = launch.Judge(e.config.Program, event.Status, !timer.Stop())
			if result.Status != exec.Exited || len(family) == 0 {
				break
			}
			linger = tracer.NewLinger(time.Now().Add(e.timeout), tracer.Brisk)
		}
		// Our stops are not the program's time, and there is a limit to them.
		if r.handle(event) {
			if stops++; stops%32 == 0 && linger == nil {
				timer.Reset(e.timeout)
			}
		}
	}
	result = r.judge(result)
	result.Duration = time.Since(began)
	return r, result, nil
}

// next returns the run's next event, if it has more.
func next(family tracer.Family, linger *tracer.Linger) (event tracer.Event, more bool, err error) {
	if linger != nil {
		event, more = linger.Next(family)
		return event, more, nil
	}
	event, err = tracer.Wait(tracer.Any)
	return event, true, err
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
	case signal == unix.SIGTRAP && r.stepping[task]:
		r.putBack(task)
		signal = 0
	case signal != 0:
		registers := task.Registers()
		if i, ours := r.byAddr[registers.Rip-1]; ours && signal == unix.SIGTRAP && !r.replaced[task] {
			registers.Rip--
			task.SetRegisters(&registers)
			r.pass(task, i)
			return true
		}
		r.lastSignal = registers.Rip
		r.signalled(task, signal)
	}
	r.stepping[task] = false
	r.resume(task, signal)
	return false
}

func (r *run) pass(task tracer.Task, i int) {
	pt := r.all[i]
	r.putBack(task)
	task.Poke(pt.addr, pt.original)
	if r.counts[i]++; r.counts[i] < r.limit {
		r.lifted[task] = pt.addr
		if pt.repeats {
			r.stepping[task] = true
			task.Step(0)
			return
		}
	}
	r.resume(task, 0)
}

func (r *run) putBack(task tracer.Task) {
	if addr, ok := r.lifted[task]; ok {
		task.Poke(addr, int3)
		delete(r.lifted, task)
	}
}

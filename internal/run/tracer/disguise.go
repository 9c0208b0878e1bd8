package tracer

import (
	"strings"

	"golang.org/x/sys/unix"
)

// Disguise makes a program behave as it does with no tracer. It gives up a task
// that the program wants to trace itself, and takes the tracer out of /proc.
type Disguise struct {
	// Needed is set once the program has called ptrace, or has read its TracerPid.
	Needed bool
	// RootTraced is set once the first process has asked its parent to trace it.
	RootTraced bool

	family *Family
	lent   map[Task]Task // each to its borrower
	// pending has the results of calls that are being skipped.
	pending map[Task]unix.Errno
	readers map[reader]*statusFilter
}

type reader struct {
	task Task
	fd   uint64
}

// NewDisguise is for one run.
func NewDisguise(family *Family) *Disguise {
	return &Disguise{family: family, lent: map[Task]Task{}, pending: map[Task]unix.Errno{}, readers: map[reader]*statusFilter{}}
}

// Syscall acts on a stop at a system call. It reports whether the task is still ours to resume.
func (d *Disguise) Syscall(task Task, r *Registers) bool {
	if result, skipped := d.pending[task]; skipped {
		delete(d.pending, task)
		r.Rax = -uint64(result)
		task.SetRegisters(r)
		return true
	}
	switch {
	case r.Orig_rax == unix.SYS_PTRACE:
		d.Needed = true
		return d.ptrace(task, r)
	case (r.Orig_rax == unix.SYS_READ || r.Orig_rax == unix.SYS_PREAD64) && int64(r.Rax) > 0 && len(d.lent) == 0:
		d.read(task, r)
	}
	return true
}

func (d *Disguise) ptrace(task Task, r *Registers) bool {
	switch request := r.Rdi; {
	case request == unix.PTRACE_TRACEME && Entering(r):
		process, parent := task.Process()
		if process != d.family.Root {
			d.lend(task, parent)
			return false
		}
		// Its parent is the fuzzer, which traces it already.
		if d.pending[task] = 0; d.RootTraced {
			d.pending[task] = unix.EPERM
		}
		d.RootTraced, r.Orig_rax = true, ^uint64(0)
		task.SetRegisters(r)
	case (request == unix.PTRACE_ATTACH || request == unix.PTRACE_SEIZE) && Entering(r):
		for other := range d.family.tasks {
			if other != task && statusNumber(other.Proc().Text("status"), "NSpid") == int(int32(r.Rsi)) { // the id by which the program knows it
				d.lend(other, task)
			}
		}
	case request == unix.PTRACE_DETACH || int64(r.Rax) < 0 && !Entering(r):
		d.Reclaim(task)
	}
	return true
}

func (d *Disguise) lend(task, borrower Task) {
	task.release()
	delete(d.family.tasks, task)
	d.lent[task] = borrower
}

// Reclaim takes back the tasks that a borrower no longer traces, as when it has ended.
func (d *Disguise) Reclaim(borrower Task) {
	for task, to := range d.lent {
		if to == borrower && task.seize() {
			delete(d.lent, task)
			d.family.tasks[task] = false
		}
	}
}

// read makes a status file that has just been read name no tracer.
func (d *Disguise) read(task Task, r *Registers) {
	path := task.Proc().Descriptor(r.Rdi)
	if !strings.HasPrefix(path, "/proc/") || !strings.HasSuffix(path, "/status") {
		return
	}
	key := reader{task, r.Rdi}
	if d.readers[key] == nil {
		d.readers[key] = new(statusFilter)
	}
	data := task.Read(r.Rsi, int(r.Rax))
	kept, changed := d.readers[key].apply(data)
	if !changed {
		return
	}
	d.Needed = true
	task.Poke(r.Rsi, append(kept, make([]byte, len(data)-len(kept))...)...)
	if r.Rax = uint64(len(kept)); len(kept) == 0 { // that would be the file's end, so it reads on
		r.Rax, r.Rip = r.Orig_rax, r.Rip-uint64(len(SyscallCode))
	}
	task.SetRegisters(r)
}

// statusFilter replaces the number after TracerPid with 0, in pieces of any size.
type statusFilter struct {
	matched, digits int
}

func (f *statusFilter) apply(data []byte) (kept []byte, changed bool) {
	const label = "\nTracerPid:\t"
	for _, b := range data {
		switch {
		case f.matched == len(label) && b >= '0' && b <= '9':
			changed = changed || b != '0' || f.digits > 0
			if f.digits++; f.digits == 1 {
				kept = append(kept, '0')
			}
			continue
		case b == '\n':
			*f = statusFilter{matched: 1}
		case f.matched < len(label) && b == label[f.matched]:
			f.matched++
		default:
			*f = statusFilter{}
		}
		kept = append(kept, b)
	}
	return kept, changed
}

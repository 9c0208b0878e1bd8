// Package failing makes the calls of a traced program fail, as an input's faults say. Package
// failure defines them. Package steer does the same for an export and for gdb.
package failing

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/triage/unwind"
)

// Run is the faults of one run. The tracing thread calls its methods.
type Run struct {
	// Callers has the frame of the site for those that have taken effect at one.
	Callers map[failure.Fault]unwind.Frame
	// Refused is set if a call that one names could not have failed so.
	Refused bool

	faults  []failure.Fault
	seen    []uint32
	linked  failure.Linked
	modules unwind.Modules

	root tracer.Task
	// entry is where calls begin to count, until it has been reached. Program is its file's path.
	entry   uint64
	program string
	stdout  unix.Stat_t
	// others run another program.
	others     map[tracer.Task]bool
	planted    tracer.Breakpoints
	passages   tracer.Passages
	allocators map[uint64]allocator
	// callers has the return addresses that are sites.
	callers map[uint64]caller
	calls   map[tracer.Task]*systemCall
}

// New prepares one run of a program, whose own file may have an allocator.
func New(faults []failure.Fault, linked failure.Linked, modules unwind.Modules) *Run {
	return &Run{
		faults: faults, seen: make([]uint32, len(faults)), linked: linked, modules: modules,
		Callers: map[failure.Fault]unwind.Frame{}, others: map[tracer.Task]bool{}, planted: tracer.Breakpoints{}, passages: tracer.Passages{},
		allocators: map[uint64]allocator{}, callers: map[uint64]caller{}, calls: map[tracer.Task]*systemCall{},
	}
}

// Born is for each task's first stop. The first task has just executed the program.
func (r *Run) Born(task tracer.Task) {
	if r.root != 0 {
		process, parent := task.Process()
		r.others[task] = r.others[process] || process == task && r.others[parent]
		return
	}
	const atEntry = 9
	for pair := range slices.Chunk([]byte(task.Proc().Text("auxv")), 16) {
		if len(pair) == 16 && binary.LittleEndian.Uint64(pair) == atEntry {
			r.entry = binary.LittleEndian.Uint64(pair[8:])
		}
	}
	r.root, r.program = task, task.Mappings().At(r.entry).Path
	if image := r.modules.Image(r.program); image != nil && r.linked.Main != 0 {
		r.entry += r.linked.Main - image.Header.Entry
	}
	_ = unix.Stat(task.Proc().Path("fd/1"), &r.stdout) // it may have none
	r.planted.Set(task, r.entry)
}

// Trap is offered each SIGTRAP, and reports whether it was ours.
func (r *Run) Trap(task tracer.Task) bool {
	if r.passages.Finish(task, unix.SIGTRAP) {
		return true
	}
	regs := task.Registers()
	switch {
	case r.others[task] || !r.planted.Hit(task, &regs):
		return false
	case regs.Rip == r.entry:
		r.planted.Lift(task, r.entry)
		r.entry = 0
		r.plantAllocators(task)
	default:
		r.allocating(task, &regs)
		r.passages.Begin(r.planted, task)
	}
	return true
}

// awaits reports whether a fault for a call has yet to come.
func (r *Run) awaits(call *failure.Call) bool {
	for i, f := range r.faults {
		if f.Call == call && r.seen[i] < f.Occurrence {
			return true
		}
	}
	return false
}

// judge counts a call, and returns the rule by which it is to fail, if it is.
func (r *Run) judge(call *failure.Call, from caller, situation func() abi.Situation) (rule failure.Rule, fails bool) {
	for i, f := range r.faults {
		if f.Call != call || from.isOurs || f.Site.Addr != 0 && f.Site != from.site {
			continue
		}
		if r.seen[i]++; r.seen[i] != f.Occurrence || from.isLoader || fails {
			continue
		}
		if rule, fails = f.Rule(situation()); fails && from.frame != nil {
			r.Callers[f] = *from.frame
		}
		r.Refused = r.Refused || !fails
	}
	return rule, fails
}

// caller is where a call comes from.
type caller struct {
	site                       failure.Site
	frame                      *unwind.Frame
	isDirect, isLoader, isOurs bool
}

// callerOf is find_site of failures.h. The registers are those of a system call, or of a function's entry.
func (r *Run) callerOf(task tracer.Task, regs *tracer.Registers, isSystemCall bool) caller {
	frames := r.modules.Space(task).Stack(regs).Frames
	for depth, f := range frames {
		role := failure.RoleOf(f.Module)
		switch {
		case depth == 0 && !isSystemCall:
		case role == failure.Loader, depth == 0 && role != failure.Runtime, f.Module == "", f.Guessed && depth > 1:
			return caller{isLoader: role == failure.Loader, isOurs: role == failure.Ours}
		case role == failure.Application:
			name := ""
			if image := f.Image(); image != r.modules.Image(r.program) {
				name = append(image.Strings(elf.DT_SONAME), f.Module)[0]
			}
			return caller{site: failure.SiteIn(name, f.PC), frame: &f, isDirect: depth == 1}
		}
	}
	return caller{}
}

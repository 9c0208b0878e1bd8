// Package guest follows a program of another processor, by tracing the plain QEMU that runs it.
//
// QEMU's gdb stub loses a process at its first fork, and its core files lack the fault's address and any fault
// that has a handler. But it can log each signal and mapping, with the address of the processor's state. The tracer
// takes those lines as they are about to be written, when that state is exact, and keeps them from being written.
package guest

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// Options make QEMU log what a Watch needs.
var Options = []string{"-d", "trace:user_*_signal,trace:user_setup_*,trace:user_d*,trace:target_m*"}

// OptionsFor also has it log each arrival at some addresses, which must be the targets of jumps.
func OptionsFor(addrs []uint64) []string {
	if len(addrs) == 0 {
		return Options
	}
	ranges := make([]string, len(addrs))
	for i, addr := range addrs {
		ranges[i] = fmt.Sprintf("%#x+1", addr)
	}
	return []string{"-d", Options[1] + ",exec,nochain", "-dfilter", strings.Join(ranges, ",")}
}

// Kind is what has happened to a guest's thread.
type Kind int

// The kinds of event.
const (
	Call      Kind = iota // a system call of QEMU's, or the guest's
	Logged                // a line that is none of these
	Signalled             // it is about to get Signal
	Entering              // it is about to enter a handler, whose signal frame is at Frame
	Entered               // it has, and stands at the handler's first instruction
	Dying                 // it ends its process by Signal
	Returning             // it returns from the handler whose frame is at Frame
	Arrived               // it is about to run the code at Addr
)

// Event is one stop of a thread at a system call.
type Event struct {
	Kind   Kind
	Signal syscall.Signal
	// Raised is set if a process sent the signal, and not the processor.
	Raised bool
	// Fault is set if it comes of a fault in the code that QEMU has generated.
	Fault       *HostFault
	Frame, Addr uint64
}

// HostFault is a fault as this machine's processor saw it.
type HostFault struct {
	Info      tracer.SignalInfo
	Registers tracer.Registers
}

type thread struct {
	*process
	// state is the address of QEMU's state of its processor, once a line has shown that.
	state uint64
	fault *HostFault
	// queued is set between the processor's signal and its delivery, and entering from a signal frame's making to the next stop.
	queued, entering bool
	// These are of the mmap that is being served: what QEMU itself was last given, and what the guest has asked for.
	mapped, size uint64
	isCode       bool
}

// Watch follows the threads of one run.
type Watch struct {
	Processor *isa.Processor
	threads   map[tracer.Task]*thread
}

// NewWatch starts a run.
func NewWatch(p *isa.Processor) *Watch { return &Watch{p, map[tracer.Task]*thread{}} }

// Note is shown each event of the run but system calls, before anything else is asked of its task.
func (w *Watch) Note(e tracer.Event) {
	switch t := w.threads[e.Task]; {
	case e.Gone():
		delete(w.threads, e.Task)
	case t == nil:
		w.inherit(e.Task, 0)
	case e.Kind() == unix.PTRACE_EVENT_EXEC:
		w.threads[e.Task] = &thread{process: new(process)}
	case e.Kind() == unix.PTRACE_EVENT_FORK, e.Kind() == unix.PTRACE_EVENT_VFORK, e.Kind() == unix.PTRACE_EVENT_CLONE:
		if child := tracer.Task(e.Task.Message()); w.threads[child] == nil { // its parent may be gone by its own first stop
			w.inherit(child, e.Task)
		}
	case e.Signal() == unix.SIGSEGV, e.Signal() == unix.SIGBUS:
		if t.fault = nil; e.Task.SignalInfo().Code > 0 {
			t.fault = &HostFault{e.Task.SignalInfo(), e.Task.Registers()}
		}
	}
}

func (w *Watch) inherit(task, maker tracer.Task) {
	t := &thread{process: new(process)}
	own, parent := task.Process()
	if maker == 0 {
		maker = parent
	}
	if leader := w.threads[own]; leader != nil {
		t.process = leader.process
	} else if from := w.threads[maker]; from != nil {
		t.process, t.state = from.fork(), from.state
	}
	w.threads[task] = t
}

// Runs reports whether a task is a QEMU that has loaded its guest, and not a program of this machine's.
func (w *Watch) Runs(task tracer.Task) bool {
	return w != nil && w.threads[task] != nil && w.threads[task].started
}

// Base is QEMU's address for the guest's 0.
func (w *Watch) Base(task tracer.Task) uint64 { return w.threads[task].base }

var (
	// Each line has a name and numbers, perhaps after a thread and a time.
	logLine = regexp.MustCompile(`^(?:\S+[:Z] ?)?((?:user|target)_\w+) `)
	// The address is the second in brackets.
	arrival   = regexp.MustCompile(`^Trace \d+: \S+ \[\w+/(\w+)/`)
	logNumber = regexp.MustCompile(`[= ](0x[[:xdigit:]]+|\d+)\b`)
)

// Syscall is called as a task enters a system call, and as it leaves.
func (w *Watch) Syscall(task tracer.Task, r *tracer.Registers) Event {
	t := w.threads[task]
	switch entering := tracer.Entering(r); {
	case t == nil:
	case !entering && r.Orig_rax == unix.SYS_MMAP:
		t.mapped = r.Rax
	case !entering:
	case r.Orig_rax == unix.SYS_WRITE && r.Rdi == uint64(unix.Stderr) && (t.logger == 0 || t.logger == r.Rip):
		const longest = 200
		return w.read(task, t, r, task.Read(r.Rsi, int(min(r.Rdx, longest))))
	case r.Orig_rax == unix.SYS_RT_SIGRETURN: // it was a write to code, which QEMU lets through
		t.fault = nil
	case t.entering:
		t.entering = false
		return Event{Kind: Entered}
	}
	return Event{}
}

func (w *Watch) read(task tracer.Task, t *thread, r *tracer.Registers, line []byte) Event {
	name, arrived := logLine.FindSubmatch(line), arrival.FindSubmatch(line)
	if name == nil && arrived == nil && !bytes.HasPrefix(line, []byte("qemu: uncaught target signal")) {
		return Event{}
	}
	t.logger, r.Rdi = r.Rip, math.MaxUint64
	task.SetRegisters(r)
	if arrived != nil {
		addr, _ := strconv.ParseUint(string(arrived[1]), 16, 64) // QEMU wrote it
		return Event{Kind: Arrived, Addr: addr}
	} else if name == nil {
		return Event{Kind: Logged}
	}
	var n [3]uint64
	for i, number := range logNumber.FindAllSubmatch(line[len(name[0]):], len(n)) {
		n[i], _ = strconv.ParseUint(string(number[1]), 0, 64) // the pattern admits only numbers
	}
	switch string(name[1]) {
	case "target_mmap":
		t.size, t.isCode = n[1], n[2]&unix.PROT_EXEC != 0
	case "target_mmap_complete":
		if !t.started {
			t.base, t.started = t.mapped-n[0], true
		}
		t.protect(n[0], t.size, t.isCode)
	case "target_mprotect", "target_munmap":
		t.protect(n[0], n[1], n[2]&unix.PROT_EXEC != 0)
	case "user_queue_signal":
		t.queued = true
	case "user_handle_signal":
		e := Event{Kind: Signalled, Signal: signalOf(w.Processor, n[1]), Raised: !t.queued, Fault: t.fault}
		t.state, t.queued, t.fault = n[0], false, nil
		return e
	case "user_dump_core_and_abort":
		return Event{Kind: Dying, Signal: signalOf(w.Processor, n[1])}
	case "user_setup_frame", "user_setup_rt_frame":
		t.entering = true
		return Event{Kind: Entering, Frame: n[1]}
	case "user_do_sigreturn", "user_do_rt_sigreturn":
		return Event{Kind: Returning, Frame: n[1]}
	}
	return Event{Kind: Logged}
}

// Read returns as many of the size bytes at a guest's address as are readable.
func (w *Watch) Read(task tracer.Task, addr uint64, size int) []byte {
	return task.Read(w.Base(task)+addr, size)
}

// Space is the guest's address space.
func (w *Watch) Space(task tracer.Task, modules unwind.Modules) *unwind.Space {
	t := w.threads[task]
	all := mappings(task.Mappings(), t.base, w.Processor.Wrap(math.MaxUint64), t.code)
	return modules.Guest(w.Processor, all, func(addr uint64, size int) []byte { return w.Read(task, addr, size) })
}

// Registers are exact at a Signalled, Entered or Arrived event, and in the guest's system calls.
func (w *Watch) Registers(task tracer.Task) isa.Registers {
	t := w.threads[task]
	if t.state == 0 {
		t.state = w.findState(task)
	}
	return Registers(w.Processor, task.Read(t.state, StateSize))
}

// findState is for a thread that has had no signal. The functions that serve its system call hold the address.
func (w *Watch) findState(task tracer.Task) uint64 {
	const deepest = 16 << 10 // printf has a buffer of half that
	p, host, space := w.Processor, task.Registers(), w.Space(task, nil)
	candidates := []uint64{host.Rbx, host.Rbp, host.R12, host.R13, host.R14, host.R15}
	for stack := task.Read(host.Rsp, deepest); len(stack) >= 8; stack = stack[8:] {
		word, _ := isa.AMD64.Number(stack)
		candidates = append(candidates, word)
	}
	for _, addr := range candidates {
		if r := Registers(p, task.Read(addr, StateSize)); space.Mappings.At(r[p.PC]).Exec && space.Mappings.At(r[p.SP]).Write && space.Mappings.At(r[p.SP]).Path == "" {
			return addr
		}
	}
	return 0
}

package panics

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/run/tracer"
)

const int3 = 0xcc

// breakpoint is at the first instruction of one of a runtime's functions.
type breakpoint struct {
	runtime  *panicking.Runtime
	role     panicking.Role
	addr     uint64
	bias     uint64 // what loading has added to the file's addresses
	original byte
	// program is the file that the process has executed.
	program string
}

func programOf(task tracer.Task) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", task)) // a task that is gone has none
	return path
}

// plant reports whether the file's code is in place. Functions that are also called
// outside panics get their breakpoints from arm.
func (w *Watcher) plant(task tracer.Task, path string) bool {
	runtime, mappings := w.files.open(path).runtime, task.Mappings()
	origin, loaded := mappings.Origin(path)
	if runtime == nil || !loaded {
		return loaded
	}
	var all []*breakpoint
	for entry, role := range runtime.Roles {
		addr := origin + entry - runtime.Base
		code := task.Read(addr, 1)
		if m := mappings.At(addr); !m.Exec || m.Path != path || len(code) == 0 {
			return false
		}
		all = append(all, &breakpoint{runtime, role, addr, addr - entry, code[0], programOf(task)})
	}
	for _, b := range all {
		if b.original == int3 { // it is where --function or --exit stops
			continue
		}
		if !slices.ContainsFunc(w.planted[b.addr], func(known *breakpoint) bool { return *known == *b }) {
			w.planted[b.addr] = append(w.planted[b.addr], b)
		}
		if runtime.Starts(b.addr - b.bias) {
			task.Poke(b.addr, int3)
		}
	}
	return true
}

func (w *Watcher) breakpointAt(task tracer.Task, addr uint64) *breakpoint {
	const fromInt3 = 0x80 // SI_KERNEL
	for _, b := range w.planted[addr] {
		if b.program == programOf(task) && task.SignalInfo().Code == fromInt3 {
			return b
		}
	}
	return nil
}

// arm sets or lifts the breakpoints that have one of the roles, in the stopped task's runtime.
func (s *stop) arm(on bool, roles ...panicking.Role) {
	for addr, all := range s.planted {
		for _, b := range all {
			switch {
			case b.runtime != s.runtime || !slices.Contains(roles, b.role) || b.bias != s.bias:
			case on:
				s.task.Poke(addr, int3)
			default:
				s.task.Poke(addr, b.original)
			}
		}
	}
}

// passage is a task that runs the one instruction under a breakpoint.
type passage struct {
	*breakpoint
	blocked uint64
}

const trapFlag = 0x100

// pass lifts the breakpoint until the task's next SIGTRAP. No signal may come
// between, since its handler would run in place of the instruction.
func (s *stop) pass() {
	if code := s.task.Read(s.addr, 1); len(code) == 1 && code[0] == int3 {
		p := passage{breakpoint: s.breakpoint}
		signalMask(unix.PTRACE_GETSIGMASK, s.task, &p.blocked)
		// The kernel resets the handler of a trap that is blocked.
		signalMask(unix.PTRACE_SETSIGMASK, s.task, new(^uint64(1<<(unix.SIGTRAP-1))))
		s.task.Poke(s.addr, s.original)
		s.passing[s.task], s.registers.Eflags = p, s.registers.Eflags|trapFlag
	}
	s.task.SetRegisters(&s.registers)
}

func (p passage) finish(task tracer.Task, r *tracer.Registers) {
	r.Eflags &^= trapFlag
	task.SetRegisters(r)
	task.Poke(p.addr, int3)
	signalMask(unix.PTRACE_SETSIGMASK, task, &p.blocked)
}

func signalMask(request int, task tracer.Task, mask *uint64) {
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(task), unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)), 0, 0)
}

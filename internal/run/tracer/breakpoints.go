package tracer

import (
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const int3 = 0xcc

// Breakpoints maps each address that has had a breakpoint to the byte that it replaced.
// One set serves a process, its threads and its forks. An address stays in it when its
// breakpoint is lifted, since a fork has its own copy and a thread may be stopped there.
type Breakpoints map[uint64]byte

// note refuses an address with no code, or with an int3 that is not ours.
func (b Breakpoints) note(addr uint64, code []byte) bool {
	if len(code) > 0 && code[0] != int3 {
		b[addr] = code[0]
	}
	return b.Has(addr)
}

// Has reports whether an address is in the set.
func (b Breakpoints) Has(addr uint64) bool {
	_, has := b[addr]
	return has
}

// Set puts a breakpoint into a stopped task's code.
func (b Breakpoints) Set(task Task, addr uint64) {
	if b.Has(addr) || b.note(addr, task.Read(addr, 1)) {
		task.Poke(addr, int3)
	}
}

// Lift puts the original code back.
func (b Breakpoints) Lift(task Task, addr uint64) {
	if original, has := b[addr]; has {
		task.Poke(addr, original)
	}
}

// Code is Task.Read with the original bytes in place of the breakpoints.
func (b Breakpoints) Code(task Task, addr uint64, size int) []byte {
	code := task.Read(addr, size)
	for i, at := range code {
		if at == int3 && b.Has(addr+uint64(i)) {
			code[i] = b[addr+uint64(i)]
		}
	}
	return code
}

// Hit reports whether a SIGTRAP came from one of the breakpoints. It then moves the task
// and r back to its address, and the caller lifts it or begins a passage.
func (b Breakpoints) Hit(task Task, r *Registers) bool {
	fromInt3 := []int32{0x80, 1} // SI_KERNEL, and TRAP_BRKPT
	if !b.Has(r.Rip-1) || !slices.Contains(fromInt3, task.SignalInfo().Code) {
		return false
	}
	r.Rip--
	task.SetRegisters(r)
	return true
}

// A Patch sets or lifts many breakpoints with one write, which is far quicker than one for each.
type Patch struct {
	addr         uint64
	plain, armed []byte
}

// Patch adds addresses of one mapping to the set, and changes no code yet. It reads
// the code from memory, where the loader may have relocated it.
func (b Breakpoints) Patch(task Task, addrs []uint64) Patch {
	if len(addrs) == 0 {
		return Patch{}
	}
	first := slices.Min(addrs)
	plain := task.Read(first, int(slices.Max(addrs)-first)+1)
	armed := slices.Clone(plain)
	for _, addr := range addrs {
		if at := addr - first; at < uint64(len(plain)) && b.note(addr, plain[at:]) {
			plain[at], armed[at] = b[addr], int3
		}
	}
	return Patch{first, plain, armed}
}

// Write gives a stopped task all of the patch's breakpoints, or none.
func (p Patch) Write(task Task, armed bool) error {
	memory, err := os.OpenFile(task.Proc().Path("mem"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	code := p.plain
	if armed {
		code = p.armed
	}
	_, err = memory.WriteAt(code, int64(p.addr))
	return err
}

// Passages has the tasks of one run that are executing the instruction under a breakpoint which is to stay.
type Passages map[Task]struct{ addr, blocked uint64 }

const trapFlag = 0x100

// Begin lifts the breakpoint that a task has hit, for one instruction. The caller resumes the task.
func (p Passages) Begin(b Breakpoints, task Task) {
	r := task.Registers()
	isSet := slices.Equal(task.Read(r.Rip, 1), []byte{int3})
	b.Lift(task, r.Rip)
	// A system call would pass on the trap flag and the mask, or wait with signals blocked. It loses its breakpoint.
	if !isSet || slices.Equal(task.Read(r.Rip, len(SyscallCode)), SyscallCode) {
		return
	}
	// A handler would run in place of the instruction. Faults stay open, or the kernel would reset their handlers.
	mask, blocked := ^uint64(0), uint64(0)
	for _, signal := range Faults {
		mask &^= 1 << (signal - 1)
	}
	task.signalMask(unix.PTRACE_GETSIGMASK, &blocked)
	task.signalMask(unix.PTRACE_SETSIGMASK, &mask)
	p[task] = struct{ addr, blocked uint64 }{r.Rip, blocked}
	r.Eflags |= trapFlag
	task.SetRegisters(&r)
}

// Finish is offered each signal. It ends the task's passage, if any, and reports whether the signal only marked that.
func (p Passages) Finish(task Task, signal syscall.Signal) bool {
	passage, passing := p[task]
	if !passing {
		return false
	}
	delete(p, task)
	r := task.Registers()
	r.Eflags &^= trapFlag
	task.SetRegisters(&r)
	task.Poke(passage.addr, int3)
	task.signalMask(unix.PTRACE_SETSIGMASK, &passage.blocked)
	return signal == unix.SIGTRAP
}

func (t Task) signalMask(request int, mask *uint64) {
	t.transfer(request, unsafe.Sizeof(*mask), unsafe.Pointer(mask))
}

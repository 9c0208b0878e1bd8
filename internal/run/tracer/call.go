package tracer

import "golang.org/x/sys/unix"

// SyscallCode is the instruction that makes a system call.
var SyscallCode = []byte{0x0f, 0x05}

// Entering reports whether registers are those of the entry to a system call, and not of the exit.
func Entering(r *Registers) bool { return unix.Errno(-r.Rax) == unix.ENOSYS }

// Arguments returns the registers that hold a system call's arguments.
func Arguments(r *Registers) []*uint64 {
	return []*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8, &r.R9}
}

// Syscall makes a task that a signal has stopped make a system call, and leaves it as it was.
func (t Task) Syscall(number uint64, args ...uint64) (result uint64) {
	before := t.Registers()
	r, code := before, t.Read(before.Rip, len(SyscallCode))
	r.Rax = number
	for i, arg := range args {
		*Arguments(&r)[i] = arg
	}
	t.Poke(r.Rip, SyscallCode...)
	t.SetRegisters(&r)
	t.Step(0)
	t.AwaitStop()
	result = t.Registers().Rax
	t.Poke(before.Rip, code...)
	t.SetRegisters(&before)
	return result
}

// SetArgument gives the n-th integer argument, from 1, to the function at whose
// entry the task stands. The caller then sets the registers.
func (t Task) SetArgument(r *Registers, n int, value uint64) {
	registers := []*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.Rcx, &r.R8, &r.R9}
	if n >= 1 && n <= len(registers) {
		*registers[n-1] = value
		return
	}
	t.PokeWords(r.Rsp+8*uint64(n-len(registers)), value)
}

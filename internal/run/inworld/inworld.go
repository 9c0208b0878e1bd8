// Package inworld gives a traced program a world's clock, ids and random bytes. The
// real kernel still makes each call, and the tracer then changes the answer.
package inworld

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/world"
)

// Run is the clock, ids and random bytes of one run. The tracing thread calls its methods.
type Run struct {
	world  abi.World
	clock  *world.Clock
	random world.Random
	// born has the tasks in the order of their ids in the world.
	born  []tracer.Task
	calls map[tracer.Task]*call
}

// A call is one that a task is in.
type call struct {
	task   tracer.Task
	number uint64
	args   [6]uint64
	// began is the real time of its start, and passed the world's.
	began  time.Time
	passed time.Duration
	// undo puts back what was changed in the program's memory, for the real kernel to read.
	undo func()
}

// New prepares one run.
func New(w abi.World) *Run {
	return &Run{world: w, clock: world.NewClock(w), random: world.Random{Seed: w.Seed}, calls: map[tracer.Task]*call{}}
}

// Born is for each task's first stop. The first task has just executed the program.
func (r *Run) Born(task tracer.Task) {
	if r.add(task); len(r.born) == 1 {
		r.executed(task)
	}
}

func (r *Run) add(task tracer.Task) {
	if r.ordinal(task) < 0 {
		r.born = append(r.born, task)
	}
}

// Syscall is for each stop on entering or leaving a system call.
func (r *Run) Syscall(task tracer.Task) {
	regs := task.Registers()
	c := r.calls[task]
	delete(r.calls, task)
	switch {
	case isEntering(task):
		c = &call{task: task, number: regs.Orig_rax, began: time.Now(), passed: r.clock.Passed}
		for i, register := range tracer.Arguments(&regs) {
			c.args[i] = *register
		}
		r.calls[task] = c
		r.passIDs(c, &regs)
		r.passDeadline(c)
	case c == nil:
		return
	case (c.number == unix.SYS_EXECVE || c.number == unix.SYS_EXECVEAT) && regs.Rax == 0:
		r.executed(task)
	case c.number != unix.SYS_RT_SIGRETURN:
		first, registers := c.ids(&regs)
		for i, register := range registers {
			*register = c.args[first+i]
		}
		if c.undo != nil {
			c.undo()
		}
		r.answerRandom(c, int64(regs.Rax))
		regs.Rax = r.answerID(c, r.answerTime(c, regs.Rax))
	}
	task.SetRegisters(&regs)
}

// isEntering asks the kernel, since tracer.Entering is also true after a call that failed with ENOSYS.
func isEntering(task tracer.Task) bool {
	var op uint8 // the first field of struct ptrace_syscall_info
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(task), 1, uintptr(unsafe.Pointer(&op)), 0, 0)
	return op == unix.PTRACE_SYSCALL_INFO_ENTRY
}

// executed changes a new program's auxiliary vector. Without the vDSO, it reads the clock by system calls.
func (r *Run) executed(task tracer.Task) {
	const ignore, random, vdso = 1, 25, 33 // the AT_ constants
	at := task.Registers().Rsp
	next := func() uint64 {
		word, _ := task.Word(at)
		at += 8
		return word
	}
	arguments := next()
	for at += 8 * (arguments + 1); next() != 0; { // past the environment
	}
	for kind := next(); kind != 0; kind = next() {
		switch value := next(); kind {
		case vdso:
			task.PokeWords(at-16, ignore)
		case random:
			task.Poke(value, r.random.Draw(r.ordinal(task), 16, abi.RandomAuxiliary)...)
		}
	}
}

func (r *Run) answerRandom(c *call, size int64) {
	switch {
	case size <= 0:
	case c.number == unix.SYS_GETRANDOM:
		c.task.Poke(c.args[0], r.random.Draw(r.ordinal(c.task), int(size), uint64(uint32(c.args[2])))...)
	case (c.number == unix.SYS_READ || c.number == unix.SYS_PREAD64) && isRandomDevice(c):
		c.task.Poke(c.args[1], r.random.Draw(r.ordinal(c.task), int(size), abi.RandomDevice)...)
	case c.number == unix.SYS_READV && isRandomDevice(c):
		for part := c.args[1]; size > 0; part += 16 {
			vector, ok := tracer.Value[struct{ Base, Length uint64 }](c.task, part)
			if !ok {
				return
			}
			if n := min(int64(vector.Length), size); n > 0 {
				c.task.Poke(vector.Base, r.random.Draw(r.ordinal(c.task), int(n), abi.RandomDevice)...)
				size -= n
			}
		}
	}
}

func isRandomDevice(c *call) bool {
	var st unix.Stat_t
	err := unix.Stat(c.task.Proc().Path(fmt.Sprint("fd/", int32(c.args[0]))), &st)
	return err == nil && st.Mode&unix.S_IFMT == unix.S_IFCHR && (st.Rdev == unix.Mkdev(1, 8) || st.Rdev == unix.Mkdev(1, 9))
}

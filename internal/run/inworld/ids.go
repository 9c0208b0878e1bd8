package inworld

import (
	"encoding/binary"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
)

// idArguments says how many of a call's arguments, from the first, name a process, a group or a thread.
var idArguments = map[uint64]int{
	unix.SYS_KILL: 1, unix.SYS_TKILL: 1, unix.SYS_TGKILL: 2, unix.SYS_RT_SIGQUEUEINFO: 1, unix.SYS_RT_TGSIGQUEUEINFO: 2,
	unix.SYS_WAIT4: 1, unix.SYS_GETPGID: 1, unix.SYS_SETPGID: 2, unix.SYS_GETSID: 1, unix.SYS_PRLIMIT64: 1, unix.SYS_PIDFD_OPEN: 1,
	unix.SYS_SCHED_GETAFFINITY: 1, unix.SYS_SCHED_SETAFFINITY: 1, unix.SYS_SCHED_GETPARAM: 1, unix.SYS_SCHED_SETPARAM: 1,
	unix.SYS_SCHED_GETSCHEDULER: 1, unix.SYS_SCHED_SETSCHEDULER: 1,
}

// ids returns the registers of those arguments.
func (c *call) ids(regs *tracer.Registers) (first int, registers []*uint64) {
	if c.number == unix.SYS_WAITID && (c.args[0] == unix.P_PID || c.args[0] == unix.P_PGID) || c.number == unix.SYS_PTRACE {
		return 1, tracer.Arguments(regs)[1:2]
	}
	return 0, tracer.Arguments(regs)[:idArguments[c.number]]
}

func (r *Run) ordinal(task tracer.Task) int { return slices.Index(r.born, task) }

// passIDs gives the real kernel real ids. A negative one names a group.
func (r *Run) passIDs(c *call, regs *tracer.Registers) {
	_, registers := c.ids(regs)
	for _, register := range registers {
		id, sign := int(int32(*register)), 1
		if id < 0 {
			id, sign = -id, -1
		}
		if n := id - int(r.world.Pid); n >= -1 && n < len(r.born) && !slices.Contains(r.born, tracer.Task(id)) {
			*register = uint64(sign * r.realID(n))
		}
	}
}

// The first task's parent comes before it.
func (r *Run) realID(ordinal int) int {
	if ordinal < 0 {
		return os.Getpid()
	}
	return int(r.born[ordinal])
}

// worldID leaves alone what is not the id of one of the run's tasks.
func (r *Run) worldID(id uint64) uint64 {
	if n := r.ordinal(tracer.Task(id)); n >= 0 || int(id) == os.Getpid() {
		return r.world.Pid + uint64(n)
	}
	return id
}

// answerID changes the ids that a call returns. Those of new threads stay real,
// as the kernel writes them to memory too, so the program can use both kinds.
func (r *Run) answerID(c *call, result uint64) uint64 {
	switch c.number {
	case unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_GETPPID, unix.SYS_GETPGRP, unix.SYS_GETPGID, unix.SYS_GETSID, unix.SYS_SETSID, unix.SYS_WAIT4:
		return r.worldID(result)
	case unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_CLONE, unix.SYS_CLONE3:
		if int64(result) > 0 && !c.makesThread() {
			r.add(tracer.Task(result)) // its first stop may be yet to come
			return r.worldID(result)
		}
	case unix.SYS_WAITID:
		if result == 0 {
			r.answerSender(c.task, c.args[2])
		}
	case unix.SYS_RT_SIGTIMEDWAIT:
		if result == uint64(unix.SIGCHLD) {
			r.answerSender(c.task, c.args[1])
		}
	case unix.SYS_READ:
		const size, sender = 128, 12 // in a signalfd_siginfo
		for at := c.args[1]; int64(result) > 0 && result%size == 0 && at < c.args[1]+result && isSignalFD(c); at += size {
			r.answerIDAt(c.task, at+sender)
		}
	}
	return result
}

func isSignalFD(c *call) bool { return c.task.Proc().Descriptor(c.args[0]) == "anon_inode:[signalfd]" }

func (c *call) makesThread() bool {
	flags := c.args[0]
	if c.number == unix.SYS_CLONE3 {
		flags, _ = c.task.Word(c.args[0])
	}
	return flags&unix.CLONE_THREAD != 0 && (c.number == unix.SYS_CLONE || c.number == unix.SYS_CLONE3)
}

// answerSender changes the si_pid of a siginfo_t.
func (r *Run) answerSender(task tracer.Task, info uint64) {
	const sender = 16
	if info != 0 {
		r.answerIDAt(task, info+sender)
	}
}

func (r *Run) answerIDAt(task tracer.Task, addr uint64) {
	if word, ok := task.Word(addr); ok {
		task.Poke(addr, binary.LittleEndian.AppendUint32(nil, uint32(r.worldID(uint64(uint32(word)))))...)
	}
}

// Signalled is for each stop that delivers a signal. It changes the id of the process that sent it.
func (r *Run) Signalled(task tracer.Task) {
	info := task.SignalInfo()
	if info.Signal == int32(unix.SIGCHLD) || info.Signal != 0 && info.Code <= 0 {
		info.Addr = info.Addr&^math.MaxUint32 | r.worldID(info.Addr&math.MaxUint32) // si_pid shares its place
		task.SetSignalInfo(&info)
	}
}

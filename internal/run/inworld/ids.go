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
	unix.SYS_SCHED_GETSCHEDULER: 1, unix.SYS_SCHED_SETSCHEDULER: 1, unix.SYS_SCHED_GETATTR: 1, unix.SYS_SCHED_SETATTR: 1, unix.SYS_SCHED_RR_GET_INTERVAL: 1,
	unix.SYS_PROCESS_VM_READV: 1, unix.SYS_PROCESS_VM_WRITEV: 1, unix.SYS_GET_ROBUST_LIST: 1, unix.SYS_KCMP: 2,
}

// ids returns the registers of those arguments.
func (c *call) ids(regs *tracer.Registers) (first int, registers []*uint64) {
	switch {
	case c.hasIDSecond():
		return 1, tracer.Arguments(regs)[1:2]
	case c.is(unix.SYS_FCNTL, unix.F_SETOWN):
		return 2, tracer.Arguments(regs)[2:3]
	}
	return 0, tracer.Arguments(regs)[:idArguments[c.number]]
}

// hasIDSecond is for the calls whose first argument says what the second is.
func (c *call) hasIDSecond() bool {
	const ioprioUser = 3 // IOPRIO_WHO_USER
	switch kind := uint32(c.args[0]); c.number {
	case unix.SYS_WAITID:
		return kind == unix.P_PID || kind == unix.P_PGID
	case unix.SYS_GETPRIORITY, unix.SYS_SETPRIORITY:
		return kind != unix.PRIO_USER
	case unix.SYS_IOPRIO_GET, unix.SYS_IOPRIO_SET:
		return kind != ioprioUser
	}
	return c.number == unix.SYS_PTRACE
}

// is tells one use of fcntl or ioctl.
func (c *call) is(number uint64, commands ...uint32) bool {
	return c.number == number && slices.Contains(commands, uint32(c.args[1]))
}

// The ioctls for the owner of a socket's signals, and the id's place in a struct f_owner_ex or a capability header.
const fioSetOwn, fioGetOwn, afterKind = 0x8901, 0x8903, 4

func (r *Run) ordinal(task tracer.Task) int { return slices.Index(r.born, task) }

// passIDs gives the real kernel real ids. A negative one names a group.
func (r *Run) passIDs(c *call, regs *tracer.Registers) {
	_, registers := c.ids(regs)
	for _, register := range registers {
		*register = r.passed(*register)
	}
	switch {
	case c.is(unix.SYS_FCNTL, unix.F_SETOWN_EX):
		r.passIDAt(c, c.args[2]+afterKind)
	case c.is(unix.SYS_IOCTL, fioSetOwn, unix.SIOCSPGRP):
		r.passIDAt(c, c.args[2])
	case c.number == unix.SYS_CAPGET || c.number == unix.SYS_CAPSET:
		r.passIDAt(c, c.args[0]+afterKind)
	}
}

// passed leaves alone what is not an id in the world.
func (r *Run) passed(given uint64) uint64 {
	id, sign := int(int32(given)), 1
	if id < 0 {
		id, sign = -id, -1
	}
	if n := id - int(r.world.Pid); n >= -1 && n < len(r.born) && !slices.Contains(r.born, tracer.Task(id)) {
		return uint64(sign * r.realID(n))
	}
	return given
}

func (r *Run) passIDAt(c *call, addr uint64) {
	if given, ok := tracer.Value[uint32](c.task, addr); ok {
		pokeID(c.task, addr, r.passed(uint64(given)))
		c.undo = func() { pokeID(c.task, addr, uint64(given)) }
	}
}

func pokeID(task tracer.Task, addr, id uint64) {
	task.Poke(addr, binary.LittleEndian.AppendUint32(nil, uint32(id))...)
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
	case unix.SYS_FCNTL, unix.SYS_IOCTL:
		return r.answerOwner(c, result)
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

// answerOwner is for the calls that ask who gets a file's signals.
func (r *Run) answerOwner(c *call, result uint64) uint64 {
	switch {
	case c.is(unix.SYS_FCNTL, unix.F_GETOWN):
		return r.worldID(result)
	case result == 0 && c.is(unix.SYS_FCNTL, unix.F_GETOWN_EX):
		r.answerIDAt(c.task, c.args[2]+afterKind)
	case result == 0 && c.is(unix.SYS_IOCTL, fioGetOwn, unix.SIOCGPGRP):
		r.answerIDAt(c.task, c.args[2])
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
	if id, ok := tracer.Value[uint32](task, addr); ok {
		pokeID(task, addr, r.worldID(uint64(id)))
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

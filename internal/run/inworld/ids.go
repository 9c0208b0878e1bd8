package inworld

import (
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

func takesID(number uint64, argument int) bool { return argument < idArguments[number] }

func (r *Run) ordinal(task tracer.Task) int { return slices.Index(r.born, task) }

// passIDs gives the real kernel real ids. A negative one names a group.
func (r *Run) passIDs(c *call, regs *tracer.Registers) {
	for _, register := range arguments(regs)[:idArguments[c.number]] {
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

// answerID changes the ids that a task asks for. What fork and wait return stays real, as do
// the ids that the kernel writes to memory, so the program can use both kinds.
func (r *Run) answerID(c *call, result uint64) uint64 {
	switch c.number {
	case unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_GETPPID, unix.SYS_GETPGRP, unix.SYS_GETPGID, unix.SYS_GETSID, unix.SYS_SETSID:
		if n := r.ordinal(tracer.Task(result)); n >= 0 || int(result) == os.Getpid() {
			return r.world.Pid + uint64(n)
		}
	}
	return result
}

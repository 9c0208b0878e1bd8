package failing

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
)

// A systemCall is one that a task is in.
type systemCall struct {
	number uint64
	// finish, if set, changes the registers as it ends.
	finish func(*tracer.Registers)
}

// Syscall is for each stop on entering or leaving a system call.
func (r *Run) Syscall(task tracer.Task) {
	regs, c := task.Registers(), r.calls[task]
	delete(r.calls, task)
	switch {
	case tracer.Entering(&regs) && (c == nil || c.number != regs.Orig_rax):
		r.calls[task] = &systemCall{regs.Orig_rax, r.entering(task, regs)}
	case c != nil && c.finish != nil:
		c.finish(&regs)
		task.SetRegisters(&regs)
	case (regs.Orig_rax == unix.SYS_EXECVE || regs.Orig_rax == unix.SYS_EXECVEAT) && regs.Rax == 0 && r.entry == 0:
		r.others[task] = true
	}
}

func (r *Run) entering(task tracer.Task, regs tracer.Registers) (finish func(*tracer.Registers)) {
	i := slices.IndexFunc(r.faults, func(f failure.Fault) bool { return slices.Contains(f.Call.Numbers, int(regs.Orig_rax)) })
	if i < 0 || r.entry != 0 || r.others[task] || !r.awaits(r.faults[i].Call) {
		return nil
	}
	call, from, changed := r.faults[i].Call, r.callerOf(task, &regs, true), regs
	rule, fails := r.judge(call, from, func() abi.Situation {
		switch {
		case call.Shape >= abi.UsesDescriptor:
			return r.situationOf(task, int32(regs.Rdi)) | transferOf(task, call, &regs)
		case from.isDirect:
			return abi.Direct
		}
		return 0
	})
	switch {
	case !fails:
		return nil
	case rule.Errno == 0:
		if changed.Rdx = 1; call.Shape == abi.Writes {
			changed.Rdx = regs.Rdx / 2
		}
		task.SetRegisters(&changed)
		return func(after *tracer.Registers) { after.Rdx = regs.Rdx }
	case call.Shape != abi.Closes:
		changed.Orig_rax = unix.SYS_GETUID // it does nothing, and a seccomp filter may object to no call at all
		task.SetRegisters(&changed)
	}
	return func(after *tracer.Registers) { after.Rax = -uint64(rule.Errno) }
}

// situationOf and transferOf are as in the simulated kernel's failure/calls.c.
func (r *Run) situationOf(task tracer.Task, fd int32) (s abi.Situation) {
	var st unix.Stat_t
	path := task.Proc().Path(fmt.Sprint("fd/", fd))
	_, rest, _ := strings.Cut(task.Proc().Text(fmt.Sprint("fdinfo/", fd)), "flags:\t")
	text, _, _ := strings.Cut(rest, "\n")
	flags, err := strconv.ParseUint(text, 8, 32)
	if err != nil || flags&unix.O_PATH != 0 || unix.Stat(path, &st) != nil {
		return 0
	}
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		s |= abi.Writable
	}
	if flags&unix.O_NONBLOCK != 0 {
		s |= abi.Nonblocking
	}
	switch kind := st.Mode & unix.S_IFMT; {
	case kind == unix.S_IFSOCK:
		var name [32]byte
		_, _ = unix.Getxattr(path, "system.sockprotoname", name[:]) // with no name it has no facts
		return s | map[string]abi.Situation{"TCP": abi.OnTCP, "UDP": abi.OnUDP}[string(name[:3])]
	case fd == 1 && (kind != unix.S_IFIFO || st.Ino == r.stdout.Ino):
		return s | abi.OnFile
	case kind == unix.S_IFREG:
		file, _ := os.Readlink(path) // it has just been seen
		if !strings.HasPrefix(file, "/proc/") && !strings.HasPrefix(file, "/memfd:") {
			return s | abi.OnFile
		}
	}
	return s
}

func transferOf(task tracer.Task, call *failure.Call, regs *tracer.Registers) (s abi.Situation) {
	var flags uint64
	if call.Flags != 0 {
		flags = *tracer.Arguments(regs)[call.Flags]
	}
	if flags&unix.MSG_DONTWAIT != 0 {
		s |= abi.Nonblocking
	}
	parts, _ := tracer.Value[[2]struct{ Base, Length uint64 }](task, regs.Rsi)
	if call.Shape >= abi.Reads && regs.Rdx > 1 && flags&unix.MSG_WAITALL == 0 && (call.Shape != abi.WritesParts || parts[0].Length > 0 && parts[1].Length > 0) {
		s |= abi.Divisible
	}
	return s
}

package triage

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// Survey is what one run's system calls say about how to fuzz a program.
type Survey struct {
	exec.Result
	// MakesCode is set if the program itself, and not a library, made memory
	// executable that is no file's code.
	MakesCode bool
	// Unlike is set if the run died of a difference between QEMU and a real machine.
	Unlike bool
	// Hint says what the sandbox refused, and how to allow it; it is empty if nothing was.
	Hint string
}

// Survey runs one input and watches its system calls.
func (x *Examiner) Survey(input []byte) (s Survey, err error) {
	program, _ := filepath.EvalSymlinks(x.config.Program.Path) // if it is missing, the run says so
	found, err := x.run(trial{hasty: true, input: input, observer: observer{syscall: func(task tracer.Task) {
		r := task.Registers()
		switch result := unix.Errno(-r.Rax); {
		case tracer.Entering(&r):
		case makesCode(&r) && !s.MakesCode && x.emulated == nil:
			frames := x.modules.Space(task).Stack(&r).Frames
			i := slices.IndexFunc(frames, func(f unwind.Frame) bool { return !f.InRuntime() })
			s.MakesCode = i >= 0 && frames[i].Module == filepath.Base(program)
		case s.Hint == "" && !x.config.Program.NoSandbox:
			s.Hint = refusal(task, &r, result)
		}
	}}})
	s.Result, s.Unlike = found.Result, found.unlike
	return s, err
}

// ReadsCode reports whether the program reads its own code at [MODULE+]ADDR as data.
func (x *Examiner) ReadsCode(input []byte, place string) (reads bool, err error) {
	points, err := findPoints(x.config.TargetDir, map[role]string{watched: place})
	if err != nil {
		return false, err
	}
	_, err = x.run(trial{hasty: true, input: input, points: points, observer: observer{trap: func(task tracer.Task) bool {
		ours := task.AtWatchpoint()
		reads = reads || ours
		return ours
	}}})
	return reads, err
}

func makesCode(r *tracer.Registers) bool {
	const stackFlags = unix.MAP_STACK | unix.MAP_GROWSDOWN
	// The loader makes a stack executable for an old program that asks for it.
	return r.Rdx&unix.PROT_EXEC != 0 && (r.Orig_rax == unix.SYS_MPROTECT && r.Rdx&unix.PROT_GROWSDOWN == 0 ||
		r.Orig_rax == unix.SYS_MMAP && r.R10&unix.MAP_ANONYMOUS != 0 && r.R10&stackFlags == 0)
}

// refusal explains a failed call, if the sandbox was the likely cause.
func refusal(task tracer.Task, r *tracer.Registers, result unix.Errno) string {
	const writing = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC
	// An overlay gives EOVERFLOW below a folder whose owner the user namespace does not know.
	if result != unix.EACCES && result != unix.EROFS && result != unix.EOVERFLOW && result != unix.ENETUNREACH {
		return ""
	}
	var path string
	switch r.Orig_rax {
	case unix.SYS_OPEN:
		if r.Rsi&writing != 0 {
			path = task.Path(r.Rdi)
		}
	case unix.SYS_OPENAT:
		if r.Rdx&writing != 0 {
			path = task.Path(r.Rsi)
		}
	case unix.SYS_CREAT, unix.SYS_MKDIR, unix.SYS_RENAME, unix.SYS_UNLINK, unix.SYS_TRUNCATE:
		path = task.Path(r.Rdi)
	case unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		path = task.Path(r.Rsi)
	case unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_SENDTO, unix.SYS_SENDMSG:
		return "the sandbox kept the program from using a socket; if it needs one, --no-sandbox allows that and all else"
	}
	// A program does without giving a thread a name, or stirring the random pool.
	if path == "" || strings.HasPrefix(path, "/proc/") || path == "/dev/urandom" || path == "/dev/random" {
		return ""
	}
	path = task.Proc().Absolute(path)
	allow := filepath.Dir(path)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		allow = path // a device, or tmpfile's folder
	}
	if unix.Access(path, unix.W_OK) != nil && unix.Access(allow, unix.W_OK) == unix.EACCES {
		return fmt.Sprintf("the program cannot write to %s, since you may not; have it write somewhere else, or work in a folder of your own", path)
	}
	return fmt.Sprintf("the sandbox kept the program from writing to %s; if it needs to, add --allow-write %s", path, safetext.Shell(allow))
}

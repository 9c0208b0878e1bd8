package libs

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/run/launch"
)

// dryRunTime ends a program that waits for ever. Plug-ins load at start-up or
// while an input is read, and no input worth fuzzing takes this long.
const dryRunTime = 5 * time.Second

// dryRun runs the original and returns the files that it mapped as code, by the
// paths under which it opened them. Watching system calls works for any C
// library, and sees the plug-ins that are closed again before the end.
func dryRun(l *launch.Launcher, input []byte) ([]string, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := l.SetInput(input); err != nil {
		return nil, err
	}
	p, err := l.Start(launch.Options{Ptrace: true})
	if err != nil {
		return nil, err
	}
	defer p.Forget()
	defer time.AfterFunc(dryRunTime, p.Kill).Stop()

	w := watcher{opened: map[int]string{}}
	for {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-p.Pid, &status, unix.WALL, nil)
		switch {
		case err == unix.EINTR:
		case err != nil:
			p.Kill()
			return nil, err
		case status.Stopped():
			if !w.stopped(tid, status) {
				p.Kill()
			}
		case tid == p.Pid:
			p.Kill() // its children
			return w.mapped, nil
		}
	}
}

// watcher follows the system calls of one process's threads.
type watcher struct {
	started bool
	opened  map[int]string // the last path that each thread opened
	mapped  []string
}

// stopped notes why a thread stopped and resumes it. It returns false once the
// process has become another program. Errors mean that the thread was killed,
// which the next wait reports.
func (w *watcher) stopped(tid int, status unix.WaitStatus) bool {
	signal := status.StopSignal()
	switch {
	case !w.started:
		w.started, signal = true, 0
		_ = unix.PtraceSetOptions(tid, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACEEXEC)
	case status.TrapCause() == unix.PTRACE_EVENT_EXEC:
		return false
	case signal == unix.SIGTRAP|0x80:
		signal = 0
		w.systemCall(tid)
	case status.TrapCause() > 0, signal == unix.SIGSTOP: // a new thread, as its parent and it report
		signal = 0
	}
	_ = unix.PtraceSyscall(tid, int(signal))
	return true
}

func (w *watcher) systemCall(tid int) {
	var r unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &r) != nil {
		return
	}
	switch r.Orig_rax {
	case unix.SYS_OPEN:
		w.opened[tid] = peekPath(tid, r.Rdi)
	case unix.SYS_OPENAT:
		w.opened[tid] = peekPath(tid, r.Rsi)
	case unix.SYS_MMAP:
		if r.Rdx&unix.PROT_EXEC == 0 || r.R10&unix.MAP_ANONYMOUS != 0 {
			return
		}
		path := w.opened[tid]
		if !filepath.IsAbs(path) {
			path = fmt.Sprintf("/proc/%d/cwd/%s", tid, path)
		}
		if paths.Same(path, fmt.Sprintf("/proc/%d/fd/%d", tid, int32(r.R8))) {
			w.mapped = append(w.mapped, resolveFolder(path))
		}
	}
}

func peekPath(tid int, address uint64) string {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", tid))
	if err != nil {
		return ""
	}
	defer memory.Close()
	data := make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(data, int64(address)) // short where the mapping ends
	return unix.ByteSliceToString(data[:n])
}

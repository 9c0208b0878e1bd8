package launch

import (
	osexec "os/exec"
	"slices"
	"sync"
	"syscall"

	"spotfuzz/internal/run/sandbox"
)

// Warn is told, once, what the sandbox cannot stop on this machine.
var Warn = func(string) {}

// canIsolate tries a network namespace: whether one is allowed depends on
// sysctls, seccomp profiles and security modules.
var canIsolate = sync.OnceValue(func() bool {
	attr := new(syscall.SysProcAttr)
	sandbox.Isolate(attr)
	// A janitor with no chores ends at once.
	ok := (&osexec.Cmd{Path: self, Args: []string{janitorName}, Env: helperEnv, SysProcAttr: attr}).Run() == nil
	if gaps := sandbox.Gaps(ok); gaps != "" {
		Warn(gaps)
	}
	return ok
})

var maxTasks = sync.OnceValue(sandbox.MaxTasks)

// contain adds the sandbox to a stage and to the attributes that it starts with.
func (l *Launcher) contain(s *stage, attr *syscall.SysProcAttr) {
	if l.program.NoSandbox {
		return
	}
	if canIsolate() {
		sandbox.Isolate(attr)
	}
	s.Sandbox = &sandbox.Rules{Writable: slices.Concat(l.program.AllowWrite, []string{l.scratch})}
	if l.program.InputPath != "" {
		s.Sandbox.Writable = append(s.Sandbox.Writable, l.inputPath)
	}
	s.MaxTasks = maxTasks()
}

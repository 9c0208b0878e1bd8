package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/sandbox"
	"spotfuzz/internal/target/messages"
)

// The names under which this executable runs as a helper.
const (
	self        = "/proc/self/exe"
	stageName   = "spotfuzz-stage"
	janitorName = "spotfuzz-janitor"
)

// helperEnv keeps the Go runtime from sending signals, which would stop a
// process that has just asked to be traced.
var helperEnv = []string{"GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1"}

// The helpers start from init so that test binaries have them too. Init runs on
// the main thread, whose settings are the ones that survive an exec.
func init() {
	switch os.Args[0] {
	case stageName:
		fd, _ := strconv.Atoi(os.Args[1])
		syscall.CloseOnExec(fd)
		control := os.NewFile(uintptr(fd), "control")
		var s stage
		err := gob.NewDecoder(control).Decode(&s)
		if err == nil {
			err = s.become(control)
		}
		_, _ = fmt.Fprint(control, err)
		os.Exit(1)
	case janitorName:
		runJanitor(os.Stdin)
		os.Exit(0)
	}
}

// stage is what a new process does to itself to become the program.
type stage struct {
	Path        string
	Args, Env   []string
	Dir         string
	MemoryMB    int
	FixedLayout bool
	Ptrace      bool
	Sandbox     *sandbox.Rules
	MaxTasks    uint64
	// Descriptors lists those above 2 that are meant for the program.
	Descriptors []int
	// Meet makes it hand over its root folder and then serve a Network.
	Meet bool
	// Trial makes it exit, with 0 if the sandbox works, and execute nothing.
	Trial bool
}

const (
	addrNoRandomize = 0x40000 // a personality flag
	exitNoLoopback  = 3       // of a trial in which all else works
	// openFiles is the usual limit, which the Go runtime has raised.
	openFiles = 1024
)

// become returns only if it fails.
func (s *stage) become(control *os.File) error {
	path, err := syscall.BytePtrFromString(s.Path)
	if err != nil {
		return err
	}
	args, err := syscall.SlicePtrFromStrings(s.Args)
	if err != nil {
		return err
	}
	if i := slices.Index(s.Env, messages.ListenPid); i >= 0 {
		s.Env[i] += strconv.Itoa(os.Getpid())
	}
	env, err := syscall.SlicePtrFromStrings(s.Env)
	if err != nil {
		return err
	}
	if err := s.build(control); err != nil {
		return err
	}
	if s.Dir != "" {
		if err := os.Chdir(s.Dir); err != nil {
			return err
		}
	}
	if s.FixedLayout {
		_, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, addrNoRandomize, 0, 0) // containers may refuse
	}
	resetSignals()
	if s.Sandbox != nil {
		if err := s.enter(control); err != nil {
			return sandboxError(err)
		}
		s.closeInherited()
		lowerLimit(unix.RLIMIT_NPROC, s.MaxTasks)
	}
	lowerLimit(unix.RLIMIT_CORE, 0)
	lowerLimit(unix.RLIMIT_NOFILE, openFiles)
	// Nothing allocates from here on: the limit may be below what Go has mapped.
	if s.MemoryMB > 0 {
		lowerLimit(unix.RLIMIT_AS, uint64(s.MemoryMB)<<20)
	}
	if s.Ptrace {
		if _, _, errno := unix.RawSyscall(unix.SYS_PTRACE, unix.PTRACE_TRACEME, 0, 0); errno != 0 {
			return fmt.Errorf("ptrace is not allowed here (%w); check kernel.yama.ptrace_scope, or the container's seccomp profile", errno)
		}
	}
	_, _, errno := unix.RawSyscall(unix.SYS_EXECVE, uintptr(unsafe.Pointer(path)),
		uintptr(unsafe.Pointer(&args[0])), uintptr(unsafe.Pointer(&env[0])))
	return errno
}

// build sets up the namespaces, and lets the launcher reach into them.
func (s *stage) build(control *os.File) (err error) {
	var changes *os.File
	if s.Sandbox != nil {
		if changes, err = s.Sandbox.Build(); err != nil {
			return sandboxError(err)
		}
	}
	if s.Trial {
		if s.Sandbox.Level == sandbox.OwnMounts && !s.Sandbox.Covers() {
			return errors.New("no overlay can be mounted")
		}
		if s.Sandbox.Loopback() != nil {
			os.Exit(exitNoLoopback)
		}
		os.Exit(0)
	}
	if !s.Meet {
		return nil
	}
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	fds := []int{root}
	if changes != nil {
		defer changes.Close()
		fds = append(fds, int(changes.Fd()))
	}
	if err := sendFiles(control, fds...); err != nil {
		return err
	}
	return serveSockets(control)
}

// enter hands over the filter's descriptor, or says that it has none.
func (s *stage) enter(control *os.File) error {
	listener, err := s.Sandbox.Enter()
	switch {
	case err != nil || !s.Sandbox.Filtered():
		return err
	case listener < 0:
		_, err = control.Write([]byte{replyRefused, byte(unix.ENOSYS)})
		return err
	}
	return sendFiles(control, listener)
}

func sandboxError(err error) error { return fmt.Errorf("entering the sandbox: %w", err) }

// closeInherited keeps from the program the descriptors that our own parent left open.
func (s *stage) closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // we were started through /proc
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > unix.Stderr && !slices.Contains(s.Descriptors, fd) {
			syscall.CloseOnExec(fd)
		}
	}
}

// lowerLimit lowers a soft limit, which the kernel always allows.
func lowerLimit(resource int, to uint64) {
	var limit unix.Rlimit
	_ = unix.Getrlimit(resource, &limit)
	limit.Cur = min(limit.Cur, to)
	_ = unix.Setrlimit(resource, &limit)
}

// resetSignals undoes what exec would keep: ignored and blocked signals.
func resetSignals() {
	var byDefault [4]uint64           // a struct sigaction with SIG_DFL
	for signal := range uintptr(64) { // it fails only for SIGKILL and SIGSTOP, which have no other action
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal+1, uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil)
}

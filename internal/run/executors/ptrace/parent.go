package ptrace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
)

// parent is the program, stopped where it would first depend on its input. Each
// run is a fork of it.
type parent struct {
	process *launch.Process
	task    tracer.Task
	// resume makes a child repeat the system call at which the parent stopped.
	resume tracer.Registers
	// offsets has our copies of the files that start-up left open, which runs share.
	offsets map[int]int64
	command *command // nil unless each run has its own
}

// startLimit is ample for a slow start-up on a busy machine.
const startLimit = 20 * time.Second

var errParentGone = errors.New("the program ended, or took too long, before it looked at its input")

// startParent shares as much of start-up as it can. Each run has its own thread
// id, so that must not include the locking of a mutex that records its owner.
func startParent(l *launch.Launcher, program exec.Program) (*parent, error) {
	for limit, back := math.MaxInt, 1; ; back *= 2 {
		process, err := l.Start(launch.Options{Ptrace: true, FixedLayout: true, Bare: true, Private: true})
		if err != nil {
			return nil, err
		}
		p := &parent{process: process, task: tracer.Task(process.Pid), offsets: map[int]int64{}}
		timer := time.AfterFunc(startLimit, process.Kill)
		calls, tidAddr, err := p.runStartup(program, l, limit)
		settled := err == nil && (tidAddr == 0 || p.command != nil || !p.remembersTid(tidAddr))
		if settled {
			err = p.becomeForker(tidAddr)
		}
		timer.Stop()
		if settled && err == nil {
			p.keepOffsets()
			return p, nil
		}
		if p.close(); err != nil {
			return nil, err
		}
		limit = calls - back
	}
}

// remembersTid looks for the thread's id in the program's data, other than where
// the C library keeps it. A chance match costs one more start, with another id.
func (p *parent) remembersTid(tidAddr uint64) bool {
	const (
		largest = 64 << 20   // a larger mapping is address space in reserve
		idBits  = 0x3fffffff // a futex keeps flags in the others
	)
	sp := p.task.Registers().Rsp
	for _, m := range p.task.Mappings() {
		if m.Start <= sp && sp < m.End {
			m.Start = sp &^ 3
		}
		if !m.Write || m.End-m.Start > largest {
			continue
		}
		data := p.task.Read(m.Start, int(m.End-m.Start))
		for at := 0; at+4 <= len(data); at += 4 {
			if binary.LittleEndian.Uint32(data[at:])&idBits == uint32(p.task) && m.Start+uint64(at) != tidAddr {
				return true
			}
		}
	}
	return false
}

// nextSyscallStop runs to the entry to, or the exit from, a system call.
func (p *parent) nextSyscallStop() error {
	for signal := syscall.Signal(0); ; {
		p.task.ToSyscall(signal)
		e, err := tracer.Wait(p.task)
		if err != nil || e.Gone() {
			return errParentGone
		}
		if e.InSyscall() {
			return nil
		}
		signal = e.Signal()
	}
}

// runStartup stops on entry to the first call that runs cannot share, or after limit
// calls. It returns how many were made, and where the C library keeps the thread's id.
func (p *parent) runStartup(program exec.Program, l *launch.Launcher, limit int) (calls int, tidAddr uint64, err error) {
	if e, err := tracer.Wait(p.task); err != nil || e.Gone() {
		return 0, 0, errParentGone
	}
	p.task.Follow(0)
	if l.Delivery.Early {
		if p.command, err = planCommands(p.task); err != nil {
			return 0, 0, err
		}
		defer p.task.Poke(p.command.stop, p.command.replaced...)
	}
	classes := startUpClasses()
	for ; ; calls++ {
		if err := p.nextSyscallStop(); err != nil {
			return 0, 0, err
		}
		r := p.task.Registers()
		args := [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
		if p.command.reached(r.Rip) || p.command == nil && (calls >= limit || !shareable(classes[r.Orig_rax], args, p.task.Path, l.InputPath(), l.Delivery.Stem, l.Scratch())) {
			return calls, tidAddr, nil
		}
		if r.Orig_rax == unix.SYS_SET_TID_ADDRESS {
			tidAddr = r.Rdi
		}
		if err := p.nextSyscallStop(); err != nil {
			return 0, 0, err
		}
	}
}

// forker clones for ever, so that resuming the parent is all that a fork takes.
var forker = []byte{
	0xb8, unix.SYS_CLONE, 0, 0, 0, // again: mov eax, SYS_clone
	0x0f, 0x05, // syscall
	0x85, 0xc0, // test eax, eax
	0x79, 0xf5, // jns again
	0xcc,       // int3
	0xeb, 0xf2, // jmp again
}

// noSyscall in orig_rax keeps the kernel from restarting a call.
const noSyscall = ^uint64(0)

// becomeForker turns the pending call into an mmap, and points the parent at a forker there.
func (p *parent) becomeForker(tidAddr uint64) error {
	const syscallSize = 2
	r := p.task.Registers()
	p.resume = r
	p.resume.Rip, p.resume.Rax, p.resume.Orig_rax = r.Rip-syscallSize, r.Orig_rax, noSyscall

	r.Orig_rax, r.Rdi, r.Rsi, r.Rdx = unix.SYS_MMAP, 0, uint64(len(forker)), unix.PROT_READ|unix.PROT_EXEC
	r.R10, r.R8, r.R9 = unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, ^uint64(0), 0
	p.task.SetRegisters(&r)
	if err := p.nextSyscallStop(); err != nil {
		return err
	}
	if r = p.task.Registers(); int64(r.Rax) < 0 {
		return fmt.Errorf("mapping a page in the program: %w", syscall.Errno(-r.Rax))
	}
	p.task.Poke(r.Rax, forker...)
	// With CLONE_PARENT the children are ours, so the parent has none to reap.
	r.Rip, r.Orig_rax, r.Rsi, r.R10 = r.Rax, noSyscall, 0, tidAddr
	r.Rdi = unix.CLONE_PARENT | unix.CLONE_CHILD_SETTID | unix.CLONE_CHILD_CLEARTID | uint64(unix.SIGCHLD)
	p.task.SetRegisters(&r)
	return nil
}

// keepOffsets needs pidfd_getfd, of Linux 5.6.
func (p *parent) keepOffsets() {
	pidfd, err := unix.PidfdOpen(p.process.Pid, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(pidfd) }()
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.task))
	for _, entry := range entries {
		if theirs, _ := strconv.Atoi(entry.Name()); theirs > unix.Stderr {
			if fd, err := unix.PidfdGetfd(pidfd, theirs, 0); err == nil {
				p.offsets[fd], _ = unix.Seek(fd, 0, unix.SEEK_CUR)
			}
		}
	}
}

// fork returns a stopped child, ready to go on with the program.
func (p *parent) fork() (tracer.Task, error) {
	for fd, offset := range p.offsets {
		_, _ = unix.Seek(fd, offset, unix.SEEK_SET) // it fails on what has no offset
	}
	for forked := false; !forked; {
		p.task.Continue(0) // dropping signals that a run sent to its whole group
		e, err := tracer.Wait(p.task)
		if err != nil || e.Gone() {
			return 0, errParentGone
		}
		if e.Signal() == unix.SIGTRAP && int64(p.task.Registers().Rax) < 0 {
			return 0, fmt.Errorf("the program cannot fork: %w", syscall.Errno(-p.task.Registers().Rax))
		}
		forked = e.Kind() == unix.PTRACE_EVENT_FORK
	}
	child := tracer.Task(p.task.Message())
	if e, err := tracer.Wait(child); err != nil || e.Gone() {
		return 0, errParentGone
	}
	child.SetRegisters(&p.resume)
	return child, nil
}

func (p *parent) close() {
	p.process.Kill()
	for e, err := tracer.Wait(p.task); err == nil && !e.Gone(); {
		e, err = tracer.Wait(p.task)
	}
	p.process.Forget()
	for fd := range p.offsets {
		_ = unix.Close(fd) // it was only ever read
	}
}

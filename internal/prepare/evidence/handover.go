package evidence

import (
	"errors"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/messages"
)

// SocketUse is what a program does with a socket that it is started with.
type SocketUse struct {
	// Tries is set if it makes any call that fails, or asks what the socket is.
	Tries bool
	// Accepts and Reads are set if it gets a connection from the socket itself, or bytes.
	Accepts, Reads bool
	// AsksSender is set if it receives as from a socket that is not connected, and AsksPeer as from one that is.
	AsksSender, AsksPeer bool
}

// GiveSocket starts the original with a socket that has a handover, and sends it one message.
func GiveSocket(p exec.Program, socket messages.Socket) (SocketUse, error) {
	w := &socketWatch{descriptor: uint64(socket.Descriptors()[0])}
	p.Socket, p.HeapCheck, w.emulates = socket.String(), false, true
	w.failed = func(task tracer.Task, regs tracer.Registers) { w.Tries = w.Tries || w.isOn(task, regs) }
	if err := w.trace(p, baselineInput, w); err != nil && !errors.Is(err, ErrStuck) {
		return SocketUse{}, err
	}
	return w.SocketUse, nil
}

type socketWatch struct {
	tracing
	SocketUse
	descriptor uint64
	name       string // as /proc has it
}

func (w *socketWatch) started(root tracer.Task) { w.name = root.Proc().Descriptor(w.descriptor) }

func (w *socketWatch) executed(tracer.Task) {}

func (w *socketWatch) trap(tracer.Task) bool { return false }

func (w *socketWatch) isOn(task tracer.Task, regs tracer.Registers) bool {
	return task.Proc().Descriptor(regs.Rdi) == w.name
}

func (w *socketWatch) returned(task tracer.Task, regs tracer.Registers) {
	if !w.isOn(task, regs) {
		return
	}
	switch regs.Orig_rax {
	case unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		w.Accepts = true
	case unix.SYS_GETPEERNAME:
		w.Tries, w.AsksPeer = true, true
	case unix.SYS_GETSOCKNAME, unix.SYS_GETSOCKOPT, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX:
		w.Tries = true
	case unix.SYS_RECVFROM:
		w.AsksSender = w.AsksSender || regs.R8 != 0
	case unix.SYS_RECVMSG, unix.SYS_RECVMMSG:
		name, _ := task.Word(regs.Rsi)
		w.AsksSender = w.AsksSender || name != 0
	}
	w.Reads = w.Reads || readFrom(task, regs) == w.name
}

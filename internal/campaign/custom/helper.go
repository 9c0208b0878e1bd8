package custom

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/secrets"
	"spotfuzz/internal/target/abi"
)

//go:generate go run spotfuzz/internal/dev/cbuild program helper.elf c/*.c

//go:embed helper.elf
var helperCode []byte

// helper is the process that a library is loaded into.
type helper struct {
	cmd               *osexec.Cmd
	requests, replies *os.File
	reader            *bufio.Reader
	stderr            lastLine
	buffer            []byte
}

// lastLine keeps the end of what a process prints.
type lastLine struct{ text []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	const kept = 300 // bytes
	l.text = append(l.text, p...)
	l.text = l.text[max(len(l.text)-kept, 0):]
	return len(p), nil
}

func (l *lastLine) String() string {
	text := bytes.TrimSpace(l.text)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}

func startHelper(library string, env []string) (_ *helper, err error) {
	// These are the helper's, and closed here once it has them.
	var theirs [4]*os.File
	defer func() {
		for _, file := range theirs {
			_ = file.Close() // a nil file only returns an error
		}
	}()
	fd, err := unix.MemfdCreate("spotfuzz-mutator", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	h := new(helper)
	var failures [4]error
	theirs[0], h.requests, failures[0] = os.Pipe()
	h.replies, theirs[1], failures[1] = os.Pipe()
	theirs[2] = os.NewFile(uintptr(fd), "spotfuzz-mutator")
	_, failures[2] = theirs[2].Write(helperCode)
	// AFL++'s inline functions read random bytes from a descriptor that its state names, and zeros name stdin.
	theirs[3], failures[3] = os.Open("/dev/urandom")
	if err = errors.Join(failures[:]...); err == nil {
		h.cmd = &osexec.Cmd{
			Path: fmt.Sprint("/proc/self/fd/", abi.MutatorReplyFD+1), Args: []string{"spotfuzz-mutator", library}, Env: append(secrets.Environment("AFL_*", "TMPDIR"), env...),
			ExtraFiles: theirs[:3], Stdin: theirs[3], Stderr: &h.stderr, WaitDelay: time.Second,
			SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, // Ctrl-C is for us alone
		}
		err = secrets.Without(h.cmd.Start, library)
	}
	if err != nil {
		return nil, errors.Join(err, h.requests.Close(), h.replies.Close())
	}
	h.reader = bufio.NewReaderSize(h.replies, 64<<10)
	return h, nil
}

// ask sends a request and returns the reply, whose blobs last until the next one.
// After an error the helper is gone, and the error says what became of it.
func (h *helper) ask(request abi.MutatorMessage, blobs [][]byte, limit time.Duration) (value uint32, out [][]byte, err error) {
	deadline := time.Now().Add(limit)
	err = errors.Join(h.requests.SetWriteDeadline(deadline), h.replies.SetReadDeadline(deadline), h.send(request, blobs))
	if err == nil {
		value, out, err = h.receive(request)
	}
	if err == nil {
		return value, out, nil
	}
	what := h.stop()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		what = fmt.Sprintf("hung for %v", limit)
	}
	if line := h.stderr.String(); line != "" {
		what += fmt.Sprintf(" (it printed %q)", line)
	}
	return 0, nil, errors.New(what)
}

func (h *helper) send(request abi.MutatorMessage, blobs [][]byte) error {
	request.Blobs = uint32(len(blobs))
	message, err := binary.Append(nil, binary.LittleEndian, request)
	for _, blob := range blobs {
		message = append(binary.LittleEndian.AppendUint32(message, uint32(len(blob))), blob...)
	}
	if err == nil {
		_, err = h.requests.Write(message)
	}
	return err
}

func (h *helper) receive(request abi.MutatorMessage) (value uint32, blobs [][]byte, err error) {
	const longestComplaint = 1 << 16
	var reply abi.MutatorMessage
	if err := binary.Read(h.reader, binary.LittleEndian, &reply); err != nil {
		return 0, nil, err
	}
	// A mutator that writes out of bounds may have spoiled the reply.
	if reply.Call != request.Call || reply.Blobs > maxBatch {
		return 0, nil, io.ErrUnexpectedEOF
	}
	h.buffer = h.buffer[:0]
	for range reply.Blobs {
		var length [4]byte
		_, err := io.ReadFull(h.reader, length[:])
		size, start := int(binary.LittleEndian.Uint32(length[:])), len(h.buffer)
		if err != nil || size > max(int(request.MaxSize), longestComplaint) {
			return 0, nil, errors.Join(err, io.ErrUnexpectedEOF)
		}
		h.buffer = slices.Grow(h.buffer, size)[:start+size]
		if _, err := io.ReadFull(h.reader, h.buffer[start:]); err != nil {
			return 0, nil, err
		}
		blobs = append(blobs, slices.Clip(h.buffer[start:]))
	}
	return reply.Value, blobs, nil
}

// stop ends the helper and what it has started, and says how it ended.
func (h *helper) stop() string {
	_ = unix.Kill(-h.cmd.Process.Pid, unix.SIGKILL) // it may have ended by itself
	_, _, _ = h.cmd.Wait(), h.requests.Close(), h.replies.Close()
	status := h.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return "died of " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}

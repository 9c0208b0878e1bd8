package feed

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/run/launch"
)

// failure is how a program ended that gave up before it had read a byte of its input.
type failure struct {
	program exec.Program
	outcome launch.Outcome
	evidence.Outset
}

// lastFailed returns the failed call that is likely to be why: one that the program
// names, or one to write or to connect, which are seldom made just to see.
func (f *failure) lastFailed() (evidence.Failure, bool) {
	output := slices.Concat(f.outcome.Stderr, f.outcome.Stdout)
	for _, call := range slices.Backward(f.Failures) {
		if call.Writes || call.Verb != "open" || len(output) == 0 || bytes.Contains(output, []byte(filepath.Base(call.Path))) {
			return call, true
		}
	}
	return evidence.Failure{}, false
}

// certain reports whether no input could have taken the program further, in a campaign's runs.
func (f *failure) certain() bool {
	call, found := f.lastFailed()
	if call.Writes && (call.Errno == unix.EROFS || call.Errno == unix.EOVERFLOW || !launch.WritesSucceed(f.program)) {
		return false // the simulated kernel lets it write
	}
	return !f.Measures || f.AsksDisplay || found && call.Late && call.Writes
}

// hasCause reports whether more is known than that the program ends, as it also does on a wrong option.
func (f *failure) hasCause() bool {
	_, found := f.lastFailed()
	return found || f.Opens || f.needsDisplay() || f.outcome.Status == exec.Crashed
}

func (f *failure) needsDisplay() bool {
	printed := bytes.ToLower(slices.Concat(f.outcome.Stderr, f.outcome.Stdout))
	return f.AsksDisplay || f.Display && !bytes.Contains(printed, []byte("usage"))
}

// describe ends with advice, or with otherwise if it knows of no cause.
func (f *failure) describe(otherwise string) string {
	text := fmt.Sprintf("`%s` fails before it reads its input: it exits with status %d", safetext.Shell(f.program.Args...), f.outcome.ExitCode)
	if f.outcome.Signal != 0 {
		text = fmt.Sprintf("`%s` fails before it reads its input, so every seed crashes the program: it dies of %s", safetext.Shell(f.program.Args...), unix.SignalName(f.outcome.Signal))
	}
	call, found := f.lastFailed()
	if found {
		text += fmt.Sprint(", after it ", call)
	}
	advice := "Make it run by itself first. It gets only plain variables; --env passes on others"
	switch {
	case f.AsksDisplay || f.needsDisplay() && !call.Writes:
		advice = "It uses X11 or Wayland, and no display is in its reach. Choose its batch or headless mode, " +
			"such as --env QT_QPA_PLATFORM=offscreen for Qt, or fuzz its parser alone with --function"
	case call.Writes:
		advice = "Have it write somewhere else, or work in a folder that you may write to"
	case !f.hasCause():
		advice += ".\n" + otherwise
	}
	return text + Quote(slices.Concat(f.outcome.Stderr, f.outcome.Stdout)) + "\n" + advice
}

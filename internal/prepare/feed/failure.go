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

// failure describes a run that failed before it read any input.
type failure struct {
	program exec.Program
	outcome launch.Outcome
	evidence.Outset
}

// lastFailed returns the failed system call that is the likely cause. Programs often probe for
// optional files, so a failed open for reading counts only if the output names the file, or is empty.
func (f *failure) lastFailed() (evidence.Failure, bool) {
	output := slices.Concat(f.outcome.Stderr, f.outcome.Stdout)
	for _, call := range slices.Backward(f.Failures) {
		if call.Writes || call.Verb != "open" || len(output) == 0 || bytes.Contains(output, []byte(filepath.Base(call.Path))) {
			return call, true
		}
	}
	return evidence.Failure{}, false
}

// certain reports whether every input would fail in the same way during a campaign.
func (f *failure) certain() bool {
	call, found := f.lastFailed()
	if call.Writes && (call.Errno == unix.EROFS || call.Errno == unix.EOVERFLOW || !launch.WritesSucceed(f.program)) {
		return false // the simulated kernel lets it write
	}
	return !f.Measures || f.AsksDisplay || found && call.Late && call.Writes
}

// hasCause reports whether a cause is known. Without one, a wrong option is as likely as any.
func (f *failure) hasCause() bool {
	_, found := f.lastFailed()
	return found || f.Opens || f.needsDisplay() || f.outcome.Status == exec.Crashed
}

func (f *failure) needsDisplay() bool {
	printed := bytes.ToLower(slices.Concat(f.outcome.Stderr, f.outcome.Stdout))
	return f.AsksDisplay || f.Display && !bytes.Contains(printed, []byte("usage"))
}

// describe explains the failure and gives advice. It adds the advice in otherwise if no cause is known.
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

package forkserver

import (
	"errors"
	"fmt"
	"io"

	"spotfuzz/internal/target/abi"

	"golang.org/x/sys/unix"
)

var (
	errNoHello = errors.New("before its fork server started")
	errThreads = errors.New("has threads where runs should start, and a fork would lose them; choose an earlier --entry, or none")
)

// explain stops a program whose server did not greet us, and says why.
func (s *server) explain(cause error) error {
	status := s.stop()
	name := s.program.Path
	var what string
	switch {
	case errors.Is(cause, errLate):
		what = "timed out"
	case !errors.Is(cause, io.EOF):
		return fmt.Errorf("%s %w", name, cause)
	case status.Signaled():
		what = "died of " + unix.SignalName(status.Signal())
	default:
		what = fmt.Sprintf("exited with status %d", status.ExitStatus())
	}
	advice := "check that it runs by itself and finds its libraries"
	switch {
	case s.agent.setup.Start == abi.StartAtPoint:
		advice = "it must reach the --entry or --function on the first seed"
	case s.program.MemoryMB != 0:
		advice = fmt.Sprintf("raise the memory limit of %d MB (-m), or %s", s.program.MemoryMB, advice)
	}
	return fmt.Errorf("%s %s %w; %s", name, what, errNoHello, advice)
}

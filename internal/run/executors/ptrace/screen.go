package ptrace

import (
	"time"

	"spotfuzz/exec"
)

// Screen runs the original with no breakpoints. Its runs share one start-up and one
// sandbox, so each takes a small part of the time of a fresh start.
type Screen struct{ executor *executor }

// StartScreen starts the program of cfg. It needs nothing of the target folder.
func StartScreen(cfg exec.Config) (*Screen, error) {
	cfg.Timeout = time.Second // a program that really waits would hold its caller up
	e, err := startWith(cfg, nil)
	if err != nil {
		return nil, err
	}
	return &Screen{e}, nil
}

// Doubts reports whether an input faults, even if a handler takes that, or exits with another code than this.
func (s *Screen) Doubts(input []byte, exitCode int) (doubts bool, err error) {
	s.executor.thread.Do(func() {
		var r *run
		var result exec.Result
		if r, result, err = s.executor.execute(s.executor.launcher.Delivery.Parse(input), unseen); err == nil {
			doubts = r.faulted || result.Status == exec.Crashed || result.Status == exec.Exited && result.ExitCode != exitCode
		}
	})
	return doubts, err
}

// Close ends the program.
func (s *Screen) Close() error { return s.executor.Close() }

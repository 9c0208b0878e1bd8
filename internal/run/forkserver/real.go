package forkserver

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/syscalls"
	"spotfuzz/internal/target/abi"
)

// realCall is the number of a system call that the simulated kernel cannot answer truly.
type realCall uint32

func (c realCall) Error() string {
	if c == abi.NoCall {
		return "the simulated kernel cannot run it; that needs Linux 5.11 and 2 GiB of address space"
	}
	return fmt.Sprintf("the simulated kernel cannot answer the program's %s truly", syscalls.Name(int(c)))
}

// realRuns are those that a server hands to the real kernel. They are runs of
// the same build, from its entry point, so they count edges or log as others do.
type realRuns struct {
	server *Server // nil until the first
	count  uint64
	note   string
}

func (r *realRuns) explain(cause string) { r.note = "runs go to the real kernel, since " + cause }

// The log and the control belong to the simulating server.
func (r *realRuns) close() error {
	if r.server == nil {
		return nil
	}
	r.server.stop()
	return errors.Join(r.server.agent.segment.close(), r.server.launcher.Close())
}

// leaveSimulation makes all of a server's runs real.
func (s *Server) leaveSimulation(cause string) {
	s.stop()
	s.simulated = false
	s.real.explain(cause)
	s.options.File, s.options.Files = s.agent.programs[1], nil
	s.options.Private = true
}

// RunReal runs an input on the real kernel, for a system call that stopped it on the simulated one.
func (s *Server) RunReal(input []byte, call int) (exec.Result, error) {
	s.real.count++
	s.real.explain(realCall(call).Error())
	if s.real.server == nil {
		launcher, err := launch.New(s.launched)
		if err != nil {
			return exec.Result{}, err
		}
		twin := &Server{program: s.program, launcher: launcher, options: s.options, maxInput: s.maxInput, log: s.log, mapSize: s.mapSize}
		if err := twin.share(s.agent.setup, s.agent.programs); err != nil {
			return exec.Result{}, errors.Join(err, launcher.Close())
		}
		twin.agent.first = s.agent.first
		twin.leaveSimulation("")
		s.real.server = twin
	}
	// Such a run also pays for start-up, and for its short sleeps.
	s.real.server.timeout = s.timeout + 2*s.startUp + 100*time.Millisecond
	clear(s.log.mem[:s.mapSize])
	return s.real.server.Run(input)
}

// childsCrash returns a signal that has ended more of a real run's processes than it does by design, or 0.
func (s *Server) childsCrash() syscall.Signal {
	if !s.hasAgent {
		return 0
	}
	for signal, count := range s.agent.shared.Notes.Deaths {
		if count > s.agent.setup.ExpectedDeaths[signal] {
			return syscall.Signal(signal)
		}
	}
	return 0
}

// talksForReal reports whether each run is a process of its own, which gets its messages over real sockets.
func (s *Server) talksForReal() bool { return s.agent != nil && !s.simulated && s.program.Socket != "" }

func (s *Server) talkForReal(input []byte) (exec.Result, error) {
	s.agent.shared.Setup = abi.Setup{} // with no agent, a breakpoint would be a crash
	outcome, err := s.launcher.Run(s.options, input, max(s.timeout, time.Second))
	return outcome.Result, err
}

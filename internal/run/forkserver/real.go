package forkserver

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/syscalls"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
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
	twin  *server // nil until the first
	count uint64
	note  string
}

func (r *realRuns) explain(cause string) { r.note = "runs go to the real kernel, since " + cause }

// run takes an input of s's, for a system call that stopped it on the simulated kernel.
func (r *realRuns) run(s *server, in input.Input, call int) (exec.Result, error) {
	if s.agent.setup.Ordered != 0 {
		return s.giveUpOrder(realCall(call).Error()), nil
	}
	if s.onlySimulated {
		return s.passOver(), nil
	}
	r.count++
	r.explain(realCall(call).Error())
	if r.twin == nil {
		launcher, err := launch.New(s.launched)
		if err != nil {
			return exec.Result{}, err
		}
		twin := &server{program: s.program, launcher: launcher, options: s.options, segment: s.segment, log: s.log, edges: s.edges}
		if err := twin.share(s.agent.setup, s.agent.programs, nil); err != nil {
			return exec.Result{}, errors.Join(err, launcher.Close())
		}
		twin.agent.first, twin.agent.shared.Guest = s.agent.first, s.agent.shared.Guest
		if s.guest != nil {
			twin.guest = &guest{qemu: s.guest.qemu, plain: s.guest.plain}
		}
		twin.leaveSimulation("")
		r.twin = twin
	}
	// Such a run also pays for start-up, and for its short sleeps.
	r.twin.timeout = s.timeout + 2*s.startUp + 100*time.Millisecond
	s.log.clear()
	return r.twin.fork(in, false)
}

var toldOfOrders sync.Once

// giveUpOrder is the result of a run whose order of threads the real kernel would not keep. It is not made, and finds nothing.
func (s *server) giveUpOrder(cause string) exec.Result {
	toldOfOrders.Do(func() { launch.Warn("orders of threads are not tried on some inputs, since " + cause) })
	s.log.clear()
	return exec.Result{}
}

// The log belongs to the simulating server.
func (r *realRuns) close() error {
	if r.twin == nil {
		return nil
	}
	r.twin.stop()
	return errors.Join(r.twin.agent.close(), r.twin.launcher.Close())
}

// leaveSimulation makes all of a server's runs real.
func (s *server) leaveSimulation(cause string) {
	s.stop()
	s.simulated = false
	s.real.explain(cause)
	if s.options.Private = true; s.guest != nil && s.guest.plain != nil {
		if options, err := s.guest.plain.Untraced(s.options); err == nil { // QEMU's own -L does part of the work
			s.options, s.guest.plain = options, nil
		}
	}
	switch {
	case s.guest == nil:
		if s.options.File, s.options.Files = s.agent.programs[1], nil; s.runsAlone() {
			s.agent.setup.Alone = 1
		}
	case s.runsAlone():
		s.agent.setup.GuestKernel = abi.GuestRealOnce
	default:
		s.agent.setup.GuestKernel = abi.GuestRealForks
	}
}

// runsAlone reports whether each run is a process of its own, since the program would never end by itself, or has its own command.
func (s *server) runsAlone() bool {
	return !s.simulated && (s.launcher.Delivery.Serves || s.launcher.Delivery.Early)
}

func (s *server) runAlone(in input.Input) (exec.Result, error) {
	if s.agent.restart(in); s.agent.setup.AgentSize == 0 {
		s.agent.shared.Setup = abi.Setup{} // with no agent, a breakpoint would be a crash
	}
	clear(s.agent.shared.Notes.Deaths[:])
	s.options.Waiting = converse.Patient
	outcome, err := s.launcher.Run(s.options, in, max(s.timeout, time.Second))
	if signal := s.agent.childsCrash(); signal != 0 {
		outcome.Status, outcome.Signal = exec.Crashed, signal
	}
	return outcome.Result, err
}

package forkserver

import (
	"syscall"
	"time"

	"spotfuzz/internal/target/abi"
)

// maxAttempts bounds the repeats of one input. Each finds another spin-wait or an earlier start.
const maxAttempts = len(abi.Notes{}.Spins) + 8

// leastPatience is how long a run may sleep before it counts as a hang, unless the
// time-out is longer. Sleeping costs nothing, so it is far more than programs sleep on their way to an answer.
const leastPatience = time.Minute

func (s *Server) patience() uint64 { return uint64(max(leastPatience, s.timeout)) }

// simulatedEnding turns the end of a real child into that of the run which it
// simulated. again says that the run has to be repeated.
func (s *Server) simulatedEnding(child syscall.WaitStatus, killed bool) (status syscall.WaitStatus, overdue, again bool) {
	if !child.Exited() {
		return child, killed, false
	}
	detail := uint32(s.agent.shared.Outcomes[0].Status)
	switch abi.Stop(child.ExitStatus()) {
	case abi.StopDone, abi.StopFault:
		return syscall.WaitStatus(detail), false, false
	case abi.StopStuck:
		return syscall.WaitStatus(syscall.SIGKILL), true, false
	case abi.StopNeedsParent:
		s.stop()
		s.agent.setup.StartFork = detail
		again = true
	case abi.StopRetry:
		clear(s.log.mem[:s.mapSize])
		again = true
	}
	return syscall.WaitStatus(syscall.SIGKILL), false, again
}

func (s *Server) notes() *abi.Notes {
	if s.agent == nil {
		return new(abi.Notes)
	}
	return &s.agent.shared.Notes
}

// TakeCalls returns the kinds of system call that runs have made since the last call.
func (s *Server) TakeCalls() (kinds abi.CallKinds) {
	notes := s.notes()
	kinds, notes.Kinds = notes.Kinds, kinds
	return kinds
}

// TakeFault returns the last instruction that has faulted since it was last called, or 0.
func (s *Server) TakeFault() (addr uint64) {
	notes := s.notes()
	addr, notes.FaultAt = notes.FaultAt, 0
	return addr
}

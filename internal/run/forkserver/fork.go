package forkserver

import (
	"errors"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// maxAttempts bounds the repeats of one input. Each finds another spin-wait or an earlier start.
const maxAttempts = len(abi.Notes{}.Spins) + 8

// fork runs one input in a fresh child, and leaves its log to be read.
func (s *server) fork(in input.Input, warm bool) (exec.Result, error) {
	defer s.agent.shed()
	for attempt, waited := 0, time.Duration(0); ; attempt++ {
		if err := s.ready(in); err != nil {
			return exec.Result{}, err
		}
		if !s.simulated && s.agent.setup.Ordered != 0 {
			return s.giveUpOrder("the program needs the real kernel to start"), nil
		}
		if !s.simulated && (s.onlySimulated || in.Has(input.Fault)) {
			return s.passOver(), nil
		}
		if s.runsAlone() {
			return s.runAlone(in)
		}
		if !s.translate() {
			continue
		}
		if err := s.deliver(in); err != nil {
			return exec.Result{}, err
		}
		began, translated := time.Now(), s.translations().Nanos
		status, overdue, err := s.link.fork(warm, s.timeout)
		switch {
		case errors.Is(err, errFork): // another worker's run may have used up the processes, or the memory
			const pause = 50 * time.Millisecond
			if waited += pause; waited > grace {
				return exec.Result{}, err
			}
			time.Sleep(pause)
			attempt--
			continue
		case err != nil:
			// Twice in a row is the input's doing, and the server's end is the run's.
			if status, overdue = s.stop(), errors.Is(err, errLate); attempt == 0 {
				continue
			}
		case s.simulated && status.Exited() && abi.Stop(status.ExitStatus()) == abi.StopReal:
			return s.real.run(s, in, s.agent.detail(0))
		case s.simulated && status.Exited():
			var again bool
			if status, overdue, again = s.simulatedEnding(abi.Stop(status.ExitStatus())); again && attempt < maxAttempts {
				continue
			} else if again {
				return s.real.run(s, in, abi.NoCall)
			}
		case !s.simulated && s.link.afl == nil:
			if signal := s.agent.childsCrash(); signal != 0 {
				status, overdue = syscall.WaitStatus(signal), false
			}
		}
		result := launch.Judge(s.program, status, overdue)
		result.Duration = time.Since(began)
		result.Duration -= time.Duration(min(s.translations().Nanos-translated, uint64(result.Duration)))
		return result, nil
	}
}

// deliver puts the input where the next child finds it.
func (s *server) deliver(in input.Input) error {
	if s.link.afl == nil {
		s.agent.load([]input.Input{in})
		s.agent.shared.Progress.Patience = patience(s.timeout)
		clear(s.agent.shared.Notes.Deaths[:])
	}
	if s.simulated {
		return nil
	}
	return s.launcher.SetInput(in)
}

// patience is how long a run may sleep before it counts as a hang. Sleeping costs
// nothing, so it is far more than programs sleep on their way to an answer.
func patience(timeout time.Duration) uint64 { return uint64(max(time.Minute, timeout)) }

// simulatedEnding turns the stop of a real child into the end of the run which it
// simulated. again says that the run has to be repeated.
func (s *server) simulatedEnding(stop abi.Stop) (status syscall.WaitStatus, overdue, again bool) {
	switch stop {
	case abi.StopDone, abi.StopFault:
		return syscall.WaitStatus(s.agent.detail(0)), false, false
	case abi.StopStuck:
		overdue = true
	case abi.StopNeedsParent:
		s.agent.setup.StartFork, again = uint32(s.agent.detail(0)), true
		s.stop()
	case abi.StopRetry:
		s.log.clear()
		again = true
	}
	return syscall.WaitStatus(syscall.SIGKILL), overdue, again
}

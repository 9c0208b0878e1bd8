package forkserver

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// ErrNoWorker wraps the reason why a program cannot have a snapshot worker.
var ErrNoWorker = errors.New("no snapshot")

// Load makes sure that the snapshot worker is up, and gives it as many inputs as
// it can hold. It returns how many.
func (s *Server) Load(inputs [][]byte) (int, error) {
	if err := s.checkSize(inputs[0]); err != nil {
		return 0, err
	}
	if err := s.Ready(inputs[0]); err != nil {
		return 0, err
	}
	if !s.hasWorker {
		if err := s.startWorker(); err != nil {
			return 0, fmt.Errorf("%w: %w", ErrNoWorker, err)
		}
	}
	return s.agent.load(inputs), nil
}

func (s *Server) startWorker() error {
	switch {
	case !s.simulated:
		return errors.New(s.real.note)
	case !cpu.X86.HasAVX2:
		return errors.New("the processor lacks AVX2")
	case s.mapSize > abi.AFLMaxMap:
		return fmt.Errorf("the program has over %d edges", abi.AFLMaxMap)
	}
	// A worker that was killed may have left its last command unread.
	if s.workerCommands.unread() {
		s.stop()
		if err := s.Ready(nil); err != nil {
			return err
		}
	}
	command := abi.Command{Kind: abi.CommandStartWorker}
	var reply abi.Reply
	err := s.commands.send(bytesOf(&command))
	if err == nil {
		err = s.replies.receive(bytesOf(&reply), grace)
	}
	if err != nil {
		s.stop()
		return err
	}
	if s.hasWorker = reply.Kind == abi.ReplyWorker; !s.hasWorker {
		return errors.New("it needs 3 GiB of address space")
	}
	return nil
}

// Work runs the first count loaded inputs in the worker, for about BatchTime at
// most. It returns how many ran with nothing to note, and what stopped the next.
func (s *Server) Work(count int) (int, abi.Stop) {
	return s.work(abi.Command{Kind: abi.CommandBatch, End: uint32(count), Limit: uint64(BatchTime)})
}

// WorkOne runs the first loaded input in the worker, and leaves its counters or log.
func (s *Server) WorkOne() abi.Stop {
	_, stop := s.work(abi.Command{Kind: abi.CommandSingle, End: 1})
	return stop
}

// TakeFullPath makes the worker's later runs do without shortcuts, or use them again.
func (s *Server) TakeFullPath(full bool) { s.fullPath = full }

func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail
	return time.Duration(now.Nano())
}

func (s *Server) work(command abi.Command) (int, abi.Stop) {
	progress := &s.agent.shared.Progress
	*progress = abi.Progress{CrashStatus: uint32(s.program.CrashExitCode) << 8, Patience: s.patience()}
	if s.fullPath {
		progress.FullPath = 1
	}
	stop := abi.StopDied
	if s.workerCommands.send(bytesOf(&command)) == nil {
		stop = s.awaitWorker(progress)
	} else {
		s.stop()
	}
	s.shed()
	// The program can write to all that the worker reports, so none of it is trusted.
	done := progress.Run
	if stop == abi.StopRetry && done == command.End {
		done-- // the batch ended as the worker was killed
	}
	if stop > abi.StopDied || done > command.End || done == command.End && stop != abi.StopDone || done == 0 && stop == abi.StopDone {
		s.killWorker()
		return 0, abi.StopDied
	}
	return int(done), stop
}

func (s *Server) awaitWorker(progress *abi.Progress) abi.Stop {
	for wait, waited := s.timeout, time.Duration(0); ; {
		var reply abi.Reply
		switch err := s.replies.receive(bytesOf(&reply), wait); {
		case err == nil && reply.Kind == abi.ReplyWorker:
			return abi.Stop(reply.Value)
		case err == nil:
			s.hasWorker = false
			return abi.StopDied
		case !errors.Is(err, errLate):
			s.stop()
			return abi.StopDied
		}
		waited += wait
		run, began := progress.Run, time.Duration(progress.Began)
		if wait = min(s.timeout, began+s.timeout-monotonic()); began == 0 { // it has not been scheduled yet
			wait = s.timeout
		}
		if wait > 0 && waited < s.timeout+grace {
			continue
		}
		if finished := s.killWorker(); finished || progress.Run != run {
			return abi.StopRetry
		}
		return abi.StopOverdue
	}
}

// killWorker reports whether the worker finished its batch first.
func (s *Server) killWorker() (finished bool) {
	if !s.hasWorker {
		return false
	}
	s.hasWorker = false
	command := abi.Command{Kind: abi.CommandKillWorker}
	err := s.commands.send(bytesOf(&command))
	for err == nil {
		var reply abi.Reply
		if err = s.replies.receive(bytesOf(&reply), grace); err == nil && reply.Kind == abi.ReplyWorkerGone {
			return finished
		}
		finished = true
	}
	s.stop()
	return finished
}

// Outcome stores in r how a loaded input ended in the worker.
func (s *Server) Outcome(index int, r *exec.Result) {
	outcome := &s.agent.shared.Outcomes[index]
	if status := syscall.WaitStatus(outcome.Status); status.Exited() && s.program.CrashExitCode == 0 {
		*r = exec.Result{ExitCode: status.ExitStatus()}
	} else {
		*r = launch.Judge(s.program, status, false)
	}
	r.Path, r.Duration = outcome.Path, time.Duration(outcome.Nanos)
}

// Detail returns the system call that stopped a loaded input.
func (s *Server) Detail(index int) int { return int(s.agent.shared.Outcomes[index].Status) }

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
	"spotfuzz/internal/target/input"
)

// errNoWorker wraps the reason why a program cannot have a snapshot worker.
var errNoWorker = errors.New("no snapshot")

// worker drives a server's snapshot worker, and starts it again when it has died.
type worker struct{ server *server }

// run runs as many inputs as the worker can hold, for about BatchTime at most, or the first
// alone, whose log it then leaves. It returns how many ran with nothing to note, and what stopped the next.
func (w worker) run(r *exec.Request, inputs []input.Input, alone bool) (int, abi.Stop, error) {
	s := w.server
	if err := s.ready(inputs[0]); err != nil {
		return 0, 0, err
	}
	if w.renew(); s.link == nil || !s.link.hasWorker {
		if err := w.start(inputs[0]); err != nil {
			return 0, 0, fmt.Errorf("%w: %w", errNoWorker, err)
		}
	}
	command := abi.Command{Kind: abi.CommandBatch, Limit: uint64(exec.BatchTime)}
	if alone {
		inputs, command = inputs[:1], abi.Command{Kind: abi.CommandSingle}
	}
	command.End = uint32(s.agent.load(inputs))
	shared := max(r.Shared-s.agent.form.CountExtras(inputs[0]), 0)
	progress := &s.agent.shared.Progress
	*progress = abi.Progress{CrashStatus: uint32(s.program.CrashExitCode) << 8, Patience: patience(s.timeout), SharedParts: uint32(shared), CutAt: uint64(r.CutAt), Leash: uint64(r.Leash)}
	if !r.Shortcuts {
		progress.FullPath = 1
	}
	stop := abi.StopDied
	defer w.noteWaste(s.translations().Nanos, s.translations().Avoidable)
	if s.link.workerCommands.send(bytesOf(&command)) == nil {
		stop = w.await(progress)
	} else {
		s.stop()
	}
	s.agent.shed()
	// The program can write to all that the worker reports, so none of it is trusted.
	done := progress.Run
	if stop == abi.StopRetry && done == command.End {
		done-- // the batch ended as the worker was killed
	}
	if stop > abi.StopDied || done > command.End || done == command.End && stop != abi.StopDone || done == 0 && stop == abi.StopDone {
		w.kill()
		return 0, abi.StopDied, nil
	}
	return int(done), stop, nil
}

func (w worker) start(in input.Input) error {
	s := w.server
	switch {
	case !s.simulated:
		return errors.New(s.real.note)
	case !cpu.X86.HasAVX2:
		return errors.New("the processor lacks AVX2")
	case s.edges > abi.AFLMaxMap:
		return fmt.Errorf("the program has over %d edges", abi.AFLMaxMap)
	}
	// A worker that was killed may have left its last command unread.
	if s.link == nil || s.link.workerCommands.unread() || !s.translate() {
		s.stop()
		if err := s.ready(in); err != nil {
			return err
		}
		return w.start(in)
	}
	var reply abi.Reply
	err := s.link.send(abi.Command{Kind: abi.CommandStartWorker})
	if err == nil {
		reply, err = s.link.receive(grace)
	}
	if err != nil {
		s.stop()
		return err
	}
	if s.link.hasWorker = reply.Kind == abi.ReplyWorker; !s.link.hasWorker {
		return errors.New("it needs 3 GiB of address space")
	}
	return nil
}

func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail
	return time.Duration(now.Nano())
}

func (w worker) await(progress *abi.Progress) abi.Stop {
	link, timeout := w.server.link, w.server.timeout
	for wait, waited := timeout, time.Duration(0); ; {
		switch reply, err := link.receive(wait); {
		case err == nil && reply.Kind == abi.ReplyWorker:
			return abi.Stop(reply.Value)
		case err == nil:
			link.hasWorker = false
			return abi.StopDied
		case !errors.Is(err, errLate):
			w.server.stop()
			return abi.StopDied
		}
		waited += wait
		run, began := progress.Run, time.Duration(progress.Began)
		if wait = min(timeout, began+timeout-monotonic()); began == 0 { // it has not been scheduled yet
			wait = timeout
		}
		if wait > 0 && waited < timeout+grace {
			continue
		}
		if finished := w.kill(); finished || progress.Run != run {
			return abi.StopRetry
		}
		return abi.StopOverdue
	}
}

// kill reports whether the worker finished its batch first.
func (w worker) kill() (finished bool) {
	link := w.server.link
	if link == nil || !link.hasWorker {
		return false
	}
	link.hasWorker = false
	for err := link.send(abi.Command{Kind: abi.CommandKillWorker}); err == nil; finished = true {
		var reply abi.Reply
		if reply, err = link.receive(grace); err == nil && reply.Kind == abi.ReplyWorkerGone {
			return finished
		}
	}
	w.server.stop()
	return finished
}

// outcome stores in r how one input of the last batch ended.
func (w worker) outcome(index int, r *exec.Result) {
	s := w.server
	outcome := &s.agent.shared.Outcomes[index]
	if status := syscall.WaitStatus(outcome.Status); status.Exited() && s.program.CrashExitCode == 0 {
		*r = exec.Result{ExitCode: status.ExitStatus()}
	} else {
		*r = launch.Judge(s.program, status, false)
	}
	r.Path, r.Duration, r.StartUp = outcome.Path, time.Duration(outcome.Nanos), time.Duration(outcome.StartUp)
	r.Messages = int(outcome.Messages)
}

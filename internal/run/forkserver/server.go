// Package forkserver runs a program under a fork server: our agent in a rewritten
// program, or AFL's in QEMU.
package forkserver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// grace is how long a server may take to start or answer, beyond a run's time.
// Like AFL's, it is ample for a slow start-up on a busy machine.
const grace = 10 * time.Second

// SlowTimeout is the time-out for the timed build, which is many times slower than the fast one.
func SlowTimeout(fast time.Duration) time.Duration {
	fast = cmp.Or(fast, time.Second)
	return min(30*fast, fast+5*time.Second)
}

// Server is one program, kept ready to run. It is started again if it dies.
type Server struct {
	program  exec.Program
	launched exec.Program // as the launcher has it
	launcher *launch.Launcher
	options  launch.Options
	timeout  time.Duration
	maxInput int

	log     segment // counters, or another build's log
	mapSize int
	windows []abi.Span

	agent *agent // nil unless the program is rewritten
	// control is nil unless it is the checked build.
	control *heapcheck.Control
	// aflKilled is AFL's command word: whether the last run was killed.
	aflKilled uint32

	process           *launch.Process // nil while it is down
	commands, replies pipe
	workerCommands    pipe
	hasAgent          bool
	hasWorker         bool
	fullPath          bool
	simulated         bool // the agent serves the program's system calls, and gives it its input
	startUp           time.Duration
	real              realRuns
	// OnStart, if set, is called after each start, while the log still holds start-up's part.
	OnStart func()
}

func newServer(cfg exec.Config, launched exec.Program, logSize int) (*Server, error) {
	launcher, err := launch.New(launched)
	if err != nil {
		return nil, err
	}
	s := &Server{program: cfg.Program, launched: launched, launcher: launcher, timeout: cmp.Or(cfg.Timeout, time.Second)}
	s.maxInput = exec.MaxInput
	if cfg.LongInputs {
		s.maxInput = exec.MaxLongInput
	}
	if s.log, err = newSegment(logSize); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Shared returns the counters of the fast build, or the log of another.
func (s *Server) Shared() []byte { return s.log.mem }

// Timeout is the time that one run may take.
func (s *Server) Timeout() time.Duration { return s.timeout }

// SetTimeout changes the time that one run may take.
func (s *Server) SetTimeout(d time.Duration) { s.timeout = d }

// Close ends the program and frees all that it used.
func (s *Server) Close() error {
	s.stop()
	err := s.real.close()
	if s.agent != nil {
		err = errors.Join(err, s.agent.segment.close())
	}
	return errors.Join(err, s.log.close(), s.control.Close(), s.launcher.Close())
}

// Run runs one input in a fresh child. It leaves the result's coverage unset.
func (s *Server) Run(input []byte) (exec.Result, error) {
	return s.run(input, abi.CommandFork)
}

// RunWarm is Run with the child's memory paged in first.
func (s *Server) RunWarm(input []byte) (exec.Result, error) {
	return s.run(input, abi.CommandForkWarm)
}

func (s *Server) run(input []byte, kind abi.CommandKind) (exec.Result, error) {
	if err := s.checkSize(input); err != nil {
		return exec.Result{}, err
	}
	defer s.shed()
	for attempt, waited := 0, time.Duration(0); ; attempt++ {
		if err := s.Ready(input); err != nil {
			return exec.Result{}, err
		}
		if s.talksForReal() {
			return s.talkForReal(input)
		}
		if err := s.deliver(input); err != nil {
			return exec.Result{}, err
		}
		began := time.Now()
		status, overdue, err := s.fork(kind)
		if errors.Is(err, errFork) { // another worker's run may have used up the processes, or the memory
			const pause = 50 * time.Millisecond
			if waited += pause; waited > grace {
				return exec.Result{}, err
			}
			time.Sleep(pause)
			attempt--
			continue
		}
		if err != nil {
			status, overdue = s.stop(), errors.Is(err, errLate)
			if attempt == 0 {
				continue
			}
			// Twice in a row is the input's doing, and the server's end is the run's.
		} else if s.simulated && status.Exited() && abi.Stop(status.ExitStatus()) == abi.StopReal {
			return s.RunReal(input, s.Detail(0))
		} else if s.simulated {
			var again bool
			status, overdue, again = s.simulatedEnding(status, overdue)
			if again && attempt < maxAttempts {
				continue
			} else if again {
				return s.RunReal(input, abi.NoCall)
			}
		} else if signal := s.childsCrash(); signal != 0 {
			status, overdue = syscall.WaitStatus(signal), false
		}
		result := launch.Judge(s.program, status, overdue)
		result.Duration = time.Since(began)
		return result, nil
	}
}

// deliver puts the input where the next child finds it.
func (s *Server) deliver(input []byte) error {
	if s.hasAgent {
		s.agent.load([][]byte{input})
		s.agent.shared.Progress.Patience = s.patience()
	}
	if s.simulated {
		return nil
	}
	if s.hasAgent {
		clear(s.agent.shared.Notes.Deaths[:])
	}
	return s.launcher.SetInput(input)
}

func (s *Server) checkSize(input []byte) error {
	if len(input) > s.maxInput {
		return fmt.Errorf("an input of %d bytes is over the limit of %d", len(input), s.maxInput)
	}
	return nil
}

var errFork = errors.New("the fork server cannot fork")

func (s *Server) fork(kind abi.CommandKind) (status syscall.WaitStatus, overdue bool, err error) {
	if !s.hasAgent {
		return s.forkAFL()
	}
	command := abi.Command{Kind: kind, Limit: uint64(s.timeout)}
	if err := s.commands.send(bytesOf(&command)); err != nil {
		return 0, false, err
	}
	for {
		var reply abi.Reply
		if err := s.replies.receive(bytesOf(&reply), 2*s.timeout+grace); err != nil {
			return 0, false, err
		}
		switch reply.Kind {
		case abi.ReplyWorkerGone:
			s.hasWorker = false
		case abi.ReplyFailed:
			return 0, false, fmt.Errorf("%w: %w", errFork, syscall.Errno(reply.Value))
		default:
			return syscall.WaitStatus(reply.Value), reply.Kind == abi.ReplyOverdue, nil
		}
	}
}

// Ready starts the program if it is down. The input is for a start-up that reads it.
func (s *Server) Ready(input []byte) error {
	s.preloadModule()
	if s.process != nil || s.talksForReal() {
		return nil
	}
	start := s.start
	if s.agent != nil {
		start = func() error { return s.startAgent(input) }
	}
	if err := start(); err != nil {
		return err
	}
	if s.OnStart != nil {
		s.OnStart()
	} else {
		clear(s.log.mem[:s.mapSize])
	}
	return nil
}

// start launches the program and waits for its server's hello.
func (s *Server) start() (err error) {
	options := s.options
	options.Files = map[int]*os.File{}
	var failures [3]error
	commandFD, replyFD := abi.CommandFD, abi.ReplyFD
	if s.agent == nil {
		commandFD, replyFD = abi.AFLCommandFD, abi.AFLReplyFD
	}
	s.commands, options.Files[commandFD], failures[0] = newPipe(true)
	s.workerCommands, options.Files[abi.WorkerFD], failures[1] = newPipe(true)
	s.replies, options.Files[replyFD], failures[2] = newPipe(false)
	if err = errors.Join(failures[:]...); err == nil {
		all := options
		all.Files = maps.Clone(options.Files)
		maps.Copy(all.Files, s.options.Files)
		s.process, err = s.launcher.Start(all)
	}
	for _, file := range options.Files {
		_ = file.Close() // the program has its own now
	}
	if err != nil {
		s.closePipes()
		return err
	}
	if err = s.greet(); err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *Server) greet() error {
	var hello abi.Reply
	if err := s.replies.receive(bytesOf(&hello.Kind), 10*s.timeout+grace); err != nil {
		return err
	}
	if hello.Kind == abi.ThreadsHello {
		return errThreads
	}
	if s.hasAgent = s.agent != nil && (hello.Kind == abi.AgentHello || hello.Kind == abi.RealHello); !s.hasAgent {
		return s.greetAFL(uint32(hello.Kind))
	}
	err := s.replies.receive(bytesOf(&hello.Value), grace)
	if err == nil && hello.Kind == abi.RealHello {
		return realCall(hello.Value)
	}
	return err
}

// stop ends the program, and returns how it ended.
func (s *Server) stop() syscall.WaitStatus {
	if s.process == nil {
		return 0
	}
	s.process.Kill()
	status := s.process.Wait()
	s.closePipes()
	s.process, s.hasWorker = nil, false
	return status
}

func (s *Server) closePipes() {
	s.commands.close()
	s.workerCommands.close()
	s.replies.close()
}

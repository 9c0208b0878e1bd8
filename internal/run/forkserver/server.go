package forkserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// server keeps one program ready to run, and starts it again if it dies.
type server struct {
	program  exec.Program
	launched exec.Program // as the launcher has it
	launcher *launch.Launcher
	options  launch.Options
	timeout  time.Duration

	segment segment // holds the log
	log     log
	edges   int // how many counters the log has, if any

	agent     *agent
	guest     *guest
	link      *link // nil while the program is down
	simulated bool  // the agent serves the program's system calls, and gives it its input
	startUp   time.Duration
	// startUpEdges are those that the timed build takes once, and not in each run.
	startUpEdges  []exec.EdgeTime
	real          realRuns
	onlySimulated bool
}

func newServer(cfg exec.Config, launched exec.Program, logSize int) (*server, error) {
	launcher, err := launch.New(launched)
	if err != nil {
		return nil, err
	}
	s := &server{program: cfg.Program, launched: launched, launcher: launcher, timeout: cmp.Or(cfg.Timeout, time.Second), onlySimulated: cfg.OnlySimulated}
	if s.segment, err = newSegment(logSize); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *server) close() error {
	s.stop()
	return errors.Join(s.real.close(), s.agent.close(), s.segment.close(), s.launcher.Close())
}

// stop ends the program, and returns how it ended.
func (s *server) stop() (status syscall.WaitStatus) {
	if s.link != nil {
		status, s.link = s.link.close(), nil
	}
	return status
}

func (s *server) checkSize(in input.Input) error {
	if size := s.launcher.Delivery.Form.Size(in); size > input.MaxSize {
		return fmt.Errorf("an input of %d bytes is over the limit of %d", size, input.MaxSize)
	}
	return nil
}

// ready starts the program if it is down. The input is for a start-up that reads it.
func (s *server) ready(in input.Input) error {
	if preloaded := s.morePreloaded(); preloaded != nil {
		s.options.Env = append(s.options.Env, extended(s.program, "LD_PRELOAD", preloaded...))
		s.stop()
	}
	if s.link != nil || s.runsAlone() {
		return nil
	}
	a := s.agent
	if a.first != nil {
		in = s.launcher.Delivery.Parse(a.first)
	}
	stored := in
	if s.simulated { // the agent serves the file's contents, and the real one takes memory too
		stored = a.form.Cut(a.form.WithoutBeside(in), input.UsualSize) // every run would find those
	}
	if err := s.launcher.SetInput(stored); err != nil {
		return err
	}
	a.restart(in)
	switch err := s.checkGuest(s.start()); {
	case err != nil:
		if err := s.startOtherwise(err); err != nil {
			return err
		}
		return s.ready(in)
	case a.setup.Start != abi.StartAtPoint && a.setup.Exit.Addr == 0:
		return nil
	case s.link.afl != nil:
		s.stop()
		return fmt.Errorf("%s starts threads as it loads, so --entry, --exit and --function cannot be used", s.program.Path)
	}
	a.first = a.form.Append([]byte{}, in)
	return nil
}

// start launches the program and waits for its server's hello.
func (s *server) start() (err error) {
	began := time.Now()
	options := s.options
	if options.Bare = true; s.simulated {
		options.Pid = int(s.agent.setup.World.Pid)
	}
	if s.link, err = connect(s.launcher, options); err != nil {
		return err
	}
	s.link.answerTLS = s.answerTLS
	err = s.link.greet(10*s.timeout + grace)
	if s.startUp = time.Since(began); err != nil {
		return s.explain(err)
	}
	var logged exec.Response
	s.log.take(0, new(exec.Result), &logged)
	if s.startUpEdges = nil; s.link.afl == nil {
		s.startUpEdges = slices.Clone(logged.Edges)
	}
	s.log.clear()
	return nil
}

// startOtherwise chooses another way to start a program that has failed to, or returns the error if there is none.
func (s *server) startOtherwise(err error) error {
	setup := &s.agent.setup
	clear(s.segment.mem) // or the first run would count this start's edges too
	switch call, needsReal := errors.AsType[realCall](err); {
	case needsReal:
		s.leaveSimulation(call.Error())
	case !errors.Is(err, errNoHello):
		return err
	case s.agent.tlsFailure != nil:
		return fmt.Errorf("under the simulated kernel, whose clock is in world.json, %w", s.agent.tlsFailure)
	case s.launcher.Delivery.Unawaited != "":
		return fmt.Errorf("under the simulated kernel the program %s: %w", s.launcher.Delivery.Unawaited, err)
	case setup.Start == abi.StartAtInput: // it ended or hung without touching the input, so every run will
		setup.Start = abi.StartAtEntry
	case setup.Start != abi.StartAtPoint && s.simulated:
		s.leaveSimulation("the program does not load on the simulated kernel")
	default:
		return err
	}
	return nil
}

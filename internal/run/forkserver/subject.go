package forkserver

import (
	"cmp"
	"errors"
	"os"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/edgemap"
	"spotfuzz/internal/run/kernel"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/world"
)

var agentFile = sync.OnceValues(func() (*os.File, error) { return launch.SealedFile("spotfuzz-agent", kernel.ELF) })

// A subject is one build of a program, as the simulated kernel is to load it.
type subject struct {
	build    abi.Build
	launched exec.Program
	setup    abi.Setup
	// programs is as in agent.
	programs []string
	// windows are the parts of the map that have counters, and mapSize is more than any edge id.
	windows []abi.Span
	mapSize int
	// reserved is the address space that the build takes beside the program's.
	reserved uint64
}

// serve prepares a server that has the simulated kernel start in the program's place, and load the subject.
func (sub subject) serve(cfg exec.Config) (*server, error) {
	sub.setup.World = world.OrDefault(abi.World(cfg.World))
	var edges, logSize int
	var over func(mem []byte) log
	switch sub.build {
	case abi.Timed:
		logSize, over = newTimes(sub.mapSize)
	case abi.Cmp:
		logSize, over = newCompares()
	default:
		edges = sub.mapSize + delivery.For(sub.launched).Counters
	}
	if p := &sub.launched; p.MemoryMB != 0 { // the kernel sets it, with room for what we add
		sub.setup.MemoryLimit = uint64(p.MemoryMB)<<20 + uint64(logSize*len(sub.windows)) + sub.reserved
		p.MemoryMB, p.NoMemoryLimit = 0, true
	}
	if over != nil { // such a build is many times slower than the fast one
		fast := cmp.Or(cfg.Timeout, time.Second)
		cfg.Timeout, sub.windows = min(30*fast, fast+5*time.Second), nil
	}
	s, err := newServer(cfg, sub.launched, logSize+edges)
	if err != nil {
		return nil, err
	}
	s.edges, s.simulated = edges, true
	file, err := agentFile()
	if err == nil {
		err = s.share(sub.setup, sub.programs, sub.windows)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	if over != nil {
		s.log = over(s.segment.mem)
	} else {
		s.log = counters{s.segment.mem[:edges], edgemap.Over(s.agent.segment.mem[sharedSize:], s.agent.windows...)}
	}
	s.options.Files = map[int]*os.File{abi.AgentFD: file}
	s.options.FixedLayout = true // with equal addresses, code that hashes or sorts pointers takes equal edges
	s.agent.first, s.agent.keepsPages = cfg.StartInput, sub.build == abi.Fast
	return s, nil
}

// executor takes the server over.
func (s *server) executor(snapshots bool) *executor {
	e := &executor{server: s, timeout: s.timeout}
	if snapshots {
		e.worker = &worker{s}
	}
	return e
}

// launch starts a server that counts edges, unless it takes an input to reach its start point. built is its executor.
func (s *server) launch(built exec.Executor) (exec.Executor, error) {
	if s.edges != 0 && s.agent.setup.Start != abi.StartAtPoint {
		if err := s.ready(input.Input{}); err != nil {
			return nil, errors.Join(err, built.Close())
		}
	}
	return built, nil
}

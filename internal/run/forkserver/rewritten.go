package forkserver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/edgemap"
	"spotfuzz/internal/run/generators"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/kernel"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/world"
)

var agentFile = sync.OnceValues(func() (*os.File, error) { return launch.SealedFile("spotfuzz-agent", kernel.ELF) })

// StartSnapshot starts one build of the program that was rewritten into cfg.TargetDir.
func StartSnapshot(cfg exec.Config, build abi.Build) (exec.Executor, error) {
	return start(cfg, build, true)
}

// StartFork is the same, but every run is Fresh. Only the timed and comparison builds still use
// snapshots, since their logs just suggest what to try.
func StartFork(cfg exec.Config, build abi.Build) (exec.Executor, error) {
	return start(cfg, build, build == abi.Timed || build == abi.Cmp)
}

func start(cfg exec.Config, build abi.Build, snapshots bool) (exec.Executor, error) {
	manifest, err := target.Open(cfg.TargetDir)
	if err != nil {
		return nil, err
	}
	switch {
	case manifest.TablesOnly || manifest.Runtime != inject.ID():
		return nil, fmt.Errorf("%s has no build for this version of spotfuzz; rewrite the program again", cfg.TargetDir)
	case len(manifest.Modules) > abi.MaxWindows:
		return nil, fmt.Errorf("%s has %d modules, over the limit of %d", cfg.TargetDir, len(manifest.Modules), abi.MaxWindows)
	}
	launched := cfg.Program
	if build, err = chooseBuild(&launched, manifest, build); err != nil {
		return nil, err
	}
	s, err := serveBuild(cfg, launched, manifest, build)
	if err != nil {
		return nil, err
	}
	e := &executor{server: s, timeout: s.timeout}
	if snapshots {
		e.worker = &worker{s}
	}
	var built exec.Executor = e
	switch build {
	case abi.Timed:
		built = timer{e}
	case abi.Checked:
		control, err := heapcheck.NewControl(0)
		if err != nil {
			return nil, errors.Join(err, e.Close())
		}
		built, s.options.Control = checker{e, control}, control.File
	}
	if s.edges != 0 && s.agent.setup.Start != abi.StartAtPoint { // which takes an input to reach
		if err := s.ready(input.Input{}); err != nil {
			return nil, errors.Join(err, built.Close())
		}
	}
	return built, nil
}

// serveBuild prepares a server that has the simulated kernel start in the program's place, and load a build.
func serveBuild(cfg exec.Config, launched exec.Program, manifest *target.Manifest, build abi.Build) (*server, error) {
	setup, err := newSetup(cfg, manifest, build)
	if err != nil {
		return nil, err
	}
	setup.World = world.OrDefault(abi.World(cfg.World))
	var edges, logSize int
	var over func(mem []byte) log
	var windows []abi.Span
	switch build {
	case abi.Timed:
		logSize, over = newTimes(int(manifest.MapSize()))
	case abi.Cmp:
		logSize, over = newCompares()
	default:
		edges = int(manifest.MapSize()) + delivery.For(launched).Counters
		for _, module := range manifest.Modules {
			windows = append(windows, abi.Span{Offset: module.FirstEdge, Size: uint32(wholeLines(module.Probed))})
		}
	}
	if over != nil { // such a build is many times slower than the fast one
		fast := cmp.Or(cfg.Timeout, time.Second)
		cfg.Timeout = min(30*fast, fast+5*time.Second)
	}
	if launched.MemoryMB != 0 { // the runtime sets it, with room for what we add
		setup.MemoryLimit = uint64(launched.MemoryMB)<<20 + uint64(logSize*len(manifest.Modules))
		if launched.MemoryMB, launched.NoMemoryLimit = 0, true; build == abi.Checked {
			setup.MemoryLimit += abi.CheckReserved
		}
	}
	s, err := newServer(cfg, launched, logSize+edges)
	if err != nil {
		return nil, err
	}
	s.edges, s.simulated = edges, true
	file, err := agentFile()
	if err == nil {
		err = s.share(setup, programs(cfg, manifest, build), windows)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	if over != nil {
		s.log = over(s.segment.mem)
	} else {
		s.log = counters{s.segment.mem[:edges], edgemap.Over(s.agent.segment.mem[sharedSize:], s.agent.windows...)}
	}
	s.options.File, s.options.Files = launch.DescriptorPath(abi.AgentFD), map[int]*os.File{abi.AgentFD: file}
	s.options.Generators = generators.Used(cfg.TargetDir)
	s.options.FixedLayout = true // with equal addresses, code that hashes or sorts pointers takes equal edges
	s.agent.first, s.agent.keepsPages = cfg.StartInput, build == abi.Fast
	if needsAgentsAddresses(cfg.Program.Path) {
		s.agent.setup.AgentSize = 0
		s.leaveSimulation("the program is built with MemorySanitizer")
	}
	return s, nil
}

func programs(cfg exec.Config, manifest *target.Manifest, build abi.Build) []string {
	paths := []string{cfg.Program.Path, manifest.File(build, 0)}
	for i, module := range manifest.Modules {
		if module.Helper {
			paths = append(paths, module.Path, manifest.File(build, i))
		}
	}
	return paths
}

package forkserver

import (
	"errors"
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/run/generators"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
)

// StartSnapshot starts one build of the program that was rewritten into cfg.TargetDir.
func StartSnapshot(cfg exec.Config, build abi.Build) (exec.Executor, error) {
	return start(cfg, build, true)
}

// StartFork is the same, but every run is Fresh. Only the timed, comparison and gauged builds still use
// snapshots, since their logs just suggest what to try.
func StartFork(cfg exec.Config, build abi.Build) (exec.Executor, error) {
	return start(cfg, build, build != abi.Fast && build != abi.Checked)
}

func start(cfg exec.Config, build abi.Build, snapshots bool) (exec.Executor, error) {
	manifest, err := target.Open(cfg.TargetDir)
	if err != nil {
		return nil, err
	}
	gauges := build == abi.Gauged
	if gauges {
		build = abi.Checked
	}
	switch {
	case manifest.TablesOnly || manifest.Runtime != inject.ID():
		return nil, fmt.Errorf("%s has no build for this version of spotfuzz; rewrite the program again", cfg.TargetDir)
	case len(manifest.Modules) > abi.MaxWindows:
		return nil, fmt.Errorf("%s has %d modules, over the limit of %d", cfg.TargetDir, len(manifest.Modules), abi.MaxWindows)
	case build == abi.Checked && !manifest.Checked:
		return nil, errors.New("the program has no checked build")
	case cfg.Program.HeapCheck:
		if err := heapcheck.Applies(cfg.Program.Path); err != nil {
			return nil, err
		}
	}
	s, err := serveBuild(cfg, manifest, build)
	if err != nil {
		return nil, err
	}
	e := s.executor(snapshots)
	switch build {
	case abi.Timed:
		return timer{e}, nil
	case abi.Checked:
		control, err := heapcheck.NewControl(0)
		if err != nil {
			return nil, errors.Join(err, e.Close())
		}
		if s.options.Control = control.File; gauges {
			control.Gauges = 1
		}
		return s.launch(checker{e, control})
	}
	return s.launch(e)
}

func serveBuild(cfg exec.Config, manifest *target.Manifest, build abi.Build) (*server, error) {
	setup, err := setupBuild(cfg, manifest, build)
	if err != nil {
		return nil, err
	}
	sub := subject{build: build, launched: cfg.Program, setup: setup, programs: programs(cfg, manifest, build), mapSize: int(manifest.MapSize())}
	for _, module := range manifest.Modules {
		sub.windows = append(sub.windows, abi.Span{Offset: module.FirstEdge, Size: uint32(wholeLines(module.Probed))})
	}
	if build == abi.Checked {
		sub.reserved = abi.CheckReserved
	}
	s, err := sub.serve(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.allowFaults(manifest, build); err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.options.File, s.options.Generators = launch.DescriptorPath(abi.AgentFD), generators.Used(manifest.Modules)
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

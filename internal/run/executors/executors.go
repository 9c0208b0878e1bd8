// Package executors starts an executor by name.
package executors

import (
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/run/executors/fork"
	"spotfuzz/internal/run/executors/ptrace"
	"spotfuzz/internal/run/executors/qemu"
	"spotfuzz/internal/run/executors/snapshot"
)

// The executors' names.
const (
	Snapshot = "snapshot"
	Fork     = "fork"
	Ptrace   = "ptrace"
	Qemu     = "qemu"
)

// Fastest is what auto takes for a program that can be rewritten.
const Fastest = Snapshot

// kind is how one executor and the profiler that goes with it are started.
type kind struct {
	start    func(exec.Config) (exec.OldExecutor, error)
	profiler func(exec.Config) (exec.Profiler, error)
}

var kinds = map[string]kind{
	Snapshot: {snapshot.Start, fork.StartProfiler},
	Fork:     {fork.Start, fork.StartProfiler},
	Ptrace:   {ptrace.Start, ptrace.StartProfiler},
	Qemu:     {qemu.Start, qemu.StartProfiler},
}

// Start starts the named executor.
func Start(name string, config exec.Config) (exec.OldExecutor, error) {
	k, err := find(name, config)
	if err != nil {
		return nil, err
	}
	return k.start(config)
}

// StartProfiler starts the profiler whose edge ids are the named executor's.
func StartProfiler(name string, config exec.Config) (exec.Profiler, error) {
	k, err := find(name, config)
	if err != nil {
		return nil, err
	}
	return k.profiler(config)
}

// StartScreen starts the original for quick comparisons.
func StartScreen(config exec.Config) (*ptrace.Screen, error) { return ptrace.StartScreen(config) }

func find(name string, config exec.Config) (kind, error) {
	k, ok := kinds[name]
	if !ok {
		return k, fmt.Errorf("there is no executor named %q", name)
	}
	if config.Program.Socket != "" && name != Snapshot && name != Fork {
		return k, fmt.Errorf("the %s executor cannot run a server or a client, whose sockets are simulated in the rewritten program", name)
	}
	return k, nil
}

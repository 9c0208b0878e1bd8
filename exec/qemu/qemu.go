// Package qemu runs programs that cannot be rewritten under qemu-user: packed,
// self-checking and JIT programs, and those of other architectures.
//
// Edge ids are hashes, as in AFL, and there is no time for an edge.
package qemu

import (
	"encoding/binary"
	"os"
	osexec "os/exec"
	"path/filepath"

	"spotfuzz/exec"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/startup"
	"spotfuzz/internal/target/abi"
)

// Start starts the program under a fork server inside QEMU.
func Start(cfg exec.Config) (exec.Executor, error) {
	s, _, err := start(cfg, false)
	if err != nil {
		return nil, err
	}
	return forkserver.NewExecutor(s, "qemu"), nil
}

// start reports whether the QEMU is a stock one, with our plugin.
func start(cfg exec.Config, exact bool) (s *forkserver.Server, stock bool, err error) {
	if err := startup.Automatic(cfg); err != nil {
		return nil, false, err
	}
	cfg.Program = emulator.Program(cfg.Program)
	options := launch.Options{FixedLayout: true}
	e, err := emulator.Find(cfg.Program)
	if tracer := aflTracer(cfg.Program, err != nil); tracer != "" {
		options.Wrapper, err = []string{tracer, "-0", cfg.Program.Args[0], "--"}, nil
	} else if stock = err == nil; stock {
		options, err = e.Serve(cfg.Program, exact)
	}
	if err != nil {
		return nil, false, err
	}
	options.Private, options.SharedIPC = true, true
	s, err = forkserver.StartAFL(cfg, options)
	return s, stock, err
}

// aflTracer returns AFL++'s QEMU where AFL_PATH names it or, as a last resort,
// PATH does. It is built for one architecture, which we take to be x86-64.
func aflTracer(p exec.Program, lastResort bool) string {
	const name = "afl-qemu-trace"
	if emulator.Foreign(p.Path) {
		return ""
	}
	if dir := os.Getenv("AFL_PATH"); dir != "" {
		if path, err := osexec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	if path, err := osexec.LookPath(name); err == nil && lastResort {
		return path
	}
	return ""
}

type profiler struct {
	*forkserver.Server
	stock bool
}

// StartProfiler starts a profiler that counts edges and cannot time them. Under
// afl-qemu-trace, counts are its 8-bit ones.
func StartProfiler(cfg exec.Config) (exec.Profiler, error) {
	s, stock, err := start(cfg, true)
	if err != nil {
		return nil, err
	}
	return profiler{s, stock}, nil
}

func (p profiler) Profile(input []byte) (edges []exec.EdgeTime, _ exec.Result, _ error) {
	result, err := p.Run(input)
	if err != nil {
		return nil, result, err
	}
	shared := p.Shared()[:abi.EmulatorEdges*(1+8)]
	for edge := range uint32(abi.EmulatorEdges) {
		count := uint64(shared[edge])
		if p.stock {
			count = binary.LittleEndian.Uint64(shared[abi.EmulatorEdges+8*edge:])
		}
		if count != 0 {
			edges = append(edges, exec.EdgeTime{Edge: edge, Count: count})
		}
	}
	clear(shared)
	return edges, result, nil
}

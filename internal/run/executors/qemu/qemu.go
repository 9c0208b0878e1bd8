// Package qemu runs programs that cannot be rewritten under qemu-user: packed,
// self-checking and JIT programs, and those of other architectures.
//
// Edge ids are hashes, as in AFL, and there is no time for an edge.
//
// A plugin counts the edges. For x86-64 and AArch64 it is also a fork server, which translates and
// links the blocks that runs have needed. Stock QEMU has more libraries to fork than AFL's, and
// calls the plugin in every block. A QEMU that loads no plugin is started for each input, and its
// log gives the edges. Unless QEMU_CPU is set, an x86-64 guest is not told that rep stosb is fast,
// since QEMU runs it byte by byte.
package qemu

import (
	"encoding/binary"
	"os"
	osexec "os/exec"
	"path/filepath"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// Start starts the program under a fork server inside QEMU or, if that QEMU loads
// no plugin, prepares to start it for each input.
func Start(cfg exec.Config, build abi.Build) (exec.Executor, error) {
	e, tracer, err := choose(cfg)
	if err != nil {
		return nil, err
	}
	if tracer == "" && e.Slow() != "" {
		return startLogged(e, cfg)
	}
	return serve(cfg, e, tracer, build == abi.Timed)
}

// choose finds a stock QEMU, and AFL++'s if that is to be used in its place.
func choose(cfg exec.Config) (e *emulator.Emulator, tracer string, err error) {
	e, err = emulator.Find(cfg.Program)
	if tracer = aflTracer(cfg.Program, err != nil || e.Slow() != ""); tracer != "" {
		return nil, tracer, nil
	}
	return e, "", err
}

func serve(cfg exec.Config, e *emulator.Emulator, tracer string, exact bool) (_ exec.Executor, err error) {
	cfg.Program = emulator.Program(cfg.Program)
	options := launch.Options{FixedLayout: true, Wrapper: []string{tracer, "-0", cfg.Program.Args[0], "--"}}
	if tracer == "" {
		if options, err = e.Serve(cfg.Program, exact); err != nil {
			return nil, err
		}
	}
	options.Private = true
	if !exact {
		return forkserver.StartAFL(cfg, options, nil)
	}
	return forkserver.StartAFL(cfg, options, func(mem []byte) []exec.EdgeTime { return counts(mem, tracer == "") })
}

// aflTracer returns AFL++'s QEMU where AFL_PATH names it or, as a last resort,
// PATH does. It is built for one architecture, which we take to be x86-64,
// and cannot change an argument between runs.
func aflTracer(p exec.Program, lastResort bool) string {
	const name = "afl-qemu-trace"
	if emulator.Foreign(p.Path) || delivery.For(p).Early {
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

// counts reads and clears the counts of a run. Under afl-qemu-trace, they are its 8-bit ones.
func counts(mem []byte, stock bool) (edges []exec.EdgeTime) {
	shared := mem[:abi.EmulatorEdges*(1+8)]
	for edge := range uint32(abi.EmulatorEdges) {
		count := uint64(shared[edge])
		if stock {
			count = binary.LittleEndian.Uint64(shared[abi.EmulatorEdges+8*edge:])
		}
		if count != 0 {
			edges = append(edges, exec.EdgeTime{Edge: edge, Count: count})
		}
	}
	clear(shared)
	return edges
}

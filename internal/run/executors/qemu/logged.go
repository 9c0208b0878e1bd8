package qemu

import (
	"cmp"
	"os"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/edgemap"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

const logFD = 181

// logged is the executor and the profiler for a QEMU that loads no plugin. It starts
// QEMU for each input, and counts the edges in its log under hashed ids, as in AFL.
type logged struct {
	emulator *emulator.Emulator
	launcher *launch.Launcher
	timeout  time.Duration
	known    *edgemap.Map
	counts   [abi.EmulatorEdges]uint64
}

func startLogged(e *emulator.Emulator, cfg exec.Config) (exec.Executor, error) {
	launcher, err := launch.New(emulator.Program(cfg.Program))
	if err != nil {
		return nil, err
	}
	return &logged{emulator: e, launcher: launcher, timeout: cmp.Or(cfg.Timeout, time.Second), known: edgemap.New(abi.EmulatorEdges)}, nil
}

func (l *logged) count(in input.Input, timeout time.Duration) (exec.Result, error) {
	clear(l.counts[:])
	previous := uint16(0)
	relay, err := launch.NewRelay(l.emulator.NewLogReader(func(block uint64) {
		hash := uint16(block * abi.PathKey >> 48)
		l.counts[hash^previous]++
		previous = hash >> 1
	}))
	if err != nil {
		return exec.Result{}, err
	}
	defer relay.Finish()
	options := l.emulator.Logged(launch.DescriptorPath(logFD))
	options.Files = map[int]*os.File{logFD: relay.File}
	out, err := l.launcher.Run(options, in, timeout)
	return out.Result, err
}

func (l *logged) Run(r exec.Request) (response exec.Response, _ error) {
	if l.known.Ignore(r.Known); len(r.Inputs) == 0 {
		return response, nil
	}
	result, err := l.count(r.Inputs[0], cmp.Or(r.Timeout, l.timeout))
	counters := make([]byte, abi.EmulatorEdges)
	for edge, count := range &l.counts {
		if counters[edge] = uint8(min(count, 255)); count != 0 && r.Build == abi.Timed {
			response.Edges = append(response.Edges, exec.EdgeTime{Edge: uint32(edge), Count: count})
		}
	}
	l.known.Collect(counters, &result, r.Want&exec.Hits != 0)
	response.Results = []exec.Result{result}
	return response, err
}

func (l *logged) Info() exec.Info { return exec.Info{Edges: abi.EmulatorEdges} }
func (l *logged) Close() error    { return l.launcher.Close() }

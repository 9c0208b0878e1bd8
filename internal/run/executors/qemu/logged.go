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

func startLogged(e *emulator.Emulator, cfg exec.Config) (*logged, error) {
	launcher, err := launch.New(emulator.Program(cfg.Program))
	if err != nil {
		return nil, err
	}
	return &logged{emulator: e, launcher: launcher, timeout: cmp.Or(cfg.Timeout, time.Second), known: edgemap.New(abi.EmulatorEdges)}, nil
}

func (l *logged) count(input []byte) (exec.Result, error) {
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
	out, err := l.launcher.Run(options, input, l.timeout)
	return out.Result, err
}

func (l *logged) collect(input []byte, wantHits bool) (exec.Result, error) {
	result, err := l.count(input)
	counters := make([]byte, abi.EmulatorEdges)
	for edge, count := range &l.counts {
		counters[edge] = uint8(min(count, 255))
	}
	l.known.Collect(counters, &result, wantHits)
	return result, err
}

func (l *logged) Run(inputs [][]byte, results []exec.Result) (n int, err error) {
	if results[0], err = l.collect(inputs[0], false); err != nil {
		return 0, err
	}
	return 1, nil
}

func (l *logged) Trace(input []byte) (exec.Result, error) { return l.collect(input, true) }

func (l *logged) Profile(input []byte) (edges []exec.EdgeTime, _ exec.Result, _ error) {
	result, err := l.count(input)
	for edge, count := range &l.counts {
		if count != 0 {
			edges = append(edges, exec.EdgeTime{Edge: uint32(edge), Count: count})
		}
	}
	return edges, result, err
}

func (l *logged) Ignore(hits []exec.Hit)     { l.known.Ignore(hits) }
func (l *logged) SetTimeout(d time.Duration) { l.timeout = d }
func (l *logged) Info() exec.Info            { return exec.Info{Name: "qemu", Edges: abi.EmulatorEdges} }
func (l *logged) Close() error               { return l.launcher.Close() }

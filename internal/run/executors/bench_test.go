package executors_test

import (
	"encoding/binary"
	"errors"
	"os"
	osexec "os/exec"
	"slices"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

// pin keeps a benchmark, and the programs that it starts, on one of the cores that it may use.
func pin(b *testing.B) {
	cores, release := parallel.ClaimCores(parallel.Cores{}, 1)
	if b.Cleanup(release); len(cores) == 0 {
		b.Fatal("no core is free; choose one with taskset")
	}
	if err := parallel.Pin(cores[0]); err != nil {
		b.Fatal(err)
	}
}

// batch returns a function that runs one input so many times, with its coverage known.
func batch(b *testing.B, with string, cfg exec.Config, input string, runs int) func() {
	e := testrun.Start(b, with, cfg)
	e.One([]byte(input))
	inputs, results := repeated(input, runs)
	return func() { e.All(inputs, results) }
}

// compare alternates two batches of so many runs, and reports the ratio of their median rates.
func compare(b *testing.B, runs int, ours, peer func()) {
	var seconds [2][]float64
	for b.Loop() {
		for i, run := range []func(){ours, peer} {
			began := time.Now()
			run()
			seconds[i] = append(seconds[i], time.Since(began).Seconds())
		}
	}
	rate := func(i int) float64 {
		return float64(runs) / slices.Sorted(slices.Values(seconds[i]))[len(seconds[i])/2]
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate(0), "runs/s")
	b.ReportMetric(rate(0)/rate(1), "x-peer")
}

func bareServer(b *testing.B, runs int, command ...string) func() {
	cmd := osexec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "LD_BIND_NOW=1", "LD_PRELOAD="+build(b, "bare.c", "-O2", "-shared", "-fPIC"))
	commands, err := cmd.StdinPipe()
	answers, otherErr := cmd.StdoutPipe()
	if err := errors.Join(err, otherErr, cmd.Start()); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = errors.Join(commands.Close(), cmd.Wait()) })
	return func() {
		word := int32(runs)
		if err := errors.Join(binary.Write(commands, binary.LittleEndian, word), binary.Read(answers, binary.LittleEndian, &word)); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkReadelf names each case OURS/PEER, and runs one fixed input.
func BenchmarkReadelf(b *testing.B) {
	const runs = 100
	path := testprog.Sample("suite", "seeds", "elf", "object")
	seed, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	plain := stockConfig(b, "readelf", "-a")
	loose, checked := plain, plain
	loose.Program.NoSandbox, checked.Program.HeapCheck = true, true
	b.Run("fork/bare", func(b *testing.B) {
		pin(b)
		compare(b, runs, batch(b, executors.Fork, plain, string(seed), runs), bareServer(b, runs, plain.Program.Path, "-a", path))
	})
	for _, c := range []struct {
		name           string
		ours, peer     string
		config, others exec.Config
	}{
		{"snapshot/fork", executors.Snapshot, executors.Fork, plain, plain},
		{"ptrace/fork", executors.Ptrace, executors.Fork, plain, plain},
		{"fork-sandbox/none", executors.Fork, executors.Fork, plain, loose},
		{"snapshot-sandbox/none", executors.Snapshot, executors.Snapshot, plain, loose},
		{"heap-check/none", executors.Snapshot, executors.Snapshot, checked, plain},
	} {
		b.Run(c.name, func(b *testing.B) {
			pin(b)
			compare(b, runs, batch(b, c.ours, c.config, string(seed), runs), batch(b, c.peer, c.others, string(seed), runs))
		})
	}
}

// BenchmarkCostlyStartUp has as its peer the same program with no such start-up.
func BenchmarkCostlyStartUp(b *testing.B) {
	const runs, input = 2000, "a few words for the parser to count"
	program := build(b, "costly.c", "-O2")
	for name, args := range map[string][]string{"100ms": {"100", "0"}, "256MiB": {"0", "256"}} {
		b.Run(name, func(b *testing.B) {
			pin(b)
			compare(b, runs, batch(b, executors.Snapshot, rewritten(b, program, args...), input, runs),
				batch(b, executors.Snapshot, rewritten(b, program, "0", "0"), input, runs))
		})
	}
}

package campaign

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// idle finds nothing, and lets nothing be trimmed.
func idle(input []byte, r *exec.Result) { r.Path = uint64(len(input)) }

// BenchmarkRun is the loop's own cost for one run of a 1 KiB seed: the program does nothing.
func BenchmarkRun(b *testing.B) {
	r := newRig(b, func(_ []byte, res *exec.Result) { hit(res, 0) })
	r.withSeeds(string(make([]byte, 1000)))
	r.MaxExecs, r.MaxLen = uint64(b.N), input.UsualSize
	r.fast, r.fresh = idle, ladder("", nothing)
	b.ReportAllocs()
	r.mustRun()
}

// BenchmarkTenThousandSeeds fuzzes a queue of 10,000 profiled seeds, each of
// 4 KiB and 2,500 edges, and reports memory and the scheduler's cost for one run.
func BenchmarkTenThousandSeeds(b *testing.B) {
	for _, name := range []string{sched.Default, "spot"} {
		b.Run(name, func(b *testing.B) { tenThousandSeeds(b, name) })
	}
}

func tenThousandSeeds(b *testing.B, schedule string) {
	const seeds, edges, runs = 10_000, 2500, 2_000_000
	defer debug.SetGCPercent(debug.SetGCPercent(25)) // as the fuzz command does
	wide := func(input []byte, res *exec.Result) {
		n := hash(input[:min(len(input), 4)]) % seeds
		for i := range uint32(edges) {
			mixed := (n + 1) * (i/8 + 1) * 2654435761 >> 16
			res.Hits = append(res.Hits, exec.Hit{Edge: 6*i + mixed%6, Count: uint8(1 + mixed>>8%3*(i%5))})
		}
	}
	r := newRig(b, wide)
	r.MaxLen, r.MaxExecs = input.UsualSize, runs
	r.Schedule, _ = sched.Parse(schedule)
	r.fast, r.fresh = idle, wide
	for i := range uint32(seeds) {
		r.withSeeds(string(binary.LittleEndian.AppendUint32(nil, i)) + fmt.Sprintf("%4092d", i))
	}
	unlimited(b, "profile")
	r.mustRun()
	r.Seeds = nil
	for b.Loop() {
		runtime.GC()
		before := b.Elapsed()
		s := r.mustRun()
		if s.Profiled < seeds {
			b.Fatalf("%d seeds profiled", s.Profiled)
		}
		share := s.Stages[len(s.Stages)-1].Share
		b.ReportMetric(share*float64(b.Elapsed()-before)/runs, "schedule-ns/run")
	}
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(usage.Maxrss>>10), "peak-MiB")
}

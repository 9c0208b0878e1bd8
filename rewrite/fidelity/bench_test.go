package fidelity

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	osexec "os/exec"
	"path/filepath"
	"testing"
	"time"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

// cpuTime runs a command, whose output is thrown away.
func cpuTime(b *testing.B, cmd *osexec.Cmd) time.Duration {
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v", cmd, err)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// prose writes text that compresses about as well as a book.
func prose(b *testing.B, size int) string {
	random := rand.New(rand.NewPCG(1, 1))
	words := rand.NewZipf(random, 1.2, 2, 50000)
	var text bytes.Buffer
	for text.Len() < size {
		fmt.Fprintf(&text, "%x ", words.Uint64()*2654435761%1000003)
	}
	return testprog.Source(b, "prose.txt", text.String())
}

const query = `create table t as with recursive n(i) as (select 1 union all select i+1 from n where i < 150000)
	select i, i*7919%10007 k, printf('%x', i*i) s from n;
	create index by_k on t(k); select count(*), max(a.s) from t a join t b on a.i = b.k group by a.k%10;`

func cpuBound(b *testing.B) [][]string {
	return [][]string{
		{"gzip", "-9c", prose(b, 3<<20)},
		{"xz", "-c", prose(b, 1<<20)},
		{"objdump", "-d", testprog.Tool(b, "bash")},
		{"sqlite3", ":memory:", query},
	}
}

// BenchmarkRunTime reports the fast build's CPU time over the original's, with
// its libraries rewritten too. Runs alternate, and each side's best one counts.
func BenchmarkRunTime(b *testing.B) {
	var ratios []float64
	for _, args := range cpuBound(b) {
		b.Run(args[0], func(b *testing.B) {
			path := testprog.Tool(b, args[0])
			fast := rewritten(b, command(path)).manifest.File(abi.Fast, 0)
			native, moved := time.Hour, time.Hour
			for b.Loop() {
				native = min(native, cpuTime(b, osexec.Command(path, args[1:]...)))
				moved = min(moved, cpuTime(b, osexec.Command(fast, args[1:]...)))
			}
			ratios = append(ratios, moved.Seconds()/native.Seconds())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(native.Seconds(), "native-s")
			b.ReportMetric(ratios[len(ratios)-1], "x-native")
		})
	}
	product := 1.0
	for _, ratio := range ratios {
		product *= ratio
	}
	b.Logf("geometric mean: %.3f times native", math.Pow(product, 1/float64(len(ratios))))
}

// BenchmarkChecks reports the checked build's CPU time over the fast build's, and
// Valgrind's and, where there is source, AddressSanitizer's over the original's.
func BenchmarkChecks(b *testing.B) {
	const source = "testdata/workload.cc"
	plain := testprog.Build(b, source, "-O2")
	for _, args := range append(cpuBound(b), []string{plain}) {
		b.Run(filepath.Base(args[0]), func(b *testing.B) {
			path := testprog.Tool(b, args[0])
			builds := rewritten(b, command(path)).manifest
			programs := map[string]string{"native": path, "fast": builds.File(abi.Fast, 0), "checked": builds.File(abi.Checked, 0)}
			if path == plain {
				programs["asan"] = testprog.Build(b, source, "-O2", "-fsanitize=address")
			}
			best := map[string]float64{}
			for b.Loop() {
				for name, program := range programs {
					best[name] = min(cmp.Or(best[name], math.Inf(1)), cpuTime(b, osexec.Command(program, args[1:]...)).Seconds())
				}
			}
			valgrind := cpuTime(b, osexec.Command(testprog.Tool(b, "valgrind"), append([]string{"-q", path}, args[1:]...)...))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(best["checked"]/best["fast"], "checked/fast")
			b.ReportMetric(best["checked"]/best["native"], "checked/native")
			b.ReportMetric(valgrind.Seconds()/best["native"], "valgrind/native")
			if path == plain {
				b.ReportMetric(best["asan"]/best["native"], "asan/native")
			}
		})
	}
}

// BenchmarkRewriteTime reports the wall time that all the builds of one file
// take, and its share of what e9afl, if it is on PATH, needs for its one.
func BenchmarkRewriteTime(b *testing.B) {
	for _, name := range []string{"readelf", "bash", "python3", "gdb"} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join("/usr/bin", name)
			info, err := os.Stat(path)
			check(b, err)
			b.SetBytes(info.Size())
			for b.Loop() {
				_, err := rewrite.Program(path, rewrite.Options{Dir: filepath.Join(b.TempDir(), "target")})
				check(b, err)
			}
			if e9afl, err := osexec.LookPath("e9afl"); err == nil {
				cmd := osexec.Command(e9afl, path)
				cmd.Dir = b.TempDir()
				start := time.Now()
				cpuTime(b, cmd)
				peer := time.Since(start).Seconds()
				b.ReportMetric(peer, "e9afl-s")
				b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/peer, "x-e9afl")
			}
		})
	}
}

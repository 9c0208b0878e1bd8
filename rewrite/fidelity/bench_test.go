package fidelity

import (
	"bytes"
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

// BenchmarkRunTime reports the fast build's CPU time over the original's, with
// its libraries rewritten too. Runs alternate, and each side's best one counts.
func BenchmarkRunTime(b *testing.B) {
	work := [][]string{
		{"gzip", "-9c", prose(b, 3<<20)},
		{"xz", "-c", prose(b, 1<<20)},
		{"objdump", "-d", testprog.Tool(b, "bash")},
		{"sqlite3", ":memory:", query},
	}
	var ratios []float64
	for _, args := range work {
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

// BenchmarkRewriteTime reports the wall time that all three builds of one file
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

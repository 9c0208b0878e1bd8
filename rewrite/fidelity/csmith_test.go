package fidelity

import (
	"flag"
	"fmt"
	osexec "os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

var (
	csmithFirst = flag.Int("csmith.first", 1, "the seed of the first Csmith program")
	csmithCount = flag.Int("csmith.count", 6, "how many Csmith programs to compare")
)

// csmithWays are taken in turn.
var csmithWays = []string{
	"gcc -O2", "clang -O0", "gcc -O1 -fno-pie -no-pie", "clang -O3", "gcc -O0", "clang -O1 -fuse-ld=lld",
	"gcc -O3 -march=native", "clang -O2 -fno-pie -no-pie", "gcc -Os -fuse-ld=mold",
}

// TestCsmith compares random programs, each of which prints a checksum of all its variables.
func TestCsmith(t *testing.T) {
	csmith := testprog.Tool(t, "csmith")
	for seed := *csmithFirst; seed < *csmithFirst+*csmithCount; seed++ {
		how := strings.Fields(csmithWays[seed%len(csmithWays)])
		parallel(t, fmt.Sprint(seed, how), func(t *testing.T) {
			// Csmith drops a file in its working folder.
			generate := osexec.Command(csmith, "--seed", strconv.Itoa(seed), "--max-funcs", "5", "--max-block-depth", "4", "-o", "random.c")
			generate.Dir = t.TempDir()
			check(t, generate.Run())
			flags := append(how[1:], "-w", "-s", "-I/usr/include/csmith")
			p := command(testprog.BuildWith(t, how[0], filepath.Join(generate.Dir, "random.c"), flags...))
			// Those that end do so within milliseconds.
			if len(subject{config: exec.Config{Program: p, Timeout: 2 * time.Second}}.run(t, "").Stdout) == 0 {
				t.Skip("Csmith does not promise that a program ends, and this one does not reach its checksum")
			}
			rewritten(t, p).wantSame(t, 0)
		})
	}
}

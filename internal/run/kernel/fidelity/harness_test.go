package fidelity

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/rewrite"
)

var simulated = []string{executors.Fork, executors.Snapshot}

// newerGlibc names a folder that holds another glibc's loader and libraries, as .ci/glibc makes one.
const newerGlibc = "SPOTFUZZ_TEST_GLIBC"

// eachLibc builds and rewrites a program for each C library, and tests it.
func eachLibc(t *testing.T, sources []string, test func(*testing.T, exec.Config)) {
	dir := os.Getenv(newerGlibc)
	for name, command := range map[string][]string{
		"glibc": {"gcc"},
		"musl":  {"musl-gcc", "-static"},
		"newer": {"gcc", "-Wl,--dynamic-linker=" + dir + "/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath," + dir},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "newer" && dir == "" {
				if os.Getenv("CI") != "" {
					t.Fatal(newerGlibc, " is not set")
				}
				t.Skip(newerGlibc, " is not set")
			}
			program := testprog.BuildWith(t, command[0], sources[0], slices.Concat(sources[1:], command[1:], []string{"-w", "-O1", "-pthread", "-lm"})...)
			target := filepath.Join(t.TempDir(), "target")
			if _, err := rewrite.Program(program, rewrite.Options{Dir: target}); err != nil {
				t.Fatal(err)
			}
			test(t, exec.Config{Program: exec.Program{Path: program}, TargetDir: target, Timeout: 10 * time.Second})
		})
	}
}

// thorough reports whether a test under eachLibc is to try every executor. What
// differs between libraries is how they make calls, which the snapshot executor shows.
func thorough(t *testing.T) bool {
	return strings.Contains(t.Name(), "/glibc") || os.Getenv("THOROUGH") != ""
}

// with gives a config its arguments, and an empty working folder.
func with(t *testing.T, config exec.Config, args ...string) exec.Config {
	config.Program.Args, config.Program.Dir = append([]string{config.Program.Path}, args...), t.TempDir()
	return config
}

func expectNoForks(t *testing.T, e *testrun.Runner) {
	t.Helper()
	if info := e.Info(); info.Fallbacks != 0 {
		t.Errorf("%d runs were forked: %s", info.Fallbacks, info.Note)
	}
}

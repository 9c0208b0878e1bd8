package executors_test

import (
	"path/filepath"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/executors"
	"spotfuzz/rewrite"
)

var simulated = []string{executors.Fork, executors.Snapshot}

func build(t testing.TB, name string, flags ...string) string {
	return testprog.Build(t, filepath.Join("testdata", name), flags...)
}

// rewritten rewrites a program and its libraries, and returns how to run it.
func rewritten(t testing.TB, program string, args ...string) exec.Config {
	t.Helper()
	libraries, err := libs.Find(exec.Program{Path: program}, libs.Options{Note: t.Logf})
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "target")
	if _, err := rewrite.Program(program, rewrite.Options{Dir: dir, Libs: libraries}); err != nil {
		t.Fatal(err)
	}
	return exec.Config{
		Program:   exec.Program{Path: program, Args: append([]string{program}, args...), Dir: t.TempDir()},
		TargetDir: dir,
		Timeout:   10 * time.Second,
	}
}

// expect runs input several times, since only the first is new.
func expect(t *testing.T, e *testrun.Runner, input string, want exec.Result) {
	t.Helper()
	for attempt := range 3 {
		got := e.One([]byte(input))
		if got.Status != want.Status || got.Signal != want.Signal || got.ExitCode != want.ExitCode {
			t.Errorf("%q, run %d: got status %d, signal %d, exit code %d; want %+v", input, attempt, got.Status, got.Signal, got.ExitCode, want)
		}
	}
}

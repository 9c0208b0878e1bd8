package executors_test

import (
	"path/filepath"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/executors/fork"
	"spotfuzz/internal/run/executors/snapshot"
	"spotfuzz/rewrite"
)

type starter func(exec.Config) (exec.OldExecutor, error)

var starters = map[string]starter{"fork": fork.Start, "snapshot": snapshot.Start}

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

func start(t testing.TB, start starter, cfg exec.Config) exec.OldExecutor {
	t.Helper()
	e, err := start(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// runAll runs inputs as a campaign does, so that only a path's first run is new.
func runAll(t testing.TB, e exec.OldExecutor, inputs [][]byte, results []exec.Result) {
	t.Helper()
	for done := 0; done < len(inputs); {
		n, err := e.Run(inputs[done:], results[done:])
		if err != nil {
			t.Fatal(err)
		}
		done += n
		e.Ignore(results[done-1].Hits)
	}
}

func run(t testing.TB, e exec.OldExecutor, input string) exec.Result {
	t.Helper()
	results := make([]exec.Result, 1)
	runAll(t, e, [][]byte{[]byte(input)}, results)
	return results[0]
}

func trace(t testing.TB, e exec.OldExecutor, input []byte) exec.Result {
	t.Helper()
	result, err := e.Trace(input)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// expect runs input several times, since only the first is new.
func expect(t *testing.T, e exec.OldExecutor, input string, want exec.Result) {
	t.Helper()
	for attempt := range 3 {
		got := run(t, e, input)
		if got.Status != want.Status || got.Signal != want.Signal || got.ExitCode != want.ExitCode {
			t.Errorf("%q, run %d: got status %d, signal %d, exit code %d; want %+v", input, attempt, got.Status, got.Signal, got.ExitCode, want)
		}
	}
}

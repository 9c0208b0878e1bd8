package fidelity

import (
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/triage"
)

// TestCases expects each program of testdata/cases.c to crash on its one bad
// input and on no other: on the original, and again and again under each executor.
func TestCases(t *testing.T) {
	t.Parallel()
	eachLibc(t, []string{"testdata/cases.c"}, func(t *testing.T, config exec.Config) {
		for line := range strings.Lines(testprog.Run(t, config.Program.Path)) {
			fields := strings.Fields(line)
			name, exceptions := fields[0], fields[1:]
			t.Run(name, func(t *testing.T) {
				config := with(t, config, name, "@@")
				if thorough(t) && !slices.Contains(exceptions, "original") {
					expectConfirmed(t, config)
				}
				for _, executor := range append([]string{executors.Ptrace}, simulated...) {
					if !slices.Contains(exceptions, executor) && (executor == "snapshot" || thorough(t)) {
						t.Run(executor, func(t *testing.T) { expectCrashes(t, testrun.Start(t, executor, config)) })
					}
				}
			})
		}
	})
}

func expectConfirmed(t *testing.T, config exec.Config) {
	x, err := triage.New(config)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Close()
	if found, differs, err := x.Compare([]byte("good"), 0); err != nil || differs {
		t.Errorf("the original, on a good input: %v, %+v", err, found)
	}
	if found, err := x.Examine([]byte("bad!")); err != nil || found.Crash == nil {
		t.Errorf("the original does not crash: %v, %+v", err, found)
	}
}

func expectCrashes(t *testing.T, e *testrun.Runner) {
	for i, input := range []string{"good", "bad!", "fine", "good", "bad!"} {
		want := exec.Exited
		if input == "bad!" {
			want = exec.Crashed
		}
		if r := e.One([]byte(input)); r.Status != want || r.ExitCode != 0 {
			t.Fatalf("run %d, of %q: %+v", i, input, r)
		}
	}
}

package fidelity

import (
	"fmt"
	"syscall"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/bench"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

// TestWrappers holds the survey's wrapped parsers to what makes them fast and
// stable: no run is forked, and equal inputs take equal paths.
func TestWrappers(t *testing.T) {
	t.Parallel()
	targets, err := bench.LoadSuite(testprog.Sample("survey", "wrappers.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	eachLibc(t, []string{testprog.Sample("survey", "wrapped.c")}, func(t *testing.T, config exec.Config) {
		for _, target := range targets {
			t.Run(target.Name, func(t *testing.T) {
				e := testrun.Start(t, executors.Snapshot, with(t, config, target.Command[1:]...))
				paths := map[int]uint64{}
				for i := range 60 {
					kind := i % 3
					r := e.One(fmt.Appendf(nil, "[part]\nkey=%0*d\n", 1+4*kind, 7))
					if paths[kind] == 0 {
						paths[kind] = r.Path
					}
					if r.Status != exec.Exited || r.ExitCode != 0 || r.Path != paths[kind] {
						t.Fatalf("run %d: %+v, want path %d", i, r, paths[kind])
					}
					if i%20 == 10 && e.One([]byte("BUG!")).Signal != syscall.SIGSEGV {
						t.Fatalf("no crash after run %d", i)
					}
				}
				if traced := e.Trace([]byte("[part]\nkey=7\n")); traced.Path != paths[0] {
					t.Errorf("a fork takes another path: %v, %+v", err, traced)
				}
				expectNoForks(t, e)
			})
		}
	})
}

// A loop that is not seen at the first look must still be patched. Preempting it would take a path that does not repeat.
func TestLateSpin(t *testing.T) {
	t.Parallel()
	config := rewritten(t, testprog.BuildWith(t, "gcc", "testdata/late_spin.c", "-w", "-O1", "-pthread"))
	for range 2 {
		if r := testrun.Start(t, executors.Snapshot, with(t, config)).One([]byte("x")); r.Status != exec.Exited || r.ExitCode != 0 {
			t.Fatalf("the loop was preempted: %+v", r)
		}
	}
}

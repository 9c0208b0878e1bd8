package fidelity

import (
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

// The kernel's state is not restored after a run of a function that has not entered it. Every other run must still be undone.
func TestFunctionLeavesNothingInTheKernel(t *testing.T) {
	t.Parallel()
	config := with(t, rewritten(t, testprog.BuildWith(t, "gcc", "testdata/function.c", "-w", "-O0")))
	config.Function = "parse"
	e := testrun.Start(t, executors.Snapshot, config)
	for i, step := range []byte("..dd.ff.cfd.dcc.f") {
		want := exec.Exited
		if step == 'c' {
			want = exec.Crashed
		}
		if got := e.One([]byte{step}); got.Status != want || got.ExitCode != 0 {
			t.Fatalf("run %d, of %c: %+v", i, step, got)
		}
	}
	expectNoForks(t, e)
}

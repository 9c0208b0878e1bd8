package executors_test

import (
	"slices"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

func TestCountsInAnIdlePartOfTheMapAreSeen(t *testing.T) {
	e := testrun.Start(t, executors.Snapshot, rewritten(t, build(t, "wide.c", "-O0")))
	for _, input := range []string{"c", "ec", "c", "dc", "e"} {
		e.All(slices.Repeat([][]byte{[]byte("a")}, 1000), make([]exec.Result, 1000))
		want := e.Trace([]byte(input))
		if got := e.One([]byte(input)); got.Path != want.Path || got.New != want.New {
			t.Errorf("%s: path %x, new %v; a fork gives %x, %v", input, got.Path, got.New, want.Path, want.New)
		}
		got := e.Ask(func(r *exec.Request) { r.Want = exec.Hits }, []byte(input)).Last()
		if !slices.Equal(got.Hits, want.Hits) {
			t.Errorf("%s: a snapshot lists %d edges, and a fork %d", input, len(got.Hits), len(want.Hits))
		}
	}
	if info := e.Info(); info.Fallbacks != 0 || info.Edges < 3*4096 {
		t.Errorf("%+v", info)
	}
}

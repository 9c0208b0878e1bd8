package executors_test

import (
	"slices"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/run/executors/snapshot"
)

func TestCountsInAnIdlePartOfTheMapAreSeen(t *testing.T) {
	e := start(t, snapshot.Start, rewritten(t, build(t, "wide.c", "-O0")))
	for _, input := range []string{"c", "ec", "c", "dc", "e"} {
		runAll(t, e, slices.Repeat([][]byte{[]byte("a")}, 1000), make([]exec.Result, 1000))
		want := trace(t, e, []byte(input))
		want.Hits = slices.Clone(want.Hits)
		if got := run(t, e, input); got.Path != want.Path || got.New != want.New {
			t.Errorf("%s: path %x, new %v; a fork gives %x, %v", input, got.Path, got.New, want.Path, want.New)
		}
		got, err := e.(interface {
			Survey([]byte) (exec.Result, error)
		}).Survey([]byte(input))
		if err != nil || !slices.Equal(got.Hits, want.Hits) {
			t.Errorf("%s: a survey lists %d edges, and a fork %d: %v", input, len(got.Hits), len(want.Hits), err)
		}
	}
	if info := e.Info(); info.Fallbacks != 0 || info.Edges < 3*4096 {
		t.Errorf("%+v", info)
	}
}

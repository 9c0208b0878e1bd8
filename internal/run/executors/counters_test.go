package executors_test

import (
	"slices"
	"strings"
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

func TestAProfileCountsStartUpOnceOnEitherKernel(t *testing.T) {
	e := testrun.Start(t, executors.Snapshot, rewritten(t, build(t, "detour.c")))
	if e.One([]byte("u")); !strings.Contains(e.Info().Note, "real kernel") {
		t.Fatalf("the run was simulated: %+v", e.Info())
	}
	for _, input := range []string{"a", "u", "a"} {
		var most uint64
		edges, _ := e.Profile([]byte(input))
		for _, edge := range edges {
			most = max(most, edge.Count)
		}
		if most < 999 || most > 1001 {
			t.Errorf("%q: start-up's loop is counted %d times, want 1,000", input, most)
		}
	}
}

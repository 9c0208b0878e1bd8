package prepare

import (
	"errors"
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/store/workspace"
)

func TestADifferenceFallsBackToQEMUIfItIsInstalled(t *testing.T) {
	testprog.Tool(t, "qemu-x86_64")
	w := new(workspace.Workspace)
	if err := w.SetProgram(testprog.C(t, "int main(void) { return 0; }")); err != nil {
		t.Fatal(err)
	}
	s := Selection{w, &User{Note: func(string, ...any) {}}}
	if s.Name() != "snapshot" {
		t.Errorf("auto starts with %s", s.Name())
	}
	for _, want := range []string{"qemu", "ptrace"} {
		if s.fallBackForDifference(errors.New("why")); s.Name() != want || w.FallbackReason != "why" {
			t.Errorf("got %s, because %q; want %s", s.Name(), w.FallbackReason, want)
		}
		t.Setenv("PATH", t.TempDir())
	}
	w.Executor = "fork"
	if s.Name() != "fork" {
		t.Errorf("a fallback to %s overrules the user", s.Name())
	}
}

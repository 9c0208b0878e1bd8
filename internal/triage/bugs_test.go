package triage

import (
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

// The program crashes once: it leaves a mark in a folder whose writes are real.
func TestACrashThatDoesNotComeAgainIsLabelled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := testprog.C(t, `#include <fcntl.h>
		int main(void) { if (open("mark", O_CREAT | O_EXCL, 0600) >= 0) *(volatile int *)0 = 1; }`)
	report, err := Options{}.Files(config(t, exec.Program{Path: program, Dir: dir, AllowWrite: []string{dir}}), []string{testprog.Source(t, "input", "x")})
	if err != nil || len(report.Bugs) != 1 || report.Bugs[0].Reproduces {
		t.Errorf("got %+v, %v", report, err)
	}
}

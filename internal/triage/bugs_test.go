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

// Both inputs read on until they fault. The second has overflowed another block before.
func TestAnEarlierOverflowDoesNotSplitABug(t *testing.T) {
	t.Parallel()
	program := testprog.C(t, `#include <stdio.h>
		#include <stdlib.h>
		int main(void) {
			volatile char *other = malloc(16), *block = calloc(1, 16);
			if (getchar() == 'b') other[16] = 0;
			for (;;) (void)*block++;
		}`)
	c, files := config(t, exec.Program{Path: program}), []string{testprog.Source(t, "b", "b"), testprog.Source(t, "a", "aa")}
	x := examiner(t, c)
	shared := crashOf(t, x, "aa").ID
	if crashOf(t, x, "b").ID == shared {
		t.Fatal("the two have one id by themselves")
	}
	report, err := Options{}.Files(c, files)
	if err != nil || len(report.Bugs) != 1 || report.Bugs[0].ID != shared || len(report.Bugs[0].Files) != 2 || !report.Bugs[0].Reproduces {
		t.Errorf("got %+v, %v", report, err)
	}
}

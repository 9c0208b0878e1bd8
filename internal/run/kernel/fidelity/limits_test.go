package fidelity

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/rewrite"
)

func rewritten(t *testing.T, program string) exec.Config {
	target := filepath.Join(t.TempDir(), "target")
	if _, err := rewrite.Program(program, rewrite.Options{Dir: target}); err != nil {
		t.Fatal(err)
	}
	return with(t, exec.Config{Program: exec.Program{Path: program}, TargetDir: target, Timeout: 50 * time.Second})
}

// TestLimits holds the simulated kernel to the limits in the manual, twice over so that the restore is tried too.
func TestLimits(t *testing.T) {
	t.Parallel()
	config := rewritten(t, testprog.BuildWith(t, "gcc", "testdata/limits.c", "-O1", "-w", "-pthread"))
	for _, name := range simulated {
		e := testrun.Start(t, name, config)
		for _, c := range []struct {
			input string
			want  syscall.Errno
		}{
			{"processes", syscall.EAGAIN}, {"threads", syscall.EAGAIN}, {"names", 0},
			{"descriptors", syscall.EMFILE}, {"mappings", 0}, {"sleep", 0}, {"objects", 0},
		} {
			for range 2 {
				if r := e.One([]byte(c.input)); r.Status != exec.Exited || r.ExitCode != int(c.want) {
					t.Errorf("%s, %s: %+v, want %d", name, c.input, r, c.want)
				}
			}
		}
		// The time-out is long, so these end only because the kernel sees that they will hang.
		for _, input := range []string{"Sleep past a minute", "wait for good"} {
			if r := e.One([]byte(input)); r.Status != exec.TimedOut || r.Duration >= config.Timeout {
				t.Errorf("%s, %s: %+v", name, input, r)
			}
		}
		expectNoForks(t, e)
	}

	e := testrun.Start(t, executors.Snapshot, config)
	if r := e.One([]byte("real")); r.Status != exec.Exited || r.ExitCode == 0 {
		t.Errorf("sysfs: %+v", r)
	}
	if info := e.Info(); info.Fallbacks != 1 || !strings.Contains(info.Note, "sysfs") {
		t.Errorf("%+v", info)
	}
}

// TestLibcModuleIsLoadedOnce has glibc load its unwinder in a run. The exit status says whether it was there before.
func TestLibcModuleIsLoadedOnce(t *testing.T) {
	t.Parallel()
	e := testrun.Start(t, executors.Snapshot, rewritten(t, testprog.C(t, `#include <dlfcn.h>
		#include <execinfo.h>
		#include <stdio.h>
		int main(void) {
			void *frame;
			getchar();
			int was_there = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL;
			return backtrace(&frame, 1) == 1 ? was_there : 9;
		}`)))
	for i, want := range []int{0, 1, 1} {
		if r := e.One([]byte("x")); r.Status != exec.Exited || r.ExitCode != want {
			t.Errorf("run %d: %+v, want exit status %d", i, r, want)
		}
	}
	expectNoForks(t, e)
}

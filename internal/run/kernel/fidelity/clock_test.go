package fidelity

import (
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
)

// deadlineProgram exits with 1 if its clocks have moved by a quarter of a second since its start.
const deadlineProgram = `#include <time.h>
#include <unistd.h>
static long millis(clockid_t clock) {
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}
static long all(void) { return millis(CLOCK_MONOTONIC) + millis(CLOCK_REALTIME) + clock() / 1000; }
int main(void) {
	long began = all();
	char input = 0;
	read(0, &input, 1);
	if (input == 's') sleep(2);
	return all() - began > 250;
}`

// TestClocksResumeFromStartUp has a program that gives up if its input comes late, or after a long run.
func TestClocksResumeFromStartUp(t *testing.T) {
	t.Parallel()
	eachLibc(t, []string{testprog.Source(t, "deadline.c", deadlineProgram)}, func(t *testing.T, config exec.Config) {
		for _, name := range simulated {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				e := testrun.Start(t, name, with(t, config))
				if r := e.One([]byte("s")); r.Status != exec.Exited || r.ExitCode != 1 {
					t.Errorf("a long sleep: %+v", r)
				}
				time.Sleep(300 * time.Millisecond)
				if r := e.One(nil); r.Status != exec.Exited || r.ExitCode != 0 {
					t.Errorf("a later run: %+v", r)
				}
			})
		}
	})
}

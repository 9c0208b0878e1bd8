package executors_test

import (
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

func TestALeashEndsARunAndLeavesNothingOfIt(t *testing.T) {
	e := testrun.Start(t, executors.Snapshot, rewritten(t, testprog.C(t, `#include <stdio.h>
volatile long turns;
int main(void) {
	int first = getchar(), stale = turns != 0;
	while (first == 'e' || (first == 's' && turns < 20000000)) turns++;
	return stale;
}`, "-O1")))
	leashed := func(r *exec.Request) { r.Leash = time.Millisecond }
	for range 3 {
		if r := e.Ask(leashed, []byte("endless")).Last(); r.Status != exec.TimedOut || !r.Leashed || len(r.Hits) == 0 || r.FaultAt == 0 {
			t.Errorf("on a leash: %+v", r)
		}
		expect(t, e, "slow", exit(0))
	}
	if info := e.Info(); info.Fallbacks != 0 {
		t.Errorf("%+v", info)
	}
}

func TestAHugeClearEndsARunBeforeItBegins(t *testing.T) {
	cfg := rewritten(t, testprog.C(t, `#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
int main(void) {
	size_t size = (size_t)1 << (getchar() - 'a' + 20);
	char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return !memset(block, 0, size + (getchar() == '+' ? 4096 : 0));
}`, "-O1", "-fno-builtin-memset"))
	cfg.Shortcuts = true
	e := testrun.Start(t, executors.Snapshot, cfg)
	const timeout = 200 * time.Millisecond
	for _, leash := range []time.Duration{0, timeout} {
		r := e.Ask(func(r *exec.Request) { r.Leash, r.Timeout, r.Shortcuts = leash, timeout, true }, []byte("l")).Last()
		if r.Status != exec.TimedOut || r.Leashed != (leash > 0) || r.Duration == timeout { // as one that the clock has ended reports
			t.Errorf("2 GiB with a leash of %v: %+v", leash, r)
		}
		expect(t, e, "f", exit(0))
	}
	if r := e.Ask(func(r *exec.Request) { r.Leash, r.Shortcuts = time.Minute, true }, []byte("a+")).Last(); r.Status != exec.Crashed {
		t.Errorf("past the block's end: %+v", r)
	}
}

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

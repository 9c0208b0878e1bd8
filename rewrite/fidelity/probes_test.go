package fidelity

import (
	"fmt"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

// The timed build's counts are checked against QEMU's, and the fast build's against those.
func TestFastCountersAreTheExactCountsWrapped(t *testing.T) {
	t.Parallel()
	s := rewritten(t, command(testprog.Tool(t, "readelf"), "-a", "-w", compile(t, "exceptions.cc", "g++ -O2 -g -c")))
	counters := map[uint32]uint8{}
	for _, hit := range s.trace(t).Hits {
		if module, index := s.manifest.ModuleOf(hit.Edge); index >= s.manifest.Modules[module].Cells {
			counters[hit.Edge] = hit.Count
		}
	}
	edges, result := s.profile(t)
	probed := 0
	for _, e := range edges {
		module, index := s.manifest.ModuleOf(e.Edge)
		got, counted := counters[e.Edge]
		// Start-up is in the profile alone, and it takes its edges a few times at most.
		if index >= s.manifest.Modules[module].Probed || !counted {
			continue
		}
		if probed++; got != uint8(e.Count) {
			t.Errorf("edge %d ran %d times, and its counter reads %d", e.Edge, e.Count, got)
		}
	}
	if result.Status != exec.Exited || probed < 500 || probed != len(counters) {
		t.Errorf("%d of %d counters are in the profile; %+v", probed, len(counters), result)
	}
}

// A probe may be left out only where others tell of its edge. Here each input
// takes one branch that no other does, so each must raise a counter of its own.
func TestEveryBranchHasACounterThatTellsOfIt(t *testing.T) {
	t.Parallel()
	const branches = 48
	source := "#include <unistd.h>\nvolatile int n;\nint main(void) {\n\tvolatile unsigned char c = 0;\n\tif (read(0, (void *)&c, 1) < 0) return 1;\n"
	shapes := []string{"if (c == %d) n++;", "if (c != %d) n++;", "if (c == %d) n++; else n--;", "if (c == %d) { if (n > 999) n--; }", "while (c == %d) c = 0;"}
	for i := 1; i <= branches; i++ {
		source += "\t" + fmt.Sprintf(shapes[i%len(shapes)], i) + "\n"
	}
	for _, level := range []string{"-O0", "-O2"} {
		e := testrun.Start(t, executors.Fork, rewritten(t, command(testprog.C(t, source+"}\n", level))).config)
		counted := map[uint32]bool{}
		for input := range byte(branches + 1) {
			result := e.Trace([]byte{input})
			before := len(counted)
			for _, hit := range result.Hits {
				counted[hit.Edge] = true
			}
			if len(counted) == before {
				t.Errorf("%s: the branch for input %d raises no new counter", level, input)
			}
		}
	}
}

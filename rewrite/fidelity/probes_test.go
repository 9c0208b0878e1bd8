package fidelity

import (
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

// The timed build's counts are checked against QEMU's, and the fast build's against those.
func TestFastCountersAreTheExactCountsWrapped(t *testing.T) {
	t.Parallel()
	s := rewritten(t, command(testprog.Tool(t, "readelf"), "-a", "-w", compile(t, "exceptions.cc", "g++ -O2 -g -c")))
	counters := map[uint32]uint8{}
	for _, hit := range s.trace(t).Hits {
		counters[hit.Edge] = hit.Count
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

package campaign

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/target/abi"
)

// compareWord compares bytes 100 to 103 of the input, or zeros past its end, with a constant.
func compareWord(input []byte) abi.Compare {
	var word [4]byte
	copy(word[:], input[min(len(input), 100):])
	return abi.Compare{Site: abi.CompareSite(abi.CompareConst, 2, 0), A: uint64(binary.LittleEndian.Uint32(word[:])), B: 0x11223344}
}

func runsOf(s stats.Status, stage string) uint64 {
	return s.Stages[slices.IndexFunc(s.Stages, func(s stats.StageStatus) bool { return s.Name == stage })].Runs
}

func newWordRig(t *testing.T) *rig {
	r := newRig(t, func(_ []byte, res *exec.Result) { hit(res, 0) }).withSeeds(strings.Repeat("some words ", 30))
	r.withCompares(compareWord)
	r.MaxExecs = 5000
	return r
}

func TestSlowStartOfTheComparisonBuildLeavesTheSolverItsTime(t *testing.T) {
	r := newWordRig(t)
	startUp := 1200 * time.Millisecond // more than the stage's bank and overdraft
	r.before = func(request exec.Request, _ *program) error {
		if request.Build == abi.Cmp {
			time.Sleep(startUp)
			startUp = 0
		}
		return nil
	}
	only(t, "solve", "havoc")
	r.MaxExecs = 500
	if runs := runsOf(r.mustRun(), "solve"); runs < 2 {
		t.Errorf("the solver made %d runs", runs)
	}
}

func TestResumeKeepsWhatWasLearned(t *testing.T) {
	r := newWordRig(t)
	firstTurn := func() (runs [3]uint64) {
		s := r.mustRun()
		return [...]uint64{runsOf(s, "learn"), runsOf(s, "solve"), runsOf(s, "invert")}
	}
	only(t, "remember", "learn", "solve", "invert", "havoc")
	r.MaxExecs = 50_000
	firstTurn()

	// One log shows each solver that the comparison is not due.
	r.MaxExecs = 100
	if runs := firstTurn(); runs != [3]uint64{0, 1, 1} {
		t.Errorf("resumed, learning, solving and inverting took %v runs", runs)
	}
	r.Target.Identity = "another program"
	if runs := firstTurn(); runs[0] == 0 {
		t.Error("what was learned of one program was believed of another")
	}
}

package campaign

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
)

// wordLogger shows a comparison of four bytes of the input, or of zeros past its end, with a constant.
type wordLogger struct{ at int }

func (l wordLogger) Log(input []byte, _ time.Duration) ([]abi.Compare, []abi.CompareArgs, error) {
	word := binary.LittleEndian.Uint32(append(slices.Clone(input), make([]byte, l.at+4)...)[l.at:])
	return []abi.Compare{{Site: abi.CompareSite(abi.CompareConst, 2, 0), A: uint64(word), B: 0x11223344}}, nil, nil
}

func (wordLogger) Close() error { return nil }

func (s Status) runsOf(stage string) uint64 {
	return s.Stages[slices.IndexFunc(s.Stages, func(s StageStatus) bool { return s.Name == stage })].Runs
}

func newWordRig(t *testing.T) *rig {
	r := newRig(t, func(_ []byte, res *exec.Result) { hit(res, 0) }).withSeeds(strings.Repeat("some words ", 30))
	r.Target.StartLogger = func() (CompareLogger, error) { return wordLogger{100}, nil }
	r.MaxExecs = 5000
	return r
}

func TestTrimmingKeepsComparedBytes(t *testing.T) {
	only(t, "trim", "havoc")
	r := newWordRig(t)
	r.mustRun()
	if _, inputs := r.saved(workspace.Queue); len(inputs[0]) < 104 || len(inputs[0]) > 120 {
		t.Errorf("trimmed to %d bytes, and the program compares bytes 100 to 103", len(inputs[0]))
	}
}

func TestResumeKeepsWhatWasLearned(t *testing.T) {
	r := newWordRig(t)
	firstTurn := func() (runs [3]uint64) {
		s := r.mustRun()
		return [...]uint64{s.runsOf("learn"), s.runsOf("solve"), s.runsOf("invert")}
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

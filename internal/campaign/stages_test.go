package campaign

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stages"
	"spotfuzz/internal/store/workspace"
)

// unlimited lifts a stage's budget, so that what it does depends on runs and not on the clock.
func unlimited(t testing.TB, name string) {
	for i := range stages.Table {
		if was := stages.Table[i].Budget; stages.Table[i].Name == name {
			stages.Table[i].Budget = ledger.Budget{}
			t.Cleanup(func() { stages.Table[i].Budget = was })
		}
	}
}

// only switches off all other stages, whose budgets go by the clock and could use up a test's runs.
func only(t *testing.T, names ...string) {
	var others []string
	for _, s := range stages.Table {
		if slices.Contains(names, s.Name) {
			unlimited(t, s.Name)
		} else {
			others = append(others, s.Name)
		}
	}
	t.Setenv(ablation.Variable, strings.Join(others, ","))
}

// finder names the stage that saved the first crash.
func (r *rig) finder() string {
	crashes, _ := r.saved(workspace.Crashes)
	if len(crashes) == 0 {
		return "no stage"
	}
	return crashes[0].Op
}

func TestWalkTriesEveryStep(t *testing.T) {
	only(t, "trim", "walk", "havoc")
	const seed = "sixteen bytes..."
	want := []byte(seed)
	for i := 9; i < 13; i++ {
		want[i] ^= 0xff
	}
	r := newRig(t, func(input []byte, res *exec.Result) {
		hit(res, min(len(input), 20)/16)
		if bytes.Equal(input, want) {
			crash(res)
		}
	}).withSeeds(seed)
	r.MaxExecs = 5000
	if r.mustRun(); r.finder() != "flip32" {
		t.Errorf("%s found the crash", r.finder())
	}
}

func TestSpliceJoinsTwoSeeds(t *testing.T) {
	only(t, "havoc", "splice")
	// Havoc seldom copies blocks as long as these.
	const size, part = 40_000, 4000
	r := newRig(t, func(input []byte, res *exec.Result) {
		hit(res, 0)
		if len(input) == size && bytes.Count(input[:part], []byte("a")) > part-100 && bytes.Count(input[size-4*part:], []byte("b")) > 4*part-100 {
			crash(res)
		}
	}).withSeeds(strings.Repeat("a", size), strings.Repeat("b", size))
	r.MaxLen, r.MaxExecs = size, 6000
	r.mustRun()
	if crashes, _ := r.saved(workspace.Crashes); r.finder() != "splice" || !strings.Contains(crashes[0].Name, "src:000000+000001") {
		t.Errorf("crashes %v", crashes)
	}
}

func TestTrimmingKeepsTheEnding(t *testing.T) {
	seed := strings.Repeat(".", 100)
	r := newRig(t, func(input []byte, res *exec.Result) {
		hit(res, 0)
		res.ExitCode = min(len(input)/100, 1)
	}).withSeeds(seed)
	r.MaxExecs = 500
	r.mustRun()
	if _, inputs := r.saved(workspace.Queue); string(inputs[0]) != seed {
		t.Errorf("trimmed to %q, which has another exit code", inputs[0])
	}
}

func TestResumeDoesNotTrimAgain(t *testing.T) {
	only(t, "trim", "havoc")
	r := newRig(t, ladder("abcdefgh", nothing)).withSeeds("abcdefgh")
	r.MaxExecs = 3000
	if first, second := runsOf(r.mustRun(), "trim"), runsOf(r.mustRun(), "trim"); first == 0 || second != 0 {
		t.Errorf("trimming took %d runs and, resumed, %d", first, second)
	}
}

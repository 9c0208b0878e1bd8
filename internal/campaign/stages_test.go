package campaign

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// unlimited lifts a stage's budget, so that what it does depends on runs and not on the clock.
func unlimited(t testing.TB, name string) {
	for i := range stages {
		if was := stages[i].budget; stages[i].name == name {
			stages[i].budget = budget{}
			t.Cleanup(func() { stages[i].budget = was })
		}
	}
}

// only switches off all other stages, whose budgets go by the clock and could use up a test's runs.
func only(t *testing.T, names ...string) {
	var others []string
	for _, s := range stages {
		if slices.Contains(names, s.name) {
			unlimited(t, s.name)
		} else {
			others = append(others, s.name)
		}
	}
	t.Setenv(withoutVariable, strings.Join(others, ","))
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
	if first, second := r.mustRun().runsOf("trim"), r.mustRun().runsOf("trim"); first == 0 || second != 0 {
		t.Errorf("trimming took %d runs and, resumed, %d", first, second)
	}
}

// Two workers can calibrate inputs with the same new coverage at once.
func TestAdmitsCoverageOnce(t *testing.T) {
	r := newRig(t, nil)
	r.Instance.Dir = t.TempDir()
	c, err := New(r.Config)
	if err != nil {
		t.Fatal(err)
	}
	go c.archive.serve()
	defer func() { _ = c.archive.close() }()
	c.queue.reached.resize(8)
	if err := c.archive.write(func(s *corpus.Store) error { return s.Replay("", nil) }); err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{"first", "second"} {
		record := &corpus.Record{Kind: corpus.Calibrated, Hits: []exec.Hit{{Edge: 3, Count: 1}}}
		s, err := c.queue.admit(candidate{input: []byte(input), record: record, merit: addsCoverage})
		if err != nil || (s != nil) != (input == "first") || c.Status().Corpus != 1 {
			t.Errorf("%s: %v, %v, %d files", input, s, err, c.Status().Corpus)
		}
	}
}

// counting is a Mutator that writes one more byte each time, and a Fixer that signs a mutant.
type counting struct{ n, closed int }

func (c *counting) Begin(_, _ []byte) (bool, error) { return true, nil }
func (c *counting) Close() error                    { c.closed++; return nil }

func (c *counting) Fix(mutant []byte) ([]byte, error) { return append(mutant, "signed"...), nil }

func (c *counting) Mutate(dst, _, _ []byte) ([]byte, int, error) {
	if c.n == 500 {
		return nil, 0, nil
	}
	c.n++
	return append(dst[:0], strings.Repeat("#", c.n)...), 1, nil
}

func TestAMutatorIsOneLineOfTheList(t *testing.T) {
	c, was := new(counting), stages
	defer func() { stages = was }()
	added := stages[0]
	added.name, added.budget, added.build = "count", budget{}, func(w *worker) stage {
		w.fixups.fixers = append(w.fixups.fixers, c)
		return newMutateStage(w, "count", c)
	}
	stages = append(slices.Clone(stages), added)
	r := newRig(t, func(input []byte, res *exec.Result) {
		if hit(res, 0); string(input) == strings.Repeat("#", 500)+"signed" {
			crash(res)
		}
	})
	r.MaxExecs = 20_000
	if r.mustRun(); r.finder() != "count" || c.closed != 2 {
		t.Errorf("%s found the crash; closed %d times", r.finder(), c.closed)
	}
}

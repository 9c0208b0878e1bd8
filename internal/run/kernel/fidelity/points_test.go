package fidelity

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

// The steps of testdata/steps.c that a saved point can hold, and those that it cannot or that end the run.
const (
	savedSteps = "abcdefghijklmnopqrsty"
	rareSteps  = "Fuvwxz"
)

// talk is a list of messages in its stored form.
type talk []byte

const storedStep = 4 + 3

func (t talk) then(step, which, how byte) talk {
	return append(binary.LittleEndian.AppendUint32(slices.Clone(t), 3), step, which, how)
}

func (t talk) thenSome(random *rand.Rand, count int) talk {
	for range count {
		steps := savedSteps + "aabcddegttyyy" // memory has the most cases
		if random.IntN(16) == 0 {
			steps = rareSteps
		}
		t = t.then(steps[random.IntN(len(steps))], byte(random.IntN(3)), byte(random.Uint32()))
	}
	return t
}

func (t talk) count() int { return len(t) / storedStep }

// story is all that an executor tells of a run, apart from its time.
type story struct {
	exec.Result
	Compares    []abi.Compare
	CompareArgs []abi.CompareArgs
	MemoryError uint64
	Calls       abi.CallKinds
}

func tell(e *testrun.Runner, build abi.Build, t talk, shared int, fresh bool) story {
	r := e.Ask(func(r *exec.Request) { r.Build, r.Want, r.Shared, r.Fresh = build, exec.Hits|exec.Calls, shared, fresh }, t)
	s := story{r.Last(), slices.Clone(r.Compares), slices.Clone(r.CompareArgs), r.MemoryError, r.Calls}
	s.Hits, s.Duration, s.StartUp, s.ReadUnwritten, s.EarlierReads = slices.Clone(s.Hits), 0, 0, false, 0
	return s
}

func TestSavedPoints(t *testing.T) {
	t.Parallel()
	program := testprog.BuildWith(t, "gcc", "testdata/steps.c", "-w", "-O1", "-pthread")
	config := exec.Config{
		Program:   exec.Program{Path: program, Socket: "listen tcp:127.0.0.1:7000"},
		TargetDir: filepath.Join(t.TempDir(), "target"), Timeout: 10 * time.Second,
	}
	if _, err := rewrite.Program(program, rewrite.Options{Dir: config.TargetDir}); err != nil {
		t.Fatal(err)
	}
	config = with(t, config)
	for name, size := range map[string]int{"old": 100, "pages": 3 * abi.PageSize} {
		if err := os.WriteFile(filepath.Join(config.Program.Dir, name), slices.Repeat([]byte{9}, size), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, build := range map[string]abi.Build{"fast": abi.Fast, "compare": abi.Cmp, "checked": abi.Checked} {
		t.Run(name, func(t *testing.T) { pointsChangeNothing(t, config, build) })
	}
	t.Run("batches", func(t *testing.T) { batchesTakeTheSamePaths(t, config) })
	t.Run("unsaved", func(t *testing.T) { unsavedPrefixIsForgotten(t, config) })
	t.Run("skips", func(t *testing.T) { prefixRunsOnce(t, config) })
}

// nextPrefix grows a prefix, which nests points, or cuts it back, which drops some.
func nextPrefix(random *rand.Rand, prefix talk) talk {
	if prefix.count() > 12 || random.IntN(3) == 0 {
		prefix = prefix[:random.IntN(prefix.count()+1)*random.IntN(2)*storedStep]
	}
	return prefix.thenSome(random, 1+random.IntN(4))
}

func rounds(usual int) int {
	if os.Getenv("THOROUGH") != "" {
		return 10 * usual
	}
	return usual
}

// One executor makes all runs, since the loader leaves its own timings on the stack. It has no hints at first.
func pointsChangeNothing(t *testing.T, config exec.Config, build abi.Build) {
	type trial struct {
		talk
		shared int
		want   story
	}
	e, random := testrun.Start(t, executors.Snapshot, config), rand.New(rand.NewPCG(1, uint64(build)))
	tell(e, build, nil, 0, false) // this one tells of start-up's calls too
	var trials []trial
	var prefix talk
	for range rounds(80) {
		prefix = nextPrefix(random, prefix)
		for range 4 {
			in := slices.Clone(prefix).thenSome(random, random.IntN(5))
			if random.IntN(20) == 0 {
				in[random.IntN(prefix.count())*storedStep+6]++ // the hint is wrong
			}
			trials = append(trials, trial{in, prefix.count(), tell(e, build, in, 0, false)})
		}
	}
	forks := e.Info().Fallbacks
	for i, trial := range trials {
		got := tell(e, build, trial.talk, trial.shared, false)
		if !reflect.DeepEqual(got, trial.want) {
			t.Fatalf("%q after %d messages:\n%+v\nfrom the base:\n%+v", trial.talk, trial.shared, got, trial.want)
		}
		if i%4 != 0 || build != abi.Fast {
			continue
		}
		if want := tell(e, build, trial.talk, 0, true); !reflect.DeepEqual(got.Result, want.Result) {
			t.Fatalf("%q after %d messages:\n%+v\nin a fork:\n%+v", trial.talk, trial.shared, got, want)
		}
	}
	if more := e.Info().Fallbacks - forks; more != forks {
		t.Errorf("%d runs were forked, and %d from the base", more, forks)
	}
}

// In a batch the worker scans and clears the counters itself, and idle pages are protected again.
func batchesTakeTheSamePaths(t *testing.T, config exec.Config) {
	nested, base := testrun.Start(t, executors.Snapshot, config), testrun.Start(t, executors.Snapshot, config)
	random := rand.New(rand.NewPCG(3, 0))
	var prefix talk
	for range rounds(6) {
		prefix = nextPrefix(random, prefix)
		var inputs [][]byte
		for range 10 {
			inputs = append(inputs, slices.Repeat([][]byte{prefix.thenSome(random, 2)}, 1+random.IntN(2)*random.IntN(200))...)
		}
		got, want := make([]exec.Result, len(inputs)), make([]exec.Result, len(inputs))
		nested.Shared = prefix.count()
		nested.All(inputs, got)
		base.All(inputs, want)
		for i, in := range inputs {
			if got[i].Path != want[i].Path || got[i].ExitCode != want[i].ExitCode {
				t.Fatalf("%q after %d messages: %+v, from the base %+v", in, prefix.count(), got[i], want[i])
			}
		}
	}
}

// A hint that leads to no point must leave nothing behind for a request that has none.
func unsavedPrefixIsForgotten(t *testing.T, config exec.Config) {
	e, other := testrun.Start(t, executors.Snapshot, config), talk{}.then('a', 1, 1).then('c', 0, 0)
	tell(e, abi.Fast, nil, 0, false)
	want := tell(e, abi.Fast, other, 0, false)
	for _, step := range []byte(rareSteps) {
		tell(e, abi.Fast, talk{}.then(step, 2, 5).then('c', 0, 0), 1, false)
		if got := tell(e, abi.Fast, other, 0, false); !reflect.DeepEqual(got, want) {
			t.Errorf("after a prefix of %c:\n%+v\nat first:\n%+v", step, got, want)
		}
	}
}

// The path of a run that ends with step T shows when its prefix was really run.
func prefixRunsOnce(t *testing.T, config exec.Config) {
	e := testrun.Start(t, executors.Snapshot, config)
	when := func(prefix talk, shared int) uint64 {
		return tell(e, abi.Fast, prefix.then('T', 0, 0), shared, false).Path
	}
	after := func(step byte) talk { return talk{}.then('S', 0, 0).then(step, 2, 5).then('c', 0, 0).then('c', 0, 0) }

	lower := after('a')
	if first := when(lower, 0); first == when(lower, 0) {
		t.Error("a point is saved with no hint")
	}
	first := when(lower, lower.count())
	for how := range byte(3) {
		longer := lower.then('a', 1, how)
		when(longer, longer.count())
		if when(lower, 0) != first {
			t.Error("the lower point went with the one above it")
		}
	}
	for _, step := range []byte(savedSteps) {
		e = testrun.Start(t, executors.Snapshot, config) // one that has spent no time on points
		prefix := after(step)
		first := when(prefix, prefix.count())
		if when(prefix, prefix.count()) != first {
			t.Errorf("%c: the prefix is not skipped", step)
		}
	}
}

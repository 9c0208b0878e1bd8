package executors_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

func TestNoStateSurvivesARun(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	inputs := make([][]byte, 600)
	for i := range inputs {
		inputs[i] = []byte{byte(random.Uint32()), byte(random.Uint32()), 0}[:random.IntN(4)]
	}
	results := make([]exec.Result, len(inputs))
	for _, linking := range []string{"-pie", "-static"} {
		e := testrun.Start(t, executors.Snapshot, rewritten(t, build(t, "state.c", "-O1", linking, "-lm"), "@@"))
		e.All(inputs, results)
		for i, result := range results {
			if result.Status != exec.Exited || result.ExitCode != 0 {
				t.Fatalf("%s, run %d: signal %d, or a failure at line %d of state.c", linking, i, result.Signal, result.ExitCode)
			}
		}
		if info := e.Info(); info.Name != "snapshot" || info.Fallbacks != 0 {
			t.Errorf("%s: %+v", linking, info)
		}
	}
}

// stock has the programs that the headline is measured on.
var stock = []struct{ name, flags, seeds string }{
	{"readelf", "-a", "elf"}, {"nm", "-C", "elf"}, {"objdump", "-d", "elf"}, {"tcpdump", "-nr", "pcap"}, {"xmllint", "--nonet", "xml"},
}

// stockConfig copies the program, since nm in its own folder loads every linker plug-in.
func stockConfig(t testing.TB, name, flags string) exec.Config {
	program := filepath.Join(t.TempDir(), name)
	testprog.Run(t, "cp", testprog.Tool(t, name), program)
	return rewritten(t, program, flags, "@@")
}

func mutants(t testing.TB, seeds string, count int) [][]byte {
	paths, _ := filepath.Glob(testprog.Sample("suite", "seeds", seeds, "*"))
	mutator := mutate.New(1, nil)
	inputs := make([][]byte, count)
	for i := range inputs {
		seed, err := os.ReadFile(paths[i*len(paths)/count])
		if err != nil {
			t.Fatal(err)
		}
		inputs[i], _ = mutator.Havoc(nil, seed, nil)
	}
	return inputs
}

// wantSameUnderFork traces each input, and then runs them all in shuffled order.
func wantSameUnderFork(t *testing.T, e *testrun.Runner, inputs [][]byte) {
	want := make([]exec.Result, len(inputs))
	for i, input := range inputs {
		want[i] = e.Trace(input)
		if i%2 == 0 { // the worker hashes a known run's path, and the executor a new one's
			e.Known = want[i].Hits
		}
	}
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(inputs), func(i, j int) {
		inputs[i], inputs[j], want[i], want[j] = inputs[j], inputs[i], want[j], want[i]
	})
	got := make([]exec.Result, len(inputs))
	e.All(inputs, got)
	for i := range got {
		if got[i].Status != want[i].Status || got[i].ExitCode != want[i].ExitCode || got[i].Path != want[i].Path {
			t.Errorf("input %d: snapshot gives %d, %d, %x; fork %d, %d, %x", i,
				got[i].Status, got[i].ExitCode, got[i].Path, want[i].Status, want[i].ExitCode, want[i].Path)
		}
	}
}

func TestSnapshotAgreesWithFork(t *testing.T) {
	for _, program := range stock {
		t.Run(program.name, func(t *testing.T) {
			e := testrun.Start(t, executors.Snapshot, stockConfig(t, program.name, program.flags))
			wantSameUnderFork(t, e, mutants(t, program.seeds, 300))
			if info := e.Info(); info.Name != "snapshot" || info.Fallbacks != 0 {
				t.Errorf("%+v", info)
			}
		})
	}
}

func repeated(input string, count int) ([][]byte, []exec.Result) {
	inputs := make([][]byte, count)
	for i := range inputs {
		inputs[i] = []byte(input)
	}
	return inputs, make([]exec.Result, count)
}

func TestFrequentFallbackIsExplainedAndUndone(t *testing.T) {
	e := testrun.Start(t, executors.Snapshot, rewritten(t, build(t, "endings.c")))
	inputs, results := repeated("GS", 100)
	e.All(inputs, results)
	if info := e.Info(); info.Name != "fork" || info.Fallbacks != 100 || !strings.Contains(info.Note, "calls arch_prctl") {
		t.Errorf("%+v", info)
	}
	inputs, results = repeated("x", 1100)
	if e.All(inputs, results); e.Info().Name != "snapshot" {
		t.Errorf("%+v", e.Info())
	}
}

func TestRunThatEndsAsItsTimeDoesIsNoFallback(t *testing.T) {
	e := testrun.Start(t, executors.Snapshot, rewritten(t, build(t, "spins.c")))
	e.One([]byte("1"))
	e.Timeout = 2 * time.Millisecond
	// The length of a run homes in on the limit.
	for i, turns := 0, 1<<18; i < 400; i++ {
		if e.One([]byte(strconv.Itoa(turns))).Status == exec.TimedOut {
			turns -= turns / 32
		} else {
			turns += turns / 32
		}
	}
	if info := e.Info(); info.Fallbacks != 0 {
		t.Errorf("%d runs fell back: %s", info.Fallbacks, info.Note)
	}
}

func TestRunDoesNotAllocate(t *testing.T) {
	cfg := rewritten(t, build(t, "endings.c"), "@@")
	for _, name := range simulated {
		e := testrun.Start(t, name, cfg)
		inputs, results := repeated("x", 4)
		// The watch on memory allocates now and then, in its own goroutine.
		allocations := math.Inf(1)
		for range 50 {
			allocations = min(allocations, testing.AllocsPerRun(1, func() { e.All(inputs, results) }))
		}
		if allocations != 0 {
			t.Errorf("%s allocates %v times a batch", name, allocations)
		}
	}
}

package fidelity

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

// The steps of testdata/spawn.c that do the same on the real kernel each time, and others that may be drawn.
const (
	realSteps  = "fffvnapeeldsbo"
	otherSteps = "WWR"
)

// spawning builds that program with its library in the folder first, and another one of that name in second.
func spawning(t *testing.T, compiler string) exec.Config {
	dir := t.TempDir()
	for folder, value := range map[string]string{"first": "-DVALUE=1", "second": "-DVALUE=2"} {
		if err := os.Mkdir(filepath.Join(dir, folder), 0o755); err != nil {
			t.Fatal(err)
		}
		testprog.Run(t, testprog.Tool(t, compiler), "-w", "-O1", value, "-shared", "-fPIC", "-o", filepath.Join(dir, folder, "libvalue.so"), "testdata/spawn.c")
	}
	first := filepath.Join(dir, "first")
	program := testprog.BuildWith(t, compiler, "testdata/spawn.c", "-w", "-O1", "-L"+first, "-lvalue", "-Wl,--enable-new-dtags,-rpath,"+first)
	return exec.Config{
		Program:   exec.Program{Path: program, Args: []string{program}, Dir: dir, Env: []string{"PROGRAM=" + program}},
		TargetDir: t.TempDir(), Timeout: 20 * time.Second,
	}
}

func drawSteps(random *rand.Rand, steps string, most int) (in []byte) {
	for range 1 + random.IntN(most) {
		in = append(in, steps[random.IntN(len(steps))], byte(random.Uint32()))
	}
	return append(in, "fx"[random.IntN(2)], 1)
}

func TestExecutedPrograms(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		compiler, executor string
		inputs, steps      int // under QEMU, each execve of a fork takes 50 ms
	}{
		{"gcc", executors.Snapshot, 60, 12}, {"musl-gcc", executors.Snapshot, 20, 12},
		{"gcc", executors.Qemu, 1, 4}, {"arm-linux-gnueabihf-gcc", executors.Qemu, 8, 6}, {"mips-linux-gnu-gcc", executors.Qemu, 2, 4},
	} {
		t.Run(c.compiler+"-"+c.executor, func(t *testing.T) {
			t.Parallel()
			config, random := spawning(t, c.compiler), rand.New(rand.NewPCG(4, uint64(c.inputs)))
			if c.executor == executors.Snapshot {
				if _, err := rewrite.Program(config.Program.Path, rewrite.Options{Dir: config.TargetDir}); err != nil {
					t.Fatal(err)
				}
			}
			e := testrun.Start(t, c.executor, config)
			for range rounds(c.inputs) {
				residentsChangeNothing(t, e, drawSteps(random, realSteps+otherSteps, c.steps))
			}
			// Each but the first changes what a resident has loaded.
			for _, in := range []string{"f\x01W\x01", "R f\x01", "l\x01f\x01d\x01f\x01", "l\x01O f\x01"} {
				residentsChangeNothing(t, e, []byte(in))
			}
			childrenAreAsTheOriginals(t, e, config, func() []byte { return drawSteps(random, realSteps, c.steps) }, rounds(1+c.inputs/8))
			childrenEndTheRun(t, e)
			if c.compiler == "gcc" {
				programIsLoadedOnce(t, e)
			}
			expectNoForks(t, e)
		})
	}
}

// A fork loads each program anew. The worker makes a resident in its first run, and uses it in the next.
func residentsChangeNothing(t *testing.T, e *testrun.Runner, in []byte) {
	t.Helper()
	want := tell(e, abi.Fast, in, 0, true).Result
	for run := range 3 {
		if got := tell(e, abi.Fast, in, 0, false).Result; got.Status != exec.Exited || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q, run %d:\n%+v\nin a fork:\n%+v", in, run, got, want)
		}
	}
}

func childrenAreAsTheOriginals(t *testing.T, e *testrun.Runner, config exec.Config, draw func() []byte, inputs int) {
	var options launch.Options
	l, _, err := emulator.Launch(config.Program, &options)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	for range inputs {
		in := draw()
		want, err := l.Run(options, l.Delivery.Parse(in), config.Timeout)
		if got := e.One(in); err != nil || got.Status != want.Status || got.ExitCode != want.ExitCode {
			t.Fatalf("%q: %+v; the original: %+v, %v %s", in, got, want.Result, err, want.Stderr)
		}
	}
}

func childrenEndTheRun(t *testing.T, e *testrun.Runner) {
	for range 2 {
		if got := e.One([]byte("p C\x01")); got.Status != exec.Crashed || got.Signal != syscall.SIGSEGV {
			t.Errorf("a child's crash: %+v", got)
		}
		if got := e.One([]byte("H\x01")); got.Status != exec.TimedOut {
			t.Errorf("a child's hang: %+v", got)
		}
	}
}

// Under QEMU the worker is replaced now and then, and its residents with it.
func programIsLoadedOnce(t *testing.T, e *testrun.Runner) {
	const runs = 100
	stamps := map[int]bool{}
	for range runs {
		stamps[e.One([]byte("T ")).ExitCode] = true
	}
	if len(stamps) > runs/5 || stamps[0] && len(stamps) == 1 {
		t.Errorf("the program seems to have been loaded %d times in %d runs", len(stamps), runs)
	}
}

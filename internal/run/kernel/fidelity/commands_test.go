package fidelity

import (
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/rewrite"
)

func option(name, data string) input.Part {
	return input.Part{Kind: input.Option, Name: name, Data: []byte(data)}
}

func variable(name, data string) input.Part {
	return input.Part{Kind: input.Variable, Name: name, Data: []byte(data)}
}

var someSettings = [][]input.Part{
	{},
	{option("-n @@", "x\x00y"), variable("B", "new")},
	{option("--help", ""), option("-a", ""), option("-b", "")},
	{variable("A", "replaced"), variable("C", "1"), variable("B", ""), variable("C", "2"), variable("LD_PRELOAD", "none")},
	{option("@@", ""), option("--long=@@", strings.Repeat("y", 2*abi.MaxArgument))},
}

// varying gives a program a command, to which its inputs add.
func varying(t *testing.T, program string) exec.Config {
	config := exec.Config{Program: exec.Program{Path: program, Env: []string{"A=old"}, Vary: []string{"options", "env"}}, TargetDir: t.TempDir(), Timeout: 20 * time.Second}
	return with(t, config, "sub", "-v", "last")
}

func stored(config exec.Config, settings []input.Part, main ...string) []byte {
	form, in := delivery.For(config.Program).Form, input.Input{Parts: slices.Clone(settings)}
	for _, data := range main {
		in.Parts = append(in.Parts, form.Of([]byte(data)).Parts...)
	}
	return form.Bytes(in)
}

// buildCommand builds testdata/command.c, with its library apart unless it is static.
func buildCommand(t *testing.T, compiler string, static bool) (program string, libraries []string) {
	if static {
		return testprog.BuildWith(t, compiler, "testdata/command.c", "-w", "-O1", "-DLIBRARY", "-DPROGRAM", "-static"), nil
	}
	library := filepath.Join(t.TempDir(), "libsum.so")
	testprog.Run(t, testprog.Tool(t, compiler), "-w", "-O1", "-DLIBRARY", "-shared", "-fPIC", "-o", library, "testdata/command.c")
	dir := filepath.Dir(library)
	return testprog.BuildWith(t, compiler, "testdata/command.c", "-w", "-O1", "-DPROGRAM", "-L"+dir, "-lsum", "-Wl,-rpath,"+dir), []string{library}
}

// originalsAnswers runs each set of settings on the real kernel, with "data" on stdin.
func originalsAnswers(t *testing.T, config exec.Config) (codes []int) {
	var options launch.Options
	l, _, err := emulator.Launch(config.Program, &options)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	for _, settings := range someSettings {
		outcome, err := l.Run(options, l.Delivery.Parse(stored(config, settings, "data")), config.Timeout)
		if err != nil || outcome.Status != exec.Exited || outcome.ExitCode > 250 {
			t.Fatalf("the original: %+v, %v", outcome, err)
		}
		codes = append(codes, outcome.ExitCode)
	}
	return codes
}

// Each set runs often enough to get a saved point, and last in a fresh process.
func expectAnswers(t *testing.T, name string, config exec.Config, want []int, builds ...abi.Build) *testrun.Runner {
	e := testrun.Start(t, name, config)
	for _, build := range builds {
		for i, settings := range someSettings {
			for run := range 5 {
				got := e.Ask(func(r *exec.Request) { r.Build, r.Fresh = build, run == 4 }, stored(config, settings, "data")).Last()
				if got.Status != exec.Exited || got.ExitCode != want[i] {
					t.Fatalf("%s, %v build, settings %d, run %d: %+v, want exit code %d", name, build, i, run, got, want[i])
				}
				if known := name == executors.Snapshot && run < 4; known && got.StartUp == 0 || run == 4 && got.StartUp != 0 || got.StartUp > got.Duration {
					t.Errorf("%s, %v build, settings %d, run %d: start-up took %v of %v", name, build, i, run, got.StartUp, got.Duration)
				}
			}
		}
	}
	expectNoForks(t, e)
	return e
}

func TestOwnCommands(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		compiler string
		static   bool
	}{{"gcc", false}, {"gcc", true}, {"musl-gcc", false}, {"musl-gcc", true}} {
		t.Run(c.compiler, func(t *testing.T) {
			program, libraries := buildCommand(t, c.compiler, c.static)
			config := varying(t, program)
			config.Shortcuts = true
			if _, err := rewrite.Program(program, rewrite.Options{Dir: config.TargetDir, Libs: libraries}); err != nil {
				t.Fatal(err)
			}
			want, builds := originalsAnswers(t, config), []abi.Build{abi.Fast, abi.Cmp, abi.Timed}
			if executors.For(executors.Snapshot, config).Checks {
				builds = append(builds, abi.Checked)
			}
			expectAnswers(t, executors.Ptrace, config, want, abi.Fast)
			e := expectAnswers(t, executors.Snapshot, config, want, builds...)
			startUpRunsOnce(t, e, config)
			settingsPointsChangeNothing(t, e, config)
			realRunsHaveTheirCommands(t, e, config)
		})
	}
}

func TestOwnCommandsInGo(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "command")
	testprog.Run(t, "go", "build", "-o", program, "testdata/command.go")
	config := varying(t, program)
	if _, err := rewrite.Program(program, rewrite.Options{Dir: config.TargetDir}); err != nil {
		t.Fatal(err)
	}
	expectAnswers(t, executors.Snapshot, config, originalsAnswers(t, config), abi.Fast)
}

func TestOwnCommandsOfGuests(t *testing.T) {
	t.Parallel()
	for compiler, static := range map[string]bool{"aarch64-linux-gnu-gcc": true, "arm-linux-gnueabihf-gcc": false, "mips-linux-gnu-gcc": false} {
		t.Run(compiler, func(t *testing.T) {
			program, _ := buildCommand(t, compiler, static)
			config := varying(t, program)
			e := expectAnswers(t, executors.Qemu, config, originalsAnswers(t, config), abi.Fast, abi.Cmp)
			realRunsHaveTheirCommands(t, e, config)
		})
	}
}

func startUpRunsOnce(t *testing.T, e *testrun.Runner, config exec.Config) {
	times := func(which func(run int) int) int {
		seen := map[int]bool{}
		for run := range 12 {
			if code := e.One(stored(config, someSettings[which(run)], "T")).ExitCode; run >= 4 {
				seen[code] = true
			}
		}
		return len(seen)
	}
	for set := range 2 {
		if n := times(func(int) int { return set }); n != 1 {
			t.Errorf("start-up has run %d times for settings %d", n, set)
		}
	}
	if n := times(func(run int) int { return run % 2 }); n < 3 {
		t.Errorf("start-up seems to have run %d times, though the settings change", n)
	}
}

func settingsPointsChangeNothing(t *testing.T, e *testrun.Runner, config exec.Config) {
	random := rand.New(rand.NewPCG(3, 0))
	for range rounds(10) {
		settings := someSettings[random.IntN(len(someSettings)-1)]
		for range 1 + random.IntN(6) {
			in := stored(config, settings, strings.Repeat("x", random.IntN(3))+strings.Repeat("y", random.IntN(3)))
			if got, want := tell(e, abi.Fast, in, 0, false), tell(e, abi.Fast, in, 0, true); !reflect.DeepEqual(got.Result, want.Result) {
				t.Fatalf("%q:\n%+v\nin a fork:\n%+v", in, got.Result, want.Result)
			}
		}
	}
}

// There the program also sees the variables that lead to our map, so its sum can only be compared with another such run's.
func realRunsHaveTheirCommands(t *testing.T, e *testrun.Runner, config exec.Config) {
	first, second := e.Trace(stored(config, someSettings[0], "R")), e.Trace(stored(config, someSettings[1], "R"))
	if e.Info().Fallbacks != 2 || first.Status != exec.Exited || len(first.Hits) == 0 || first.Path == second.Path {
		t.Errorf("on the real kernel: %+v and %+v; %+v", first, second, e.Info())
	}
}

// The server's answer to a step depends on the steps before it, so points after messages are tried on top of that for the settings.
func TestOwnCommandsOfServers(t *testing.T) {
	t.Parallel()
	program := testprog.BuildWith(t, "gcc", testprog.Source(t, "server.c", `#include <arpa/inet.h>
#include <unistd.h>
int main(int argc, char **argv) {
	while (argc == 7) sleep(1);
	struct sockaddr_in at = {AF_INET, htons(7000), {htonl(INADDR_LOOPBACK)}};
	int s = socket(AF_INET, SOCK_STREAM, 0), sum = argc;
	if (bind(s, (void *)&at, sizeof at) || listen(s, 1)) return 1;
	s = accept(s, 0, 0);
	for (char c; read(s, &c, 1) == 1;) sum = sum * 3 + c - '0';
	return sum;
}`), "-O1")
	config := varying(t, program)
	config.Program.Socket = "listen tcp:127.0.0.1:7000"
	if _, err := rewrite.Program(program, rewrite.Options{Dir: config.TargetDir}); err != nil {
		t.Fatal(err)
	}
	e := testrun.Start(t, executors.Snapshot, config)
	for set, argc := range []int{4, 6, 7, 4} {
		for last := range 8 {
			want, settings := (argc*3+1)*3+last, someSettings[set]
			if argc == 7 { // it never listens
				want = 0
			}
			if got := tell(e, abi.Fast, stored(config, settings, "1", string(rune('0'+last))), len(settings)+1, last == 7); got.Status != exec.Exited || got.ExitCode != want {
				t.Fatalf("settings %d, then %d: %+v, want exit code %d", set, last, got.Result, want)
			}
		}
	}
	expectNoForks(t, e)
}

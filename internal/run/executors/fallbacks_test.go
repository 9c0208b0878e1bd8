package executors_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/rewrite"
)

// eachFallback runs a test under each executor that leaves the program as it is.
func eachFallback(t *testing.T, test func(t *testing.T, name string, cfg exec.Config)) {
	for _, c := range []struct {
		title, name, compiler string
		args, flags           []string
	}{
		{"ptrace", executors.Ptrace, "gcc", []string{"@@"}, nil},
		{"ptrace static", executors.Ptrace, "gcc", nil, []string{"-static"}},
		{"qemu", executors.Qemu, "gcc", nil, nil},
		{"qemu aarch64", executors.Qemu, "aarch64-linux-gnu-gcc", []string{"@@"}, nil},
	} {
		t.Run(c.title, func(t *testing.T) {
			path := testprog.BuildWith(t, c.compiler, "testdata/branches.c", append(c.flags, "-O1", "-pthread")...)
			cfg := exec.Config{
				Program:   exec.Program{Path: path, Args: append([]string{path}, c.args...)},
				TargetDir: t.TempDir(), Timeout: time.Minute,
			}
			if c.name == executors.Qemu {
				testprog.Tool(t, "qemu-x86_64")
			} else if _, err := rewrite.Program(path, rewrite.Options{Dir: cfg.TargetDir, TablesOnly: true}); err != nil {
				t.Fatal(err)
			}
			test(t, c.name, cfg)
		})
	}
}

func TestFallbacksRun(t *testing.T) {
	eachFallback(t, func(t *testing.T, name string, cfg exec.Config) {
		e := testrun.Start(t, name, cfg)
		run := func(input string) exec.Result {
			return e.One([]byte(input))
		}
		// Each input reaches code that those before did not, some of it in a thread or a child.
		for _, c := range []struct {
			input string
			exit  int
		}{{"", 0}, {"l\x01", 1}, {"t", 0}, {"f", 0}, {"t!", 0}, {"x", 5}} {
			first := run(c.input)
			if !first.New || first.Status != exec.Exited || first.ExitCode != c.exit {
				t.Fatalf("%q first gave %+v", c.input, first)
			}
			hits := first.Hits
			if traced := e.Trace([]byte(c.input)); len(traced.Hits) == 0 || c.input != "f" && c.input != "t" && c.input != "t!" && !slices.Equal(traced.Hits, hits) {
				t.Errorf("%q: the trace is %v; the run gave %v", c.input, traced.Hits, hits)
			}
		}
		for input, signal := range map[string]syscall.Signal{"c": syscall.SIGSEGV, "a": syscall.SIGABRT, "w": syscall.SIGSEGV, "d": syscall.SIGSEGV} {
			if r := run(input); r.Status != exec.Crashed || r.Signal != signal {
				t.Errorf("%q gave %+v", input, r)
			}
		}
		if r := run("k"); r.Status != exec.Exited || r.ExitCode != 128+int(syscall.SIGKILL) {
			t.Errorf("a program that kills itself gave %+v", r)
		}
		if r := run("l\x01"); r.New || r.ExitCode != 1 {
			t.Errorf("a known input gave %+v", r)
		}
		e.Timeout = 200 * time.Millisecond
		if r := run("h"); r.Status != exec.TimedOut {
			t.Errorf("a hang gave %+v", r)
		}
	})
}

func TestFallbacksCount(t *testing.T) {
	eachFallback(t, func(t *testing.T, name string, cfg exec.Config) {
		p := testrun.Start(t, name, cfg)
		totals := map[string]uint64{}
		for _, input := range []string{"l\x14", "l\x15", "l\x46", "f ", "f!"} {
			edges, _ := p.Profile([]byte(input))
			for _, edge := range edges {
				totals[input] += edge.Count
			}
		}
		if turn := totals["l\x15"] - totals["l\x14"]; turn == 0 || totals["l\x46"]-totals["l\x14"] != 50*turn {
			t.Errorf("a loop's counts do not follow its turns: %v", totals)
		}
		if name == executors.Ptrace && totals["f!"] != totals["f "]+1 {
			t.Errorf("a child's block is not counted: %v", totals)
		}
	})
}

// Under QEMU the server translates and links the blocks that runs have needed, which must not show in later runs.
func TestFallbacksRepeatThemselves(t *testing.T) {
	eachFallback(t, func(t *testing.T, name string, cfg exec.Config) {
		e := testrun.Start(t, name, cfg)
		first := map[string]exec.Result{}
		for round := range 12 {
			for _, input := range []string{"l\x01", "l\x09", "", "x", "c"} {
				got := e.Trace([]byte(input))
				if round == 0 {
					first[input] = got
				}
				if want := first[input]; got.Status != want.Status || got.ExitCode != want.ExitCode || !slices.Equal(got.Hits, want.Hits) {
					t.Fatalf("%q, round %d: %+v; at first %+v", input, round, got, want)
				}
			}
		}
	})
}

func TestMissingQEMU(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := executors.Start(executors.Qemu, exec.Config{Program: exec.Program{Path: "/bin/true", Args: []string{"true"}}})
	if err == nil || !strings.Contains(err.Error(), "apt install qemu-user") {
		t.Error(err)
	}
}

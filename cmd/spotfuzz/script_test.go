package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"spotfuzz/internal/dev/testprog"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"spotfuzz": main})
}

// TestScript runs commands as a user types them. Besides testscript's own
// commands, a script has $SAMPLES and these:
//
//	browse PAGE N             load a page in Chromium: N plots or more, a clean console
//	need TOOL...              skip the script without a tool; fail in CI
//	status N PROGRAM ARGS...  exec, expecting exit status N
func TestScript(t *testing.T) {
	goCache := strings.TrimSpace(testprog.Run(t, "go", "env", "GOCACHE"))
	testscript.Run(t, testscript.Params{
		Dir:                filepath.Join("testdata", "script"),
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SAMPLES", testprog.Sample())
			env.Setenv("GOCACHE", goCache)
			env.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup")) // a script has no home
			env.Values[testKey{}] = env.T()
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "thorough" {
				return false, errors.New("unknown condition " + name)
			}
			return os.Getenv("THOROUGH") != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"browse": scriptBrowse,
			"need":   scriptNeed,
			"status": scriptStatus,
		},
	})
}

type testKey struct{}

func scriptNeed(ts *testscript.TestScript, _ bool, tools []string) {
	for _, tool := range tools {
		testprog.Tool(ts.Value(testKey{}).(testscript.T), tool)
	}
}

func scriptStatus(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS...")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

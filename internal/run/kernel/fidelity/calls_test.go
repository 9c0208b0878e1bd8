package fidelity

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/launch"
)

// TestCalls runs each group of testdata/calls on the real kernel, and then expects
// the same from every call under both executors: in several runs in a row, and
// when the calls are part of start-up. It changes nothing on disk.
func TestCalls(t *testing.T) {
	t.Parallel()
	sources, _ := filepath.Glob("testdata/calls/*.c")
	eachLibc(t, sources, func(t *testing.T, config exec.Config) {
		for _, signal := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE} {
			config.Expected = append(config.Expected, exec.ExpectedFault{Signal: signal, Handled: true})
		}
		for group := range strings.FieldsSeq(testprog.Run(t, config.Program.Path)) {
			t.Run(group, func(t *testing.T) {
				records := recordReal(t, furnished(t, with(t, config, group, "late", "@@")))
				modes := []struct{ executor, when string }{{"snapshot", "late"}, {"fork", "late"}, {"snapshot", "early"}}
				if !thorough(t) {
					modes = modes[:1]
				}
				for _, mode := range modes {
					t.Run(mode.executor+"-"+mode.when, func(t *testing.T) {
						config := furnished(t, with(t, config, group, mode.when, "@@"))
						before := tree(config.Program.Dir)
						report := filepath.Join(t.TempDir(), "report")
						config.Program.AllowWrite = []string{filepath.Dir(report)}
						config.Program.Env = []string{"REPORT=" + report, seed()}
						e := testrun.Start(t, mode.executor, config)
						expectRecords(t, e, records, report)
						if !strings.HasPrefix(group, "forked_") {
							expectNoForks(t, e)
						}
						if after := tree(config.Program.Dir); !maps.Equal(before, after) {
							t.Errorf("the working folder was %v, and is %v", before, after)
						}
					})
				}
			})
		}
	})
}

// seed passes on the choice of random sequences.
func seed() string { return "SEED=" + os.Getenv("SEED") }

// furnished fills the working folder as testdata/calls/files.c says.
func furnished(t *testing.T, config exec.Config) exec.Config {
	root, err := os.OpenRoot(config.Program.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	err = errors.Join(root.WriteFile("old", []byte("as it was\n"), 0o644), root.Mkdir("dir", 0o755), root.Mkdir("empty", 0o755),
		root.WriteFile("dir/inner", []byte("inside\n"), 0o644), root.Symlink("old", "link"))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// tree describes every file in a folder.
func tree(dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			files[path] = fs.FormatFileInfo(info)
		}
		return nil
	})
	return files
}

// recordReal lets the program really write, since an overlay has quirks of its own.
func recordReal(t *testing.T, config exec.Config) []byte {
	config.Program.AllowWrite, config.Program.Env = append(config.Program.AllowWrite, config.Program.Dir), []string{seed()}
	l, err := launch.New(config.Program)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	out, err := l.Run(launch.Options{}, l.Delivery.Parse(nil), config.Timeout)
	if err != nil || out.Status != exec.Exited || out.ExitCode != 0 || len(out.Stdout) == 0 {
		t.Fatalf("on the real kernel: %v, %+v, %s", err, out.Result, out.Stderr)
	}
	return out.Stdout
}

func expectRecords(t *testing.T, e *testrun.Runner, records []byte, path string) {
	// ask is the request that testdata/calls/main.c describes.
	ask := func(limit int) exec.Result {
		return e.One(append(binary.LittleEndian.AppendUint64(nil, uint64(limit)), records...))
	}
	report := func() []byte {
		text, _ := os.ReadFile(path) // a group may leave the program unable to write one
		return text
	}
	for attempt := range 3 {
		switch r := ask(0); {
		case r.Status != exec.Exited:
			e.Timeout = time.Second
			sound := sort.Search(len(records)/8, func(n int) bool { return ask(n+1).Status != exec.Exited })
			ask(sound)
			t.Fatalf("run %d: %+v after %d records, the last of these:\n%s", attempt, r, sound, report())
		case r.ExitCode != 0:
			t.Fatalf("run %d:\n%s", attempt, report())
		}
	}
}

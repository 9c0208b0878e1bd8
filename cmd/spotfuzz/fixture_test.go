package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// Each folder in testdata/workspaces is a campaign on a sample, with one crash, as the release
// in its name wrote it. They are never made again: every release must resume them as they are.
func TestStoredWorkspacesResumeWhole(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"9d3e463-parser", "7e80667-parser", "8cd0b5c-parser", "8cd0b5c-server"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, sample, _ := strings.Cut(name, "-")
			w := restoreWorkspace(t, name, sample)
			in := w.Instance(workspace.DefaultInstance)
			before, err := corpus.Load(in)
			must(t, err)
			queue, err := os.ReadDir(in.Path(workspace.Queue))
			must(t, err)
			if len(before.Seeds) != len(queue) || len(before.Bugs) != 1 || before.Seeds[0].Orig == "" || before.Seeds[0].RunTime == 0 || before.Seeds[0].Model < 0 {
				t.Fatalf("got %d seeds of %d, and %d bugs; the seeds are %+v", len(before.Seeds), len(queue), len(before.Bugs), before.Seeds)
			}
			totals, err := w.Summaries()
			must(t, err)

			// Trimming shortens a queue's file in place, in any campaign, if a turn happens to reach it.
			testprog.Run(t, "env", ablation.Variable+"=trim", "spotfuzz", "fuzz", "-o", w.Dir, "-E", "300")
			after, err := corpus.Load(in)
			must(t, err)
			for i, seed := range before.Seeds {
				if after.Seeds[i].Name != seed.Name || after.Seeds[i].RunTime == 0 {
					t.Errorf("%s was not resumed", seed.Name)
				}
			}
			inputs, _ := filepath.Glob(filepath.Join("testdata/workspaces", name, in.Name, "*/id:*"))
			for _, path := range inputs {
				if now := filepath.Join(in.Dir, filepath.Base(filepath.Dir(path)), filepath.Base(path)); !bytes.Equal(readFile(t, path), readFile(t, now)) {
					t.Errorf("%s has changed", now)
				}
			}
			summaries, err := w.Summaries()
			must(t, err)
			if s := summaries[0]; s.Execs < totals[0].Execs+300 || s.Bugs != 1 {
				t.Errorf("the totals were %+v, and do not go on: %+v", totals[0], s)
			}
			if text := testprog.Run(t, "spotfuzz", "triage", "-o", w.Dir); !strings.Contains(text, "null access") || strings.Contains(text, "did not crash") {
				t.Errorf("triage says %s", text)
			}
		})
	}
}

// restoreWorkspace copies a stored workspace, and points its settings to a new build of the sample.
func restoreWorkspace(t *testing.T, name, sample string) *workspace.Workspace {
	dir := t.TempDir()
	testprog.Compile(t, "gcc", testprog.Sample(sample, sample+".c"), filepath.Join(dir, sample), "-O2")
	out := filepath.Join(dir, "out")
	must(t, os.CopyFS(out, os.DirFS(filepath.Join("testdata/workspaces", name))))
	path := filepath.Join(out, "spotfuzz.json")
	settings := regexp.MustCompile(`/\w+/example`).ReplaceAllLiteral(readFile(t, path), []byte(dir))
	must(t, os.WriteFile(path, settings, 0o644))
	w, err := workspace.Open(out)
	must(t, err)
	if must(t, w.Save()); !bytes.Equal(readFile(t, path), settings) {
		t.Errorf("the settings were\n%s\nand are saved as\n%s", settings, readFile(t, path))
	}
	return w
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// testdata/workspace-1 is a campaign on samples/parser in format 1. It is never
// made again: every release must open it as it is.
func TestStoredWorkspaceOpensWhole(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "out")
	must(t, os.CopyFS(dir, os.DirFS("testdata/workspace-1")))
	w, err := workspace.Open(dir)
	must(t, err)
	if p := w.Program; p.Path != "/tmp/example/parser" || !slices.Equal(p.Args, []string{"./parser", "@@"}) || w.TimeoutMS != 100 {
		t.Errorf("the settings are %+v", w.Settings)
	}
	before, err := corpus.Load(w.Instance(workspace.DefaultInstance))
	must(t, err)
	if first := before.Seeds[0]; len(before.Seeds) != 51 || len(before.Bugs) != 1 || first.Orig != "space" || first.RunTime == 0 || first.Runs == 0 || first.Model < 0 {
		t.Errorf("got %d seeds and %d bugs; the first seed is %+v", len(before.Seeds), len(before.Bugs), first)
	}

	parser := testprog.Build(t, testprog.Sample("parser", "parser.c"), "-O2")
	testprog.Run(t, "spotfuzz", "fuzz", "-o", dir, "-E", "1000", "--", parser, "@@")
	after, err := corpus.Load(w.Instance(workspace.DefaultInstance))
	must(t, err)
	for i, seed := range before.Seeds {
		if after.Seeds[i].Name != seed.Name || after.Seeds[i].RunTime == 0 {
			t.Errorf("%s was not resumed", seed.Name)
		}
	}
	summaries, err := w.Summaries()
	must(t, err)
	if s := summaries[0]; s.Execs < 13_127 || s.Bugs != 1 {
		t.Errorf("the totals do not go on: %+v", s)
	}
	if text := testprog.Run(t, "spotfuzz", "triage", "-o", dir); !strings.Contains(text, "null access") {
		t.Errorf("triage says %s", text)
	}
}

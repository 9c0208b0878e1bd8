package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

// mayImport says what each wing may import besides itself, internal/base and the
// interfaces in exec. docs/architecture.md has the same table.
var mayImport = map[string][]string{
	"base":     {},
	"exec":     {"target"},
	"binary":   {},
	"target":   {"binary"},
	"rewrite":  {"binary", "target"},
	"run":      {"binary", "target"},
	"triage":   {"binary", "target", "run"},
	"hotspot":  {},
	"sched":    {"hotspot"},
	"store":    {"target", "hotspot"},
	"prepare":  {"binary", "target", "run", "rewrite", "triage", "store"},
	"campaign": {"binary", "target", "sched", "hotspot", "store"},
	"output":   {"binary", "target", "triage", "hotspot", "store", "campaign"},
	"bench":    {"binary", "target", "run", "triage", "store", "prepare", "campaign", "output"},
	"job":      {"binary", "target", "run", "rewrite", "triage", "hotspot", "sched", "store", "prepare", "campaign", "output", "bench"},
	"cmd":      {"run", "sched", "store", "prepare", "campaign", "output", "bench", "job"},
}

// wing returns the row of mayImport that a package belongs to, or "dev".
func wing(pkg string) string {
	path := strings.TrimPrefix(strings.TrimPrefix(pkg, "spotfuzz/"), "internal/")
	first, _, _ := strings.Cut(path, "/")
	return first
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(testprog.Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "spotfuzz/...")) {
		fields := strings.Fields(line)
		pkg, from := fields[0], wing(fields[0])
		for _, dep := range fields[1:] {
			if !allowed(from, dep) {
				t.Errorf("%s imports %s, but besides itself and base, %s may import only %v", pkg, dep, from, mayImport[from])
			}
		}
	}
}

func allowed(from, dep string) bool {
	if !strings.HasPrefix(dep, "spotfuzz/") {
		return dep != "os/exec" || from != "sched" && from != "hotspot" // they run nothing
	}
	switch to := wing(dep); {
	case to == from || to == "base" || from == "dev":
		return true
	case to == "exec": // the rewriter knows nothing of fuzzing, and the model stands alone
		return !slices.Contains([]string{"base", "binary", "target", "rewrite", "hotspot"}, from)
	default:
		return slices.Contains(mayImport[from], to)
	}
}

// Each pattern is a question that only one folder may ask. Others go by what a Delivery or an executor's Abilities state.
func TestQuestionsStayWhereTheyBelong(t *testing.T) {
	for folder, question := range map[string]*regexp.Regexp{
		"internal/run/delivery":  regexp.MustCompile(`\.(Socket|InputPath|InputExt) [!=]= ""|(if|case|&&|\|\|) !?[\w.]*\.(InputArg|CGI|OpenStdin)\b`),
		"internal/run/executors": regexp.MustCompile(`executors\.(Snapshot|Fork|Ptrace|Qemu)\b|[!=]= "(snapshot|fork|ptrace|qemu)"|[eE]xecutor\.\(`),
	} {
		asked := false
		for line := range strings.Lines(testprog.Run(t, "go", "list", "-f", `{{range .GoFiles}}{{println (print $.Dir "/" .)}}{{end}}`, "spotfuzz/...")) {
			path := strings.TrimSpace(line)
			text, err := os.ReadFile(path)
			must(t, err)
			if asked = true; question.Match(text) && filepath.Dir(path) != filepath.Join(testprog.Root(), folder) {
				t.Errorf("%s has %q, which belongs in %s", path, question.Find(text), folder)
			}
		}
		if !asked {
			t.Fatal("no file was read")
		}
	}
}

// The limits keep `ls internal` a map of the design, and policy where a test can call it.
func TestLayoutStaysSmall(t *testing.T) {
	const maxWings, maxCommandLines = 12, 1800
	wings, err := os.ReadDir(filepath.Join(testprog.Root(), "internal"))
	must(t, err)
	if len(wings) > maxWings {
		t.Errorf("internal has %d entries, over the limit of %d; put a new package in a wing", len(wings), maxWings)
	}
	lines := 0
	must(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		lines += bytes.Count(text, []byte("\n"))
		return err
	}))
	if lines == 0 || lines > maxCommandLines {
		t.Errorf("cmd has %d lines outside tests, and the limit is %d; move logic to internal/job", lines, maxCommandLines)
	}
}

package bench

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

const head = "version: 1\ntargets:\n"

// refusal returns what stops a suite before any trial.
func refusal(t *testing.T, text string) error {
	path := testprog.Source(t, "suite.yaml", text)
	if err := os.Mkdir(filepath.Join(filepath.Dir(path), "empty"), 0o755); err != nil {
		t.Fatal(err)
	}
	targets, err := LoadSuite(path)
	if err == nil {
		err = (&bench{Options: Options{Targets: targets, Jobs: 1, Measure: measureNone}}).check()
	}
	return err
}

func TestMistakesNameTheirLine(t *testing.T) {
	const cat = head + "  - command: cat @@\n"
	for text, want := range map[string]string{
		"":                                    "line 1: the file is empty",
		"# a note\n- a\n":                     "line 2: expected `key: value`",
		"targets: []\n\nversion: 2\n":         "line 3: this spotfuzz reads suites that say `version: 1`",
		head:                                  "line 2: `targets`",
		head + "  - cat\n":                    "line 3: expected `key: value`",
		head + "  - seeds: x\n":               "line 3: this target has no `command`",
		head + "  - command: cat 'x\n":        "line 3: the command has an open quote",
		head + "  - command: [cat]\n":         "line 3: `command` takes a command line",
		head + "  - command: ./absent @@\n":   "line 3: exec: ",
		head + "  - command: @@\n":            "line 3",
		cat + "    sedes: x\n":                `line 4: unknown key "sedes"`,
		cat + "\tseeds: x\n":                  "line 4",
		cat + "    command: cat\n":            "line 4: `command` is already set on line 3",
		cat + "  - command: cat\n":            "line 4: the target on line 3 is also named",
		cat + "    seeds:\n":                  "line 4: `seeds` takes a folder",
		cat + "    seeds: absent\n":           "line 4: the seeds must be a folder",
		cat + "    seeds: empty\n":            "line 4: /",
		cat + "    dict: absent\n":            "line 4: ",
		cat + "    copy: maybe\n":             "line 4: `copy` takes true or false",
		cat + "    builds: {qemu: /bin/sh}\n": `line 4: "qemu" cannot label a build`,
		cat + "    builds: {source: none}\n":  "line 4: exec: ",
		cat + "    persistent: parse\n":       `has no code at "parse"`,
		cat + "    persistent: 0x7fff0000\n":  `has no code at "0x7fff0000"`,
		cat + "    seeds: *nothing\n":         "line 4",
		cat + "    name: \xff\n":              "line 4",
		cat + "---\nversion: 1\n":             "line 4: a suite is one document",
		cat + strings.Repeat("#\n", 1<<19):    "over 1 MiB",
	} {
		if err := refusal(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestSuiteAsEditorsSaveIt(t *testing.T) {
	const clean = head + "  - command: cat 'a b' @@\n    libs: [libz]\n    persistent: 0x1040\n"
	want, err := parseSuite([]byte(clean), "/")
	if err != nil || want[0].Command[1] != "a b" || want[0].Persistent != "0x1040" || want[0].Name != "cat" {
		t.Fatalf("got %+v, %v", want, err)
	}
	for _, text := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean), clean + "\n \n"} {
		if got, err := parseSuite([]byte(text), "/"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestShippedSuite(t *testing.T) {
	targets, err := LoadSuite(testprog.Sample("suite", "suite.yaml"))
	if err != nil || len(targets) != 7 {
		t.Fatalf("got %d targets, %v", len(targets), err)
	}
	for _, target := range targets {
		if err := target.checkSeeds(); err != nil {
			t.Error(err)
		}
	}
}

func FuzzParseSuite(f *testing.F) {
	f.Add([]byte(head + "  - &a\n    command: cat @@\n    builds: {source: x}\n  - *a\n"))
	line := regexp.MustCompile(`line \d+`)
	f.Fuzz(func(t *testing.T, text []byte) {
		targets, err := parseSuite(text, "/")
		if err != nil && !line.MatchString(err.Error()) {
			t.Fatalf("no line in %q", err)
		}
		if err == nil && len(targets[0].Command) == 0 {
			t.Fatal("a target without a command")
		}
	})
}

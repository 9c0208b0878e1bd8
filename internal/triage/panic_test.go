package triage

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/triage/panics"
)

// wantedPanic names a line by the comment at its end. With no line, any in the standard library will do.
type wantedPanic struct {
	line    string
	ending  panics.Ending
	message string
}

// checkPanics holds that inputs give one bug if, and only if, they panic at one line.
func checkPanics(t *testing.T, x *Examiner, source string, wanted map[string]wantedPanic, harmless ...string) {
	t.Helper()
	text, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	lines, lineOf, idOf := strings.Split(string(text), "\n"), map[string]string{}, map[string]string{}
	for input, want := range wanted {
		c := crashOf(t, x, input)
		place := "library/"
		if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// "+want.line) }); i >= 0 {
			place = fmt.Sprintf("%s:%d:", filepath.Base(source), i+1)
		} else {
			want.line = input
		}
		if c.Class != Panic || !strings.Contains(c.Source+":", place) || c.Ending != string(want.ending) || !strings.Contains(c.Message, want.message) {
			t.Errorf("%q: want %+v, got %s", input, want, c.Text())
		}
		if line, id := lineOf[c.ID], idOf[want.line]; line != "" && line != want.line || id != "" && id != c.ID {
			t.Errorf("%q at %s is bug %s, but that was %q and the line's was %q", input, want.line, c.ID, line, id)
		}
		lineOf[c.ID], idOf[want.line] = want.line, c.ID
	}
	for _, input := range harmless {
		if c := examine(t, x, input).Crash; c != nil {
			t.Errorf("%q is no bug, but gave %s", input, c.Text())
		}
	}
}

const echoedPanic = "Ethread 'main' panicked at testdata/panics.rs:3:5:\npanic: boom\n\ngoroutine 1 [running]:\n"

func TestRustPanics(t *testing.T) {
	const source = "testdata/panics.rs"
	for _, build := range []string{"-O -Cstrip=symbols", "-Cpanic=abort -Cstrip=symbols"} {
		t.Run(build, func(t *testing.T) {
			x := examiner(t, config(t, exec.Program{Path: testprog.Build(t, source, strings.Fields(build)...)}))
			wanted := map[string]wantedPanic{
				"u":  {"first", panics.EndsProcess, "Option::unwrap()"},
				"ua": {"second", panics.EndsProcess, "Option::unwrap()"},
				"i":  {"index", panics.EndsProcess, "the len is 1 but the index is 1"},
				"r":  {"index", panics.EndsProcess, "index out of bounds"},
				"h":  {"index", panics.EndsProcess, ""},
				"n":  {"", panics.EndsProcess, "capacity overflow"},
				"v":  {"", panics.EndsProcess, "capacity overflow"},
			}
			harmless := []string{"", echoedPanic}
			if strings.Contains(build, "abort") {
				wanted["I"] = wanted["i"]
			} else {
				wanted["t"] = wantedPanic{"index", panics.EndsThread, "index out of bounds"}
				wanted["j"] = wanted["t"]
				wanted["p"] = wantedPanic{"index", panics.ReachesCatchAll, "index out of bounds"}
				harmless = append(harmless, "C", "I", "T", "S", "X")
			}
			checkPanics(t, x, source, wanted, harmless...)
		})
	}
}

func TestGoPanics(t *testing.T) {
	const source = "testdata/panics.go"
	x := examiner(t, config(t, exec.Program{Path: testprog.Build(t, source, "-ldflags=-s -w")}))
	checkPanics(t, x, source, map[string]wantedPanic{
		"-i":  {"index", panics.EndsProcess, "index out of range [5] with length 2"},
		"-l":  {"short", panics.EndsProcess, "too short"},
		"-ll": {"long", panics.EndsProcess, "too long"},
		"rn":  {"null", panics.EndsProcess, "nil pointer dereference"},
		"re":  {"explicit", panics.EndsProcess, "bad state"},
		"xi":  {"index", panics.EndsProcess, "out of range"},
		"sf":  {"failure", panics.ReachesCatchAll, "no such field"},
		"ln":  {"null", panics.ReachesCatchAll, "nil pointer dereference"},
		"gi":  {"index", panics.ReachesCatchAll, "out of range"},
		"we":  {"explicit", panics.ReachesCatchAll, "bad state"},
	}, "GG", echoedPanic, "rb", "pi", "pn", "pe", "le", "xf", "ge", "wb")
	first, second := crashOf(t, x, "-i").ID, crashOf(t, x, "-f").ID
	if x.ignored = []string{first}; crashOf(t, x, "2i").ID != second || crashOf(t, x, "si").ID != first {
		t.Error("an ignored panic is to give way to a later one, and otherwise to be reported")
	}
	for input, function := range map[string]string{"DD": "main.deeper", "FF": "main.further"} {
		if c := crashOf(t, x, input); c.Class != StackExhaustion || c.Site.Function != function {
			t.Errorf("want a recursion of %s, got %s", function, c.Text())
		}
	}
}

func TestPrintedPanic(t *testing.T) {
	path := testprog.Build(t, "testdata/panics.rs")
	x := examiner(t, config(t, exec.Program{Path: path}))
	for input, isBug := range map[string]bool{"ua": true, "C": false, echoedPanic: false} {
		found, err := x.runPlainly(trial{input: []byte(input), untraceable: true})
		if err != nil || (found.Crash != nil) != isBug || isBug && found.Crash.ID != crashOf(t, x, input).ID {
			t.Errorf("%q: got %+v, %v", input, found.Crash, err)
		}
	}
}

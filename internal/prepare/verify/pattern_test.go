package verify

import (
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
)

func printed(text string) launch.Outcome { return launch.Outcome{Stdout: []byte(text)} }

func exited(code int) launch.Outcome { return launch.Outcome{Result: exec.Result{ExitCode: code}} }

func TestPattern(t *testing.T) {
	crashed := launch.Outcome{Result: exec.Result{Status: exec.Crashed, Signal: syscall.SIGSEGV}}
	for _, c := range []struct {
		name                     string
		first, second, rewritten launch.Outcome
		want                     string
	}{
		{"same", printed("a\n"), printed("a\n"), printed("a\n"), ""},
		{"spacing counts", printed("a b"), printed("a b"), printed("a  b"),
			`standard output has "a  b" at line 1, where the original's has "a b"`},
		{"a word varies", printed("pid 1 sum 5"), printed("pid 22 sum 5"), printed("pid 333 sum 5"), ""},
		{"beside a word that varies", printed("pid 1 sum 5"), printed("pid 2 sum 5"), printed("pid 3 sum 6"),
			`standard output has "pid 3 sum 6" at line 1, where the original's has "pid 1 sum 5"`},
		{"after a line that varies", printed("a\nb"), printed("a a\nb"), printed("x y z\nc"),
			`standard output has "c" at line 2, where the original's has "b"`},
		{"cut short", printed("a\n\n"), printed("a\n\n"), printed("a\n"),
			"standard output has 1 lines, where the original's has 2"},
		{"everything varies", printed("a"), printed("b\nc"), printed("d"), ""},
		{"standard error", exited(0), exited(0), launch.Outcome{Stderr: []byte("oops")},
			`standard error has "oops" at line 1, where the original's has ""`},
		{"the status varies", exited(1), exited(2), exited(3), ""},
		{"crash", exited(1), exited(1), crashed,
			"the original exits with status 1, the rewritten program dies of signal 11 (segmentation fault)"},
	} {
		p := newPattern(c.first)
		p.widen(c.second)
		if got := p.mismatch(c.rewritten); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyWhatAllRunsGetWrongIsADifference(t *testing.T) {
	p := newPattern(printed("a b\nc"))
	if m := p.mismatch(printed("x b\nc"), printed("a x\nc"), printed("a b\nx")); m != "" {
		t.Errorf("runs that vary by chance: %s", m)
	}
	if p.mismatch(printed("x y\nc"), printed("a z\nx")) == "" {
		t.Error("a word that is wrong in every run is no difference")
	}
}

func TestPatternAllowsEveryRunThatItSaw(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runs := rapid.SliceOfN(rapid.StringMatching(`[ab \n]{0,6}`), 1, 5).Draw(t, "runs")
		p := newPattern(printed(runs[0]))
		for _, run := range runs[1:] {
			p.widen(printed(run))
		}
		for _, run := range runs {
			if m := p.mismatch(printed(run)); m != "" {
				t.Fatal(m)
			}
		}
	})
}

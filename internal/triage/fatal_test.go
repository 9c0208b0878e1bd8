package triage

import (
	"strings"
	"testing"

	"spotfuzz/exec"
)

func TestBugsThatShareAFatalHelperDiffer(t *testing.T) {
	test := func(t *testing.T, path string) {
		x := examiner(t, config(t, exec.Program{Path: path}))
		x.Focus(&Crash{})
		seen := map[string]rune{}
		for _, letter := range "abcdefghijkl" {
			c := crashOf(t, x, string(letter))
			if other, ok := seen[c.ID]; ok {
				t.Errorf("%c and %c are one bug:\n%s", other, letter, c.Text())
			}
			if again := crashOf(t, x, string(letter)+" by another way"); again.ID != c.ID {
				t.Errorf("%c is two bugs:\n%s%s", letter, c.Text(), again.Text())
			}
			if name := c.Site.Function; name != "" && name != "main" && !strings.HasPrefix(name, "parse") {
				t.Errorf("%c is named by its helper:\n%s", letter, c.Text())
			}
			seen[c.ID] = letter
		}
	}
	builds(t, "testdata/fatal.c", "gcc", "-O2", []string{"-s"}, test)
	builds(t, "testdata/fatal.c", "clang", "-O1", nil, test)
}

func TestStackWithoutUnwindTables(t *testing.T) {
	test := func(t *testing.T, path string) {
		x := examiner(t, config(t, exec.Program{Path: path}))
		for _, input := range []string{"null", "abort"} {
			c, got := crashOf(t, x, input), ""
			for _, f := range c.Stack {
				if f.Module != c.Site.Module || f.Function == "_start" {
					continue
				}
				if got += " " + strings.TrimSuffix(f.Function, ".cold"); f.Guessed {
					got += "?"
				}
			}
			if got != " inner middle? outer? main?" || !strings.Contains(c.Text(), "best guess") {
				t.Errorf("%s: got%s\n%s", input, got, c.Text())
			}
		}
	}
	builds(t, "testdata/deep.c", "gcc", "-O2", []string{"-fno-asynchronous-unwind-tables", "-fno-unwind-tables"}, test)
	builds(t, "testdata/deep.c", "clang", "-O1", []string{"-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer"}, test)
}

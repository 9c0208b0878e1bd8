package triage

import (
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

func TestRecursionIsNamedByItsCode(t *testing.T) {
	for _, build := range [][]string{{"gcc", "-O1", "-s"}, {"clang", "-O2"}} {
		path := testprog.BuildWith(t, build[0], "testdata/recursions.c", build[1:]...)
		id := func(input string) string { // each in an examiner that has seen no other
			c := crashOf(t, examiner(t, config(t, exec.Program{Path: path})), input)
			if c.Class != StackExhaustion {
				t.Fatal(c.Text())
			}
			return c.ID
		}
		a, o, l, m, s := id("a"), id("o"), id("l"), id("m"), id("s")
		if a != o || l != m || a == l || a == s || l == s {
			t.Errorf("%v: want two pairs and one more, got %s %s, %s %s, %s", build, a, o, l, m, s)
		}
	}
}

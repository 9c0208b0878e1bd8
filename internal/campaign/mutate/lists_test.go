package mutate

import (
	"bytes"
	"strings"
	"testing"

	"spotfuzz/internal/target/messages"
)

func framed(text string) []byte { return messages.List(bytes.Split([]byte(text), []byte("|"))).Bytes() }

func TestListsMakeEveryKindOfChange(t *testing.T) {
	seed, other := framed("A 1\n|B 2\n|C 3\n"), framed("X\n|Y\n")
	kept := bytes.Clone(seed)
	l := NewLists(New(1, [][]byte{[]byte("WORD")}))
	l.Focus(seed, framed("A 1\n|Q\n|C 3\n"))
	seen := map[string]bool{}
	note := func(mutant []byte) {
		if !messages.Framed(mutant) || !bytes.Equal(seed, kept) {
			t.Fatalf("the mutant is %q, and the seed %q", mutant, seed)
		}
		seen[strings.ReplaceAll(string(bytes.Join(messages.Parse(nil, mutant), []byte("|"))), "\n", ";")] = true
	}
	var out []byte
	for range 30_000 {
		out, _ = l.Havoc(out, seed, other)
		note(out)
		out, _ = l.Splice(out, seed, other)
		note(out)
		note(l.Nudge(nil, nil, nil))
	}
	for walk, more := new(Walk), true; more; note(out) {
		out, _, more = l.Step(walk, out, seed)
	}
	for kind, want := range map[string]string{
		"drop": "A 1;|C 3;", "repeat": "A 1;|B 2;|B 2;|B 2;|C 3;", "swap": "C 3;|B 2;|A 1;", "move": "B 2;|C 3;|A 1;",
		"insert": "A 1;|B 2;|Y;|C 3;", "replace": "A 1;|X;|C 3;", "token": "A 1;|B 2;|C 3;|WORD;", "rename": "A 1;|B 2;|WORD 3;|C 3;",
		"split": "A 1;|B| 2;|C 3;", "join": "A 1;|B 2;C 3;", "splice": "A 1;|X;|Y;", "havoc": "A 1;|B 2WORD;|C 3;", "walk": "A 1;|B 2;|CWORD 3;",
	} {
		if !seen[want] {
			t.Errorf("no %s made %s", kind, want)
		}
	}
}

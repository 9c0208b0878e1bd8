package mutate

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/internal/target/input"
)

var file, list = input.Form{Kind: "file"}, input.Form{Kind: "message", List: true}

func parts(text string) input.Input { return list.Of(bytes.Split([]byte(text), []byte("|"))...) }

func show(in input.Input) string {
	var texts []string
	for _, part := range in.Parts {
		texts = append(texts, strings.ReplaceAll(string(part.Data), "\n", ";"))
	}
	return strings.Join(texts, "|")
}

func TestListsGetEveryKindOfChange(t *testing.T) {
	seed, other := parts("A 1\n|B 2\n|C 3\n"), parts("X\n|Y\n")
	kept, a := seed.Clone(), new(input.Arena)
	e := NewEditor(New(1, [][]byte{[]byte("WORD")}), list)
	e.Focus(seed, parts("A 1\n|Q\n|C 3\n"), 0, nil)
	seen := map[string]bool{}
	note := func(mutant input.Input) {
		text := show(mutant)
		other.Parts[0].Data[0] ^= 1
		if show(mutant) != text || !seed.Equal(kept) {
			t.Fatalf("the mutant %s shares the second input's memory, or the seed is now %s", text, show(seed))
		}
		other.Parts[0].Data[0] ^= 1
		seen[text] = true
		a.Reset(1 << 10)
	}
	for range 30_000 {
		mutant, _ := e.Havoc(a, seed, other)
		note(mutant)
		mutant, _ = e.Splice(a, seed, other)
		note(mutant)
		note(e.Nudge(a, input.Input{}, input.Input{}))
		note(e.Place(a, seed, 1, e.Finish(a, seed, 1, append(a.Room(), "new"...))))
	}
	for walk, more := new(Walk), true; more; {
		var mutant input.Input
		mutant, _, more = e.Step(walk, a, seed)
		note(mutant)
	}
	for kind, want := range map[string]string{
		"drop": "A 1;|C 3;", "repeat": "A 1;|B 2;|B 2;|B 2;|C 3;", "swap": "C 3;|B 2;|A 1;", "move": "B 2;|C 3;|A 1;",
		"insert": "A 1;|B 2;|Y;|C 3;", "replace": "A 1;|X;|C 3;", "token": "A 1;|B 2;|C 3;|WORD;", "rename": "A 1;|B 2;|WORD 3;|C 3;",
		"split": "A 1;|B| 2;|C 3;", "join": "A 1;|B 2;C 3;", "splice": "A 1;|X;|Y;", "havoc": "A 1;|B 2WORD;|C 3;", "walk": "A 1;|B 2;|CWORD 3;",
		"mutant in place": "A 1;|new;|C 3;", "mutant after": "A 1;|B 2;|new;|C 3;",
	} {
		if !seen[want] {
			t.Errorf("no %s made %s", kind, want)
		}
	}
}

func TestPartsThatAreNoListStayInPlaceAndAreMended(t *testing.T) {
	seed, changed := file.Of([]byte("first"), []byte("second")), map[int]bool{}
	e := NewEditor(New(1, nil), file)
	e.Focus(seed, input.Input{}, 0, func(part int, data []byte) []byte { return append(data, byte('0'+part)) })
	for range 100 {
		mutant, _ := e.Havoc(new(input.Arena), seed, seed)
		for i, part := range mutant.Parts {
			if same := bytes.Equal(part.Data, seed.Parts[i].Data); len(mutant.Parts) != 2 || !same && part.Data[len(part.Data)-1] != byte('0'+i) {
				t.Fatalf("got %q", show(mutant))
			} else if !same {
				changed[i] = true
			}
		}
	}
	if len(changed) != 2 {
		t.Errorf("changed the parts %v", changed)
	}
}

func TestAMutantOfOnePartAllocatesNothing(t *testing.T) {
	seed, a, e := file.Of(document), new(input.Arena), NewEditor(New(1, nil), file)
	e.Focus(seed, input.Input{}, 0, nil)
	if n := testing.AllocsPerRun(1000, func() { a.Reset(1 << 20); e.Havoc(a, seed, seed) }); n != 0 {
		t.Errorf("%v allocations a mutant", n)
	}
}

func TestKeptPartsStayAndAnotherFollowsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lists := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte("ab \n")), 0, 6), 1, 6)
		seed, other := list.Of(lists.Draw(t, "seed")...), list.Of(lists.Draw(t, "other")...)
		kept, a := rapid.IntRange(0, len(seed.Parts)-1).Draw(t, "kept"), new(input.Arena)
		e := NewEditor(New(rapid.Uint64().Draw(t, "random"), [][]byte{[]byte("WORD")}), list)
		e.Focus(seed, other, kept, nil)
		for range 20 {
			havoced, _ := e.Havoc(a, seed, other)
			joined, _ := e.Splice(a, seed, other)
			mutants := []input.Input{havoced, joined, e.Nudge(a, seed, other), e.Place(a, seed, e.Pick(seed), nil)}
			if stepped, _, ok := e.Step(new(Walk), a, seed); ok {
				mutants = append(mutants, stepped)
			}
			for i, mutant := range mutants {
				if mutant.Common(seed) < kept || len(mutant.Parts) <= kept {
					t.Fatalf("mutant %d is %q", i, show(mutant))
				}
			}
		}
	})
}

// A climb goes on from its mutants, and the limit on a list's length can cut one down to the kept parts.
func TestAListOfKeptPartsAloneCanBeChanged(t *testing.T) {
	seed, e := parts("A\n|B\n|"), NewEditor(New(1, nil), list)
	for range 100 {
		e.Focus(seed, input.Input{}, 2, nil)
		if mutant := e.Nudge(new(input.Arena), parts("A\n|B\n"), seed); mutant.Common(seed) < 1 {
			t.Fatalf("got %q", show(mutant))
		}
	}
}

func TestSettingsKeepTheirPlacesAndNames(t *testing.T) {
	for _, form := range []input.Form{file, list} {
		form.Extras = []input.Kind{input.Option, input.Fault}
		seed := form.Of([]byte("data\n"))
		for _, setting := range []input.Part{{Kind: input.Fault, Name: "malloc"}, {Kind: input.Option, Name: "-n @@", Data: []byte("5")}, {Kind: input.Option, Name: "-v"}} {
			seed.Parts = form.Add(seed.Parts, setting)
		}
		e, otherValue := NewEditor(New(1, nil), form), false
		e.Focus(seed, input.Input{}, 0, nil)
		for range 1000 {
			mutant, _ := e.Havoc(new(input.Arena), seed, seed)
			p := mutant.Parts
			if mutant.Settings() != 3 || form.CountExtras(mutant) != 3 || p[0].Name != "-n @@" || p[1].Name != "-v" || len(p[1].Data)+len(p[2].Data) > 0 ||
				(input.Input{Parts: p[3:]}).Has(input.Option) {
				t.Fatalf("got %q", mutant)
			}
			otherValue = otherValue || string(p[0].Data) != "5"
		}
		if otherValue == form.List {
			t.Errorf("with parts of kind %s, an option's value changed: %v", form.Kind, otherValue)
		}
	}
}

package mutate

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/internal/target/input"
)

var document = []byte(`{"name": "x", "list": [1, 20, [300]]}` + "\n<a b='c'>d</a>\n")

func TestHavocIsSeededAndLeavesItsInputs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inputs := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 0, 40), rapid.Just(document))
		src, other, seed := inputs.Draw(t, "src"), inputs.Draw(t, "other"), rapid.Uint64().Draw(t, "seed")
		tokens := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 50), 0, 3).Draw(t, "tokens")
		a, b := New(seed, tokens), New(seed, tokens)
		src2, other2 := bytes.Clone(src), bytes.Clone(other)
		var dirty []byte
		for range 200 {
			fresh, _ := a.Havoc(nil, src, other)
			// What an earlier mutant left in the buffer must not show.
			if dirty, _ = b.Havoc(dirty, src2, other2); !bytes.Equal(fresh, dirty) {
				t.Fatalf("%q differs from %q", fresh, dirty)
			}
			if len(src) > 0 && len(fresh) == 0 {
				t.Fatal("the mutant is empty")
			}
		}
		if !bytes.Equal(src, src2) || !bytes.Equal(other, other2) {
			t.Fatal("an input was changed")
		}
	})
}

func TestHavocReaches(t *testing.T) {
	for _, c := range []struct{ src, other, want string }{
		{"ab", "", "abc"}, // growth at the end
		{"say word;", "", "say TOKEN;"},
		{"say word;", "", "say learned;"},
		{"say word;", "", "say guessed;"},
		{"n=99;", "", "n=65535;"},
		{"f(a)", "g([x, y]) z", "f([x, y])"},
		{"\x00\x00\x00\x00", "", "\x7f\xff\xff\xff"},
	} {
		m, found := New(1, [][]byte{[]byte("TOKEN")}), false
		m.Learn([]byte("learned"))
		m.Guess([][]byte{[]byte("guessed")})
		var out []byte
		for i := 0; i < 300000 && !found; i++ {
			out, _ = m.Havoc(out, []byte(c.src), []byte(c.other))
			found = string(out) == c.want
		}
		if !found {
			t.Errorf("%q never became %q", c.src, c.want)
		}
	}
}

func TestHavocKeepsToTheLimitWithoutAllocating(t *testing.T) {
	m, out := New(1, [][]byte{[]byte("TOKEN")}), make([]byte, 0, input.UsualSize)
	m.Limit(input.UsualSize)
	for _, src := range [][]byte{make([]byte, input.UsualSize), document} {
		allocations := testing.AllocsPerRun(2, func() {
			for range 200 {
				if out, _ = m.Havoc(out, src, document); len(out) > input.UsualSize {
					t.Fatalf("a mutant has %d bytes", len(out))
				}
			}
		})
		if allocations > 1 { // the scratch buffer may still be growing
			t.Errorf("%v allocations in 200 mutants", allocations)
		}
	}
}

func TestSplice(t *testing.T) {
	m := New(1, nil)
	if out, ok := m.Splice(nil, []byte("xaay"), []byte("xbbyz")); !ok || string(out) != "xabyz" {
		t.Errorf("splice = %q, %v", out, ok)
	}
	for _, b := range []string{"", "xaay", "xaby"} {
		if out, ok := m.Splice(nil, []byte("xaay"), []byte(b)); ok {
			t.Errorf("with %q, splice = %q", b, out)
		}
	}
}

func TestWalk(t *testing.T) {
	m, src := New(1, [][]byte{[]byte("KEY")}), []byte("\xff\x00\x00\x00")
	var w Walk
	var ops []string
	made := map[string]bool{}
	for {
		out, op, ok := m.Step(&w, nil, src)
		if !ok {
			break
		}
		made[string(out)], ops = true, append(ops, op)
	}
	if ops = slices.Compact(ops); len(ops) != len(stages) {
		t.Errorf("stages = %v", ops)
	}
	for mutant, want := range map[string]bool{
		string(src): false, "\xff\x00\x00\x01": true, "\x22\x01\x00\x00": true, "\x7f\xff\xff\xff": true,
		"\xffKEY": true, "\xff\x00\x00\x00KEY": true,
	} {
		if made[mutant] != want {
			t.Errorf("made %q: %v", mutant, !want)
		}
	}
}

func BenchmarkHavoc(b *testing.B) {
	m, src := New(1, nil), bytes.Repeat(document, 20)
	var out []byte
	b.ReportAllocs()
	for b.Loop() {
		out, _ = m.Havoc(out, src, document)
	}
}

func TestFocusAimsAtWhatMadeASeedNew(t *testing.T) {
	parent := make([]byte, 4000)
	seed := bytes.Clone(parent)
	seed[3000] = 1
	near := func(parent []byte) (count int) {
		m := New(1, nil)
		m.Focus(seed, parent)
		for range 1000 {
			if mutant := m.Nudge(nil, seed, nil); len(mutant) == len(seed) && !bytes.Equal(mutant[2980:3050], seed[2980:3050]) {
				count++
			}
		}
		return count
	}
	if aimed, blind := near(parent), near(nil); aimed < 300 || blind > 50 {
		t.Errorf("of 1000 changes %d fall near the new byte, and %d with no parent", aimed, blind)
	}
}

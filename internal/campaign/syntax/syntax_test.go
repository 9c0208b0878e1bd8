package syntax

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/exec"
)

// depth parses blocks that open and close with keywords, and returns how deep they go, or -1.
func depth(program string) int {
	var open []string
	deepest := 0
	for _, word := range strings.Fields(program) {
		switch {
		case word == "while" || word == "if":
			open = append(open, map[string]string{"while": "done", "if": "fi"}[word])
		case len(open) > 0 && word == open[len(open)-1]:
			open = open[:len(open)-1]
		case word != "print":
			return -1
		}
		deepest = max(deepest, len(open))
	}
	if len(open) > 0 {
		return -1
	}
	return deepest
}

// fuzz returns how many of some mutants are valid and over 20 blocks deep.
func fuzz(t *testing.T, judge func(string) int) (deep int) {
	seed := []byte("print while print if print fi done print")
	m := New(1, func([]byte) []byte { return nil })
	for range 300 {
		if !m.Begin(seed) {
			t.Fatal("the seed is not taken for text")
		}
		mutants, results := make([][]byte, 64), make([]exec.Result, 64)
		for i := range mutants {
			mutants[i], _ = m.Mutate(nil, seed)
			results[i].ExitCode = judge(string(mutants[i]))
			results[i].Path = uint64(len(strings.Fields(string(mutants[i]))))
			if depth(string(mutants[i])) > 20 {
				deep++
			}
		}
		m.Observe(mutants, results)
	}
	return deep
}

func TestUnitsAreLearnedFromTheExitStatus(t *testing.T) {
	taught := fuzz(t, func(program string) int { return min(depth(program), 0) })
	untaught := fuzz(t, func(string) int { return 1 })
	if taught < 10 || taught < 3*untaught {
		t.Errorf("%d deep programs with the exit status to learn from, and %d without", taught, untaught)
	}
}

func TestBinaryInputIsLeftAlone(t *testing.T) {
	if New(1, nil).Begin([]byte("\x7fELF\x02\x01\x01\x00\x00\x00")) {
		t.Error("an ELF header is taken for text")
	}
}

func TestStretchesSplitNoBrackets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := []byte(rapid.StringMatching(`[a1 (\[{}\])<>"',\n]{2,40}`).Draw(t, "text"))
		m := New(rapid.Uint64().Draw(t, "seed"), func([]byte) []byte { return []byte("word") })
		if !m.Begin(data) {
			t.Fatal("it is not taken for text")
		}
		for range 20 {
			m.Mutate(nil, data)
			s := m.seed.pick(m.rng, m.seed.all())
			for i, token := range m.seed.tokens {
				if closer := int(token.partner); closer > 0 && (s.from <= i && i < s.to) != (s.from <= closer && closer < s.to) {
					t.Fatalf("%q splits a pair", m.seed.bytes(s.from, s.to))
				}
			}
		}
	})
}

package grammar

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

// Three spellings of a part of JSON, so that encoding/json can judge the mutants.
var spellings = map[string]string{
	"lists.json": `{"<digit>": [["1"], ["2"]], "<start>": [["<value>"]],
		"<value>": [["null"], ["<number>"], ["[", "<items>", "]"], ["[]"], ["{\"k\":", "<value>", "}"]],
		"<number>": [["<digit>"], ["<digit>", "<number>"]], "<items>": [["<value>"], ["<value>", ",", "<items>"]]}`,
	"book.json": `{"<value>": ["null", "<number>", "[<items>]", "[]", "{\"k\":<value>}"],
		"<number>": ["1", "2", "<number>1", "<number>2"], "<items>": ["<value>", "<items>,<value>"]}`,
	"J.g4": `/* A comment. */ grammar J;
		options { language = Java; }
		@header { String s = "}"; }
		value : 'null' # Null | n=NUMBER {check();}? # Number | '[' (value (',' value)*)? ']' # List | '{' KEY ':' value '}' # Map ;
		file : value EOF ; // the start
		KEY : '"' ~["\\\u0000-\u001f]*? '"' ;
		NUMBER : DIGIT+ ;
		fragment DIGIT : '1'..'2' ;
		SPACE : [ \t\n]+ -> skip ;`,
}

func mustLoad(t *testing.T, name, text string) *Grammar {
	t.Helper()
	g, err := Load(testprog.Source(t, name, text))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestMutantsFollowTheGrammar(t *testing.T) {
	for name, text := range spellings {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			m, seed := NewMutator(mustLoad(t, name, saved), 1, 1<<20), []byte(`[1,{"k":[21,null]}]`)
			distinct, deepest := map[string]bool{}, 0
			for i := range 1500 {
				if m.Begin(seed); !m.seed.whole {
					t.Fatalf("%s: %q is parsed only up to byte %d", name, seed, m.seed.valid)
				}
				mutant, _ := m.Mutate(nil, seed)
				if !json.Valid(mutant) {
					t.Fatalf("%s: %q is a mutant of %q", name, mutant, seed)
				}
				distinct[string(mutant)], deepest = true, max(deepest, strings.Count(string(mutant), "["))
				if i%50 == 0 && len(mutant) > 15 && len(mutant) < 200 {
					seed = mutant
				}
			}
			if len(distinct) < 500 || deepest < 20 {
				t.Errorf("%s: %d mutants, with at most %d lists", name, len(distinct), deepest)
			}
		}
	}
}

func TestBrokenSeedIsMended(t *testing.T) {
	for name, text := range spellings {
		m, seed := NewMutator(mustLoad(t, name, text), 1, 1<<20), []byte(`[2121,{"k":[1?`)
		m.Begin(seed)
		mended := 0
		for range 200 {
			if mutant, _ := m.Mutate(nil, seed); json.Valid(mutant) && strings.HasPrefix(string(mutant), `[2121,{"k":[1`) {
				mended++
			}
		}
		if mended < 20 {
			t.Errorf("%s: %d mutants finish the seed", name, mended)
		}
	}
}

func TestLexerBesideParser(t *testing.T) {
	parser := testprog.Source(t, "P.g4", "parser grammar P; options { tokenVocab = L; } all : one+ EOF ; one : GO NAME ;")
	if _, err := Load(parser); err == nil || !strings.Contains(err.Error(), "needs the grammar L") {
		t.Errorf("error = %v", err)
	}
	lexer := `lexer grammar L; options { caseInsensitive = true; } GO : 'go' ; NAME : [\p{L}]+ ; WS : ' ' -> channel(HIDDEN) ;`
	if err := os.WriteFile(filepath.Join(filepath.Dir(parser), "L.g4"), []byte(lexer), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		start, input string
		whole        bool
	}{{"", " Go été GO b", true}, {"", "gob", false}, {"@one", "go a", true}, {"@one", "go a go b", false}} {
		g, err := Load(parser + c.start)
		if err != nil || newParser(g).parse([]byte(c.input)).whole != c.whole {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "neither an ANTLR 4 grammar",
		"a ::= b":                        "neither an ANTLR 4 grammar",
		"{}":                             "no rules",
		"{\n\"<a>\": [[\"x\"],]}":        "line 2",
		`{"<a>": [["<b>"]]}`:             "<a>: it uses <b>, which is not defined",
		`{"<a>": [["x", "<a>"]]}`:        "<a> never ends",
		`{"<a>": "x"}`:                   "list of alternatives",
		`{"a": ["x"]}`:                   "angle brackets",
		`{"<a>": ["x"], "<a>": ["y"]}`:   "defined twice",
		"grammar G;\na : B ;":            "a uses the token B, which is not defined",
		"grammar G;\na : b ;":            "a uses b, which is not defined",
		"grammar G;\na : 'x'\nb : 'y' ;": `line 3: ":" stands where`,
		"grammar G;\na : ('x' ;":         `line 2: ";" stands where ")" should be`,
		"grammar G;\na : 'x ;":           "line 2",
		"grammar G;\na : { 'x' ;":        "never closed",
		"lexer grammar G; A : 'a' ;":     "only a lexer's rules",
		"grammar G; a :" + strings.Repeat("(", 9999): "nested over",
	} {
		if _, err := Load(testprog.Source(t, "g", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: error = %v, want %q", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := Load(testprog.Source(t, "g", text))
		if err != nil {
			return
		}
		m, seed := NewMutator(g, 1, 1000), []byte("[1]")
		for range 20 {
			m.Begin(seed)
			seed, _ = m.Mutate(nil, seed)
		}
	})
}

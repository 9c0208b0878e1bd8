package grammar

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// eachMutant passes on mutants of a seed, and of some of those.
func eachMutant(t *testing.T, g *Grammar, seed string, check func(mutant string)) {
	t.Helper()
	m := NewMutator(g, 1, 1<<16)
	for i := range 600 {
		if m.Begin([]byte(seed)); !m.seed.whole {
			t.Fatalf("%q is parsed only up to byte %d", seed, m.seed.valid)
		}
		mutant, _ := m.Mutate(nil, []byte(seed))
		if check(string(mutant)); i%50 == 49 && len(mutant) < 100 {
			seed = string(mutant)
		}
	}
}

func TestWhiteSpaceGoesOnlyWhereTheLexerNeedsAndSkipsIt(t *testing.T) {
	for _, c := range []struct{ name, rules, seed, want string }{
		{"no token runs on", `v : N ('.' N)* '-' D+ EOF ; N : [1-9]+ ; D : [a-f] ; WS : ' ' -> skip ;`, "1.22-abc", `[1-9]+(\.[1-9]+)*-[a-f]+`},
		{"only comments are skipped", `v : (W N)+ EOF ; W : [a-z]+ ; N : [0-9]+ ; C : '/*' .*? '*/' -> skip ;`, "a1b2", `([a-z]+[0-9]+)+`},
		{"a space is a token", `v : W+ (SP W+)* EOF ; W : [a-z]+ ; SP : ' ' ; WS : [ \t] -> skip ;`, "a\tb c", `[a-z]+(\t? [a-z]+|\t[a-z]+)*\t?`},
		{"operators run on", `v : ('-' | '--' 'x')+ EOF ; WS : ' ' -> skip ;`, "- --x", `(- ?|--x)+`},
		{"a mode skips nothing", `v : (W | Q (T | E)* U)+ EOF ; W : [a-z]+ ; Q : '<' -> pushMode(S) ; WS : ' ' -> skip ;
			mode S; T : [0-9]+ ; E : '%' [0-9] ; U : '>' -> popMode ;`, "a b<1%22>", `([a-z]+ ?|<(%?[0-9])*>)+`},
		{"more", `v : S+ EOF ; O : '<' -> more, mode(IN) ; WS : ' ' -> skip ; mode IN; S : '>' -> mode(DEFAULT_MODE) ; T : [ab] -> more ;`, "<ab><>", `(<[ab]*>)+`},
		{"all but", `v : ~('a' | B)+ EOF ; A : 'a' ; B : 'b' ; C : 'c' ;`, "cc", `c+`},
	} {
		t.Run(c.name, func(t *testing.T) {
			want := regexp.MustCompile("^(?:" + c.want + ")$")
			eachMutant(t, mustLoad(t, "G.g4", "grammar G; "+c.rules), c.seed, func(mutant string) {
				if !want.MatchString(mutant) {
					t.Fatalf("it made %q", mutant)
				}
			})
		})
	}
}

func TestWordsStayApart(t *testing.T) {
	g := mustLoad(t, "G.g4", `grammar G; v : (W 'is' W ';')+ EOF ; NL : {first()}? ' ' ; W : [a-c]+ | 'i' [a-z]* ; WS : [ \n] -> skip ;`)
	eachMutant(t, g, "a is b;", func(mutant string) {
		if strings.Count(mutant, "is ") < strings.Count(mutant, ";") {
			t.Fatalf("it made %q", mutant)
		}
	})
}

func TestStartRule(t *testing.T) {
	for text, want := range map[string]string{
		`grammar G; number : 'n' ; sum : number '+' number ; program : sum+ ;`:                                         "program",
		`grammar G; one : e EOF ; file : s+ EOF ; s : e ';' | '{' s* '}' ; e : 'e' ;`:                                  "file",
		`grammar G; s : e end | '{' s* '}' | 'if' e s ; end : ';' | EOF ; e : 'e' ;`:                                   "s",
		`grammar G; options { /* tokenVocab = A; */ language = C; // tokenVocab = B;` + "\n} a : 'a' ;":                "a",
		`{"<digit>": ["1"], "<number>": ["<digit>", "<number><digit>"], "<x>": ["x"], "<sum>": ["<number>+<number>"]}`: "<sum>",
	} {
		if got := mustLoad(t, "G.g4", text).Start(); got != want {
			t.Errorf("%s starts from %s", text, got)
		}
	}
}

func TestJSONCharactersAreBytes(t *testing.T) {
	for _, c := range []struct {
		text, want string
		warns      bool
	}{
		{`\u0000\u0080\u00FF ÿ \\u0080\u20ac`, "\x00\x80\xff \xff \\u0080€", false}, {`caf\u00e9`, "caf\xe9", true}, {"\x89PNG", "\x89PNG", false},
	} {
		g := mustLoad(t, "g.json", `{"<start>": [["`+c.text+`"]]}`)
		m := NewMutator(g, 1, 99)
		m.Begin(nil)
		if mutant, _ := m.Mutate(nil, nil); string(mutant) != c.want || (g.Warnings != nil) != c.warns {
			t.Errorf("%q gives %q, and %q", c.text, mutant, g.Warnings)
		}
	}
}

// Quadratic work on these would take minutes, but no time is asserted: the parser's items count the work.
func TestLongListsOfWords(t *testing.T) {
	const words = 30_000
	list := func(format, between string) string {
		parts := make([]string, words)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, between)
	}
	for name, text := range map[string]string{
		"words.json":  `{"<start>": [["<w>"], ["<start>", " ", "<w>"]], "<w>": [` + list(`["word%d"]`, ",") + `]}`,
		"rules.json":  `{"<start>": ["<w>", "<start> <w>"], "<w>": [` + list(`"<w%d>"`, ",") + `],` + list(`"<w%d>": ["word%[1]d"]`, ",") + `}`,
		"shared.json": `{"<start>": ["word29999",` + list(`"<start> word%d"`, ",") + `]}`,
		"W.g4":        `grammar W; all : w+ EOF ; w : ` + list(`'word%d'`, "|") + `; WS : ' ' -> skip ;`,
	} {
		m, seed := NewMutator(mustLoad(t, name, text), 1, 1<<16), []byte(strings.Repeat("word29999 word7 ", 50)+"word0")
		if m.Begin(seed); !m.seed.whole || len(m.parser.items) > 10*len(seed) {
			t.Errorf("%s: %d bytes are parsed with %d items", name, m.seed.valid, len(m.parser.items))
		}
		for range 100 {
			if mutant, _ := m.Mutate(nil, seed); !m.parser.parse(mutant[:min(len(mutant), 2000)]).whole && len(mutant) <= 2000 {
				t.Fatalf("%s: it made %q", name, mutant)
			}
		}
	}
}

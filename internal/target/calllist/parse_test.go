package calllist

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Workspaces hold such texts, so each must go on meaning the same.
func TestStoredTexts(t *testing.T) {
	out := Place{Name: "out"}
	for text, want := range map[string]List{
		"open(&out, data, size); close(out);": {
			{Function: "open", Args: []Value{{Kind: Address, Place: out}, {Kind: Data}, {Kind: Size}}},
			{Function: "close", Args: []Value{{Kind: Variable, Place: out}}},
		},
		`out@8:4 = (int64)-1; while ((out = (int)"new"(out?, 3 % out)) > 0) { f(1.5f, "a\000", reader(2, 3)); }`: {
			{To: Place{"out", true, 8, 4}, Args: []Value{{N: -1, Wide: true}}},
			{
				To: out, Cast: Int, Function: "new", Args: []Value{{Kind: Variable, Place: out, OrZero: true}, {Kind: Index, N: 3, Place: out}}, Block: While, Test: ">",
				Body: List{{Function: "f", Args: []Value{{Kind: Float32, Real: 1.5}, {Kind: Literal, Text: "a\x00"}, {Kind: Reader, N: 2, M: 3}}}},
			},
		},
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) || want.String() != text {
			t.Errorf("%s\ngives %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestTextsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffh = open(NULL, 0x10) // why\r\n/* so */ a::B::~B(h)": "h = open(0, 16); a::B::~B(h);",
		"if (f(string)) { g() } ;; h(0xffffffffffffffff)":           "if (f(string) != 0) { g(); } h(-1);",
		`r = (struct)a::B::$12(r, b, $end, $string("a"), $vector)`:  `r = (struct)a::B::$12(r, b, $end, $string("a"), $vector);`,
		"while (e = next(\n a\n) != NULL) {}":                       "while ((e = next(a)) != 0) {}",
	} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"f(data, size":       `at the end: expected "," or ")"`,
		"f(data) g()":        `at "g()": expected ";"`,
		"f(g(data))":         "name its result first",
		"int n = f(data)":    "a name needs no type",
		"size = f(data)":     "size has a meaning of its own",
		"f(s->next, data)":   "as in s@8:4",
		"f(s@1:3)":           "1, 2, 4 or 8",
		`f("a)`:              "the string does not end",
		`f("\q")`:            "unknown escape",
		"f(12ab)":            "expected a number",
		"f(data) }":          "no block is open",
		"if (x = 1) {}":      "must be a call",
		"f(reader(0, 1))":    "position",
		"f(data, MAGIC_RAW)": "nothing sets MAGIC_RAW",
		"(struct)f()":        "room for the result",
		"f($string(1))":      "expected a string",
		"f(1)":               "no call takes the input",

		strings.Repeat("if (f()) {", 9): "4 deep",
		strings.Repeat("f();", 300):     "256 steps",
	} {
		list, err := Parse(text)
		if err == nil {
			err = list.Check()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func drawPlace(t *rapid.T) Place {
	p := Place{Name: rapid.SampledFrom([]string{"a", "int", "int64", "_x1", "e5"}).Draw(t, "name"), IsField: rapid.Bool().Draw(t, "field")}
	if p.IsField {
		p.Offset, p.Size = rapid.IntRange(0, MaxNew).Draw(t, "offset"), rapid.SampledFrom([]int{0, 1, 2, 4, 8}).Draw(t, "size")
	}
	return p
}

func drawSymbol(t *rapid.T) string {
	return rapid.OneOf(rapid.SampledFrom([]string{"f", "new", "if", "int", "a::B::~B", "std::string"}), rapid.StringN(1, 5, -1)).Draw(t, "symbol")
}

func drawValue(t *rapid.T) Value {
	v := Value{Kind: Kind(rapid.IntRange(0, int(Escape)).Draw(t, "kind"))}
	position := rapid.Int64Range(1, MaxCallbackArgs)
	switch v.Kind {
	case Number:
		v.N, v.Wide = rapid.Int64().Draw(t, "n"), rapid.Bool().Draw(t, "wide")
	case Float32, Float64:
		v.Real = rapid.Float64().Draw(t, "real")
	case Literal, StdText:
		v.Text = string(rapid.SliceOf(rapid.Byte()).Draw(t, "text"))
	case Variable:
		v.Place, v.OrZero = drawPlace(t), rapid.Bool().Draw(t, "or zero")
	case Address:
		v.Place = drawPlace(t)
	case Index:
		v.N, v.Place = rapid.Int64().Draw(t, "n"), drawPlace(t)
	case New:
		if v.N = rapid.Int64Range(0, MaxNew).Draw(t, "n"); v.N == 1 {
			v.N, v.Place = 0, drawPlace(t)
		}
	case Symbol:
		v.Text = drawSymbol(t)
	case Returns, Echo:
		v.N = position.Draw(t, "n")
	case Reader, Filler:
		v.N, v.M = position.Draw(t, "n"), position.Draw(t, "m")
	}
	return v
}

func drawList(t *rapid.T, depth int) (list List) {
	for range rapid.IntRange(0, 3).Draw(t, "steps") {
		if rapid.Bool().Draw(t, "copies") {
			list = append(list, Step{To: drawPlace(t), Args: []Value{drawValue(t)}})
			continue
		}
		s := Step{Function: drawSymbol(t), Cast: rapid.SampledFrom([]Cast{"", Char, Int, Double}).Draw(t, "cast")}
		if rapid.Bool().Draw(t, "keeps") {
			s.To = drawPlace(t)
		}
		for range rapid.IntRange(0, 4).Draw(t, "args") {
			s.Args = append(s.Args, drawValue(t))
		}
		if depth < MaxDepth && rapid.Bool().Draw(t, "block") {
			s.Block, s.Test = rapid.SampledFrom([]Block{If, While}).Draw(t, "kind"), rapid.SampledFrom(Tests).Draw(t, "test")
			s.Than, s.Body = rapid.Int32().Draw(t, "than"), drawList(t, depth+1)
		}
		list = append(list, s)
	}
	return list
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := drawList(t, 0)
		text := list.String()
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, list) {
			t.Fatalf("%s\ngives %v, %v", text, got, err)
		}
		// With a piece cut out it is an error, or a list that is stable too.
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		if cut, err := Parse(text[:from] + text[rapid.IntRange(from, len(text)).Draw(t, "to"):]); err == nil {
			if again, err := Parse(cut.String()); err != nil || !reflect.DeepEqual(again, cut) {
				t.Fatalf("%v\ngives %v, %v", cut, again, err)
			}
		}
	})
}

package symbols

import "testing"

func TestParseSpec(t *testing.T) {
	modules := []string{"prog", "libstdc", "libstdc++.so.6", "/lib/libz.so.1"}
	for text, want := range map[string]Spec{
		"main":                      {Name: "main"},
		" prog+main\r\n":            {Module: "prog", Name: "main"},
		"0x1F":                      {Start: 0x1f, End: 0x20},
		"4096":                      {Start: 4096, End: 4097},
		"/lib/libz.so.1+0x10-0x20":  {Module: "/lib/libz.so.1", Start: 0x10, End: 0x20},
		"Big::operator+":            {Name: "Big::operator+"},
		"libstdc++.so.6+operator++": {Module: "libstdc++.so.6", Name: "operator++"},
		"other+main":                {Name: "other+main"},
	} {
		if got, err := ParseSpec(text, modules...); got != want || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"", " ", "prog+", "0x20-0x10", "0x10-0x10"} {
		if got, err := ParseSpec(text, modules...); err == nil {
			t.Errorf("%q: got %+v, and no error", text, got)
		}
	}
	if got, err := ParsePoint("0x10-0x20"); err == nil {
		t.Errorf("a range passed for the point %+v", got)
	}
}

func TestSpecMatches(t *testing.T) {
	name, span := Spec{Name: "ns::parse"}, Spec{Start: 16, End: 32}
	if !name.Names("_ZN2ns5parseEPKcm") || name.Names("_ZN2ns6parse2EPKcm") || span.Names("") {
		t.Error("a name is matched wrongly")
	}
	if !span.Overlaps(31, 40) || span.Overlaps(32, 40) || span.Overlaps(0, 16) || name.Overlaps(0, 40) {
		t.Error("an address is matched wrongly")
	}
}

func FuzzParseSpec(f *testing.F) {
	f.Add("parser+0x10-0x20")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := ParseSpec(text, "parser"); err == nil && (s.Name != "") == (s.Start < s.End) {
			t.Errorf("%q is not either a name or a range: %+v", text, s)
		}
	})
}

package rewrite

import (
	"testing"

	"spotfuzz/internal/binary/elfimage"
)

var moduleNames = []string{"parser", "libstdc++.so.6"}

func TestParseSelector(t *testing.T) {
	for text, want := range map[string]selector{
		" main ":                  {name: "main"},
		"parser+main":             {module: "parser", name: "main"},
		"Big::operator+":          {name: "Big::operator+"},
		"0x1A0":                   {span: elfimage.Range{Start: 0x1a0, End: 0x1a1}},
		"libstdc++.so.6+0x1-0X20": {module: "libstdc++.so.6", span: elfimage.Range{Start: 1, End: 0x20}},
	} {
		want.text = text
		if got, err := parseSelector(text, moduleNames); err != nil || *got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "parser+", "0x20-0x10"} {
		if _, err := parseSelector(text, moduleNames); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func FuzzParseSelector(f *testing.F) {
	f.Add("parser+0x10-0x20")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parseSelector(text, moduleNames); err == nil && (s.name != "") == (s.span.Start < s.span.End) {
			t.Errorf("%q is not either a name or a range: %+v", text, s)
		}
	})
}

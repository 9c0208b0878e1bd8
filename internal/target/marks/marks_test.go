package marks

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMarksAreFilledAnywhereInAWord(t *testing.T) {
	word := "--in=@{a.x},@@{b}:@{{c}@{@@}@{a.x}"
	bracket := func(name string) string { return "<" + name + ">" }
	if got, want := Fill(word, strings.ToUpper, bracket), "--IN=<a.x>,<@@>{B}:@{C}@@<a.x>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Names(word); !slices.Equal(got, []string{"a.x", Main, "a.x"}) || Check(word) != nil {
		t.Errorf("got %q, %v", got, Check(word))
	}
}

func TestNamesStayInTheFolder(t *testing.T) {
	for _, word := range []string{"@{", "@{a", "@{}", "@{.}", "@{..}", "@{../a}", "@{/a}", Of(strings.Repeat("a", 256))} {
		if Check(word) == nil {
			t.Errorf("%q is taken", word)
		}
	}
}

func TestEscapedTextKeepsItsMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[@{}a]{0,9}`).Draw(t, "text")
		path := func(string) string { return "PATH" }
		if got := Fill(Escape(text), nil, path); got != text || Check(Escape(text)) != nil {
			t.Fatalf("as text, it gives %q", got)
		}
		if got := Fill(EscapeNames(text), nil, path); got != strings.ReplaceAll(text, Main, "PATH") || Check(EscapeNames(text)) != nil {
			t.Fatalf("as an argument, it gives %q", got)
		}
	})
}

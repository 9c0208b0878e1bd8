package input

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestRefit(t *testing.T) {
	form := Form{List: true}
	for _, c := range []struct{ list, changed, want string }{
		{"USER a\n|PASS b\n", "USER admin\nPASS b\n", "USER admin\n|PASS b\n"},
		{"USER a\n|PASS b\n", "USER a\nXPASS b\n", "USER a\n|XPASS b\n"},
		{"ab|cd|ef", "abXYcdef", "abXY|cd|ef"},
		{"ab|cd|ef", "abXYZdef", "ab|XYZd|ef"},
		{"ab|cd|ef", "abdef", "ab|d|ef"},
		{"ab|cd|ef", "XbcdeY", "Xb|cd|eY"},
	} {
		in, want := form.Of(bytes.Split([]byte(c.list), []byte("|"))...), form.Of(bytes.Split([]byte(c.want), []byte("|"))...)
		if got := (Input{in.Refit(nil, in.Flat(nil), []byte(c.changed))}); !got.Equal(want) {
			t.Errorf("%q as %q gives %q, want %q", c.list, c.changed, got, c.want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		lists := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte("ab\n\x00")), 0, 6), 1, 6)
		in, changed := form.Of(lists.Draw(t, "list")...), form.Of(lists.Draw(t, "other")...).Flat(nil)
		if got := (Input{in.Refit(nil, in.Flat(nil), changed)}); len(got.Parts) != len(in.Parts) || !bytes.Equal(got.Flat(nil), changed) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAnArenaKeepsWhatDoesNotFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var a Arena
		a.Reset(rapid.IntRange(0, 40).Draw(t, "size"))
		seed, datas := Form{}.Of([]byte("kept"), nil), rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 0, 20)).Draw(t, "parts")
		var built []Input
		for _, data := range datas {
			built = append(built, a.With(seed, 1, a.Copy(data)))
		}
		for i, in := range built {
			if !in.Equal(Form{}.Of([]byte("kept"), datas[i])) {
				t.Fatalf("input %d is %q", i, in)
			}
		}
	})
}

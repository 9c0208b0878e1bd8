package input

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawExtended(t *rapid.T) (Form, Input) {
	data := rapid.SliceOfN(rapid.Byte(), 0, 9)
	form := Form{Kind: File, Name: "doc", Extras: []Kind{Option, Variable, File}, Files: []string{"sheet"}}
	in := form.Of(data.Draw(t, "file"))
	if rapid.Bool().Draw(t, "list") {
		form = Form{Kind: Message, List: true, Extras: []Kind{Option, Variable}}
		in = form.Of(rapid.SliceOfN(data, 0, 3).Draw(t, "messages")...)
	}
	for range rapid.IntRange(0, 4).Draw(t, "settings") {
		in.Parts = form.Add(in.Parts, Part{rapid.SampledFrom([]Kind{Option, Variable}).Draw(t, "kind"), rapid.StringMatching(`[ -~]{0,5}`).Draw(t, "name"), data.Draw(t, "value")})
	}
	return form, in
}

func TestExtraPartsAreStoredWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		form, in := drawExtended(t)
		stored := form.Bytes(in)
		if read := form.Parse(nil, stored); !read.Equal(in) || form.Check(stored) != nil || len(stored) > form.StoredLimit(form.Size(in)) {
			t.Fatalf("%q came back as %q", in, read)
		}
	})
}

func TestWhatIsLeftOfAnInputFitsItsForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		form, in := drawExtended(t)
		stored := form.Bytes(in)
		limit := rapid.IntRange(0, len(stored)).Draw(t, "limit")
		for _, left := range []Input{form.Parse(nil, stored[:limit]), form.Cut(in.Clone(), limit)} {
			needed := slices.DeleteFunc(slices.Clone(left.Parts), func(p Part) bool { return !form.Needs(p) })
			if !form.List && (len(needed) != 2 || needed[1].Name != "doc") || !form.Parse(nil, form.Bytes(left)).Equal(left) {
				t.Fatalf("%q is left of %q", left, in)
			}
		}
		if size := form.Size(form.Cut(in, limit)); size > limit {
			t.Fatalf("cut to %d bytes, it has %d", limit, size)
		}
	})
}

func TestOnlyInputsWithExtraPartsAreMarked(t *testing.T) {
	form := Form{Kind: File, Extras: []Kind{Option}}
	in := form.Of([]byte("ab"))
	if got := form.Bytes(in); string(got) != "ab" {
		t.Errorf("a lone file is stored as %q", got)
	}
	in.Parts = form.Add(in.Parts, Part{Option, "-n @@", []byte("5")})
	stored := form.Bytes(in)
	if want := "spotfuzz parts 1\noption\x00-n @@\x00\x01\x00\x00\x005file\x00\x00\x02\x00\x00\x00ab"; string(stored) != want {
		t.Errorf("got %q, want %q", stored, want)
	}
	if read := form.Parse(nil, form.Bytes(form.Of(stored))); len(read.Parts) != 1 || !bytes.Equal(read.Parts[0].Data, stored) {
		t.Errorf("a file that looks like a stored input came back as %q", read)
	}
	plain := Form{Kind: Stdin}
	if untaken, ok := errors.AsType[UntakenError](plain.Check(stored)); !ok || untaken.Part.Kind != Option || !plain.Parse(nil, stored).Equal(plain.Of([]byte("ab"))) {
		t.Errorf("a form with no options gave %v, %q", untaken, plain.Parse(nil, stored))
	}
	if err := form.Check([]byte(Mark + "2\n")); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a later version gave %v", err)
	}
}

func TestFilesBesideTheInputKeepToItsFolder(t *testing.T) {
	form := Form{Kind: File, Name: "input.shp", Beside: true}
	in := Input{form.Add(form.Of([]byte("main")).Parts, Part{File, "input.shx", []byte("index")})}
	stored := form.Bytes(in)
	if read := form.Parse(nil, stored); !read.Equal(in) || form.Check(stored) != nil || Ending(stored) != "shp" {
		t.Errorf("%q came back as %q, with the ending %q", in, read, Ending(stored))
	}
	for _, name := range []string{"../x", "/x", ".."} {
		in.Parts[0].Name = name
		if stored := form.Bytes(in); len(form.Parse(nil, stored).Parts) != 1 || form.Check(stored) == nil {
			t.Errorf("a file may be called %q", name)
		}
	}
}

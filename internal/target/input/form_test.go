package input

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestListsAreStoredAsAFLNetReplaysThem(t *testing.T) {
	list := Form{Kind: "message", List: true}
	if got, want := string(list.Append(nil, list.Of([]byte("ab"), nil))), "\x02\x00\x00\x00ab\x00\x00\x00\x00"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := list.Parse(nil, []byte("\x01\x00\x00\x00a\x09\x00\x00\x00bc")); len(got.Parts) != 2 || string(got.Flat(nil)) != "abc" {
		t.Errorf("a part that is cut short gave %q", got)
	}
}

func TestStoringKeepsAnInputAndCuttingKeepsItsStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		form, least, most := Form{Kind: "file"}, 1, 1
		if rapid.Bool().Draw(t, "list") {
			form, least, most = Form{Kind: "message", List: true}, 0, 6
		}
		parts := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 9), least, most).Draw(t, "parts")
		in := form.Of(parts...)
		stored := form.Append(nil, in)
		read := form.Parse(nil, stored)
		if len(stored) != form.Size(in) || len(read.Parts) != len(parts) {
			t.Fatalf("%q is stored as %q, of size %d", parts, stored, form.Size(in))
		}
		if !form.Exact(stored) || len(stored) > 0 && form.Exact(stored[:len(stored)-1]) == form.List {
			t.Fatalf("%q, or all but its last byte, is misjudged", stored)
		}
		for i, part := range read.Parts {
			if part.Kind != form.Kind || !bytes.Equal(part.Data, parts[i]) {
				t.Fatalf("part %d came back as %q", i, part)
			}
		}
		limit := rapid.IntRange(0, 80).Draw(t, "limit")
		cut := form.Cut(read, limit)
		if size := form.Size(cut); size > limit || size < min(len(stored), limit-lengthSize) || !bytes.HasPrefix(in.Flat(nil), cut.Flat(nil)) {
			t.Fatalf("cut to %d bytes, %q became %q", limit, parts, cut)
		}
	})
}

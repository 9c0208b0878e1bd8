package stages

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"spotfuzz/internal/campaign/codec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

var list = input.Form{List: true}

func signed(body string) []byte {
	return binary.BigEndian.AppendUint32([]byte(body), crc32.ChecksumIEEE([]byte(body)))
}

func TestPartsHaveShapesOfTheirOwn(t *testing.T) {
	r := new(reader)
	studied := r.open(new(finds.Seed), list.Of([]byte("hello"), signed("the second message")))
	for _, view := range studied.views {
		view.Recognise()
	}
	swapped := r.open(new(finds.Seed), list.Of(signed("the second massage"), []byte("hello")))
	studied.bequeath(swapped)
	// The solver changes the bytes of all parts, end to end.
	l := (&lab{batch: &batch{queue: &finds.Queue{MaxLen: 100}}}).on(swapped, r.whole(swapped))
	l.add(bytes.Replace(l.view.Data, []byte("second"), []byte("first and second"), 1), shape.Follow)
	if got, want := l.batch.inputs[0], list.Of(signed("the first and second massage"), []byte("hello")); len(swapped.shapes()) != 1 || !got.Equal(want) {
		t.Errorf("%d shapes give %q, want %q", len(swapped.shapes()), got, want)
	}
}

func TestFieldsThatEarlierReleasesStoredAreKept(t *testing.T) {
	r, message := new(reader), signed("the second message")
	view := r.tools.Open(message, nil)
	view.Recognise()
	stored := list.Bytes(list.Of([]byte("hello"), message))
	span := shape.Encoded{Span: shape.Span{From: len(stored) - len(message), To: len(stored)}, Codec: codec.Codec{Kind: codec.Message}, Inner: view.Shape}
	for _, c := range []struct {
		form   input.Form
		stored []byte
		shape  *shape.Shape
	}{{input.Form{}, message, view.Shape}, {list, stored, &shape.Shape{Encoded: []shape.Encoded{span}}}} {
		type knowledge struct {
			Shape    *shape.Shape
			Checksum uint32
			Done     uint8
		}
		file, s := corpus.Lessons{Instance: workspace.Instance{Dir: t.TempDir()}}, &finds.Seed{Path: filepath.Join(t.TempDir(), "seed")}
		var read lessons
		old := struct{ Seeds map[int]knowledge }{map[int]knowledge{0: {c.shape, crc32.ChecksumIEEE(c.stored), 4}}}
		if err := errors.Join(os.WriteFile(s.Path, c.stored, 0o644), file.Save(old)); err != nil || !file.Load(&read) {
			t.Fatal("cannot read them back:", err)
		}
		s.Known.Store(&finds.Knowledge{Shapes: read.Seeds[0].shapes(s.Path)})
		if views := r.open(s, c.form.Parse(nil, c.stored)).views; !views[len(views)-1].Shape.Has(shape.Sum) || read.Seeds[0].Done != finds.Learned {
			t.Errorf("%+v: got %+v", c.form, read.Seeds[0])
		}
	}
}

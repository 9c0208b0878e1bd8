package stages

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shape"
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

// Whatever ends in its own CRC-32, in little-endian order, has one and the same CRC-32.
func TestPartsThatEndInTheirChecksumsKeepTheirOwnShapes(t *testing.T) {
	sealed := func(body string) []byte {
		return binary.LittleEndian.AppendUint32([]byte(body), crc32.ChecksumIEEE([]byte(body)))
	}
	r, s := new(reader), new(finds.Seed)
	in := list.Of(sealed("the first message is the longer one"), sealed("the second message"))
	studied := r.open(s, in)
	for _, view := range studied.views {
		view.Recognise()
	}
	s.Known.Store(&finds.Knowledge{Shapes: studied.shapes()})
	for _, view := range r.open(s, in).views {
		body := "T" + string(view.Data[1:len(view.Data)-4])
		if got := view.Mend(append([]byte("T"), view.Data[1:]...), shape.Follow); !bytes.Equal(got, sealed(body)) {
			t.Errorf("mended to %q, want %q", got, sealed(body))
		}
	}
}

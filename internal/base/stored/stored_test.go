package stored

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type settings struct {
	Path  string
	Inner *struct{ Args []string }
	Input []byte
}

func TestAnyBytesComeBack(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]byte("a\"\\\x00\xe9\xc3\xa9"))), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		path, args := text.Draw(t, "path"), rapid.SliceOf(text).Draw(t, "args")
		fresh := func() settings { return settings{path, &struct{ Args []string }{slices.Clone(args)}, []byte(path)} }
		given := fresh()
		data, err := Marshal(&given)
		var got settings
		if err := errors.Join(err, Unmarshal(data, &got)); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, fresh()) || !reflect.DeepEqual(given, fresh()) {
			t.Fatalf("%s gave %+v", data, got)
		}
	})
}

func TestUnicodeIsStoredAsItIs(t *testing.T) {
	if data, err := Marshal([]string{`"café"`}); !bytes.Contains(data, []byte(`"\"café\""`)) || err != nil {
		t.Errorf("got %s, %v", data, err)
	}
}

package codec

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const sentence = "some plain words, and then the same plain words again"

func compressed(t *testing.T, start func(io.Writer) io.WriteCloser, plain []byte) string {
	var out bytes.Buffer
	w := start(&out)
	if _, err := w.Write(plain); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func startZlib(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }

func TestFindsDecodesAndEncodes(t *testing.T) {
	var c Coder
	named := func(w io.Writer) io.WriteCloser {
		z := gzip.NewWriter(w)
		z.Name = "a name"
		return z
	}
	for _, example := range []struct {
		kind        Kind
		text, plain string
	}{
		{Zlib, compressed(t, startZlib, []byte(sentence)), sentence},
		{Gzip, compressed(t, named, []byte(sentence)), sentence},
		{Zstd, string(c.Encode(nil, Codec{Kind: Zstd}, []byte(sentence), nil)), sentence},
		{Base64, "Z3Vlc3Q6Z3Vlc3Q=", "guest:guest"},
		{Base64, "c29tZSBwbGFpbiB3\r\nb3JkcywgYW5kIHRo\r\nZW4=", "some plain words, and then"},
		{Base64, "q-_3aZ9xK2", "\xab\xef\xf7\x69\x9f\x71\x2b"},
		{Hex, "00FFA0C1D2", "\x00\xff\xa0\xc1\xd2"},
		{UTF16, "w\x00i\x00d\x00e\x00", "wide"},
	} {
		const before, after = "key: ", "\n."
		spans := c.Find(example.kind, []byte(before+example.text+after), 9)
		if len(spans) != 1 || spans[0].From != len(before) || spans[0].To != len(before+example.text) || string(spans[0].Plain) != example.plain {
			t.Fatalf("%q: found %+v", example.text, spans)
		}
		codec := spans[0].Codec
		rapid.Check(t, func(t *rapid.T) {
			plain := []byte(rapid.StringMatching(`[ -~]{1,90}`).Draw(t, "plain"))
			plain = bytes.Repeat(plain, rapid.IntRange(1, 12).Draw(t, "repeats"))
			text := c.Encode(nil, codec, plain, []byte(example.text))
			if s, ok := c.Decode(codec.Kind, append(text, after...), 0); !ok || !bytes.Equal(s.Plain, plain) || s.To != len(text) {
				t.Fatalf("%q decodes to %+v", text, s)
			}
		})
	}
}

// Decode checks no checksum, so another decoder must.
func TestOthersAcceptWhatIsCompressed(t *testing.T) {
	var c Coder
	for kind, open := range map[Kind]func(io.Reader) (io.Reader, error){
		Zlib: func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
		Gzip: func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	} {
		header := map[Kind]string{Zlib: "\x78\x9c", Gzip: "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"}[kind]
		for _, repeats := range []int{0, 1, 100} {
			plain := bytes.Repeat([]byte(sentence), repeats)
			r, err := open(bytes.NewReader(c.Encode(nil, Codec{Kind: kind, Header: len(header)}, plain, []byte(header))))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, plain) {
				t.Errorf("kind %d, %d repeats: %v", kind, repeats, err)
			}
		}
	}
}

func TestWordsAndBombsAreLeftAlone(t *testing.T) {
	var c Coder
	data := slices.Concat([]byte("<Description attribute='value'>ConfigurationManager 2024 --no-verify</Description>"),
		[]byte(compressed(t, startZlib, make([]byte, MaxPlain+1))))
	for kind := range Kinds {
		if spans := c.Find(kind, data, 9); len(spans) > 0 {
			t.Errorf("kind %d: %q", kind, data[spans[0].From:spans[0].To])
		}
	}
}

package shape

import (
	"archive/zip"
	"bytes"
	"encoding/asn1"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/internal/campaign/mutate"
)

func sample(t testing.TB, path string) []byte {
	data, err := os.ReadFile("../../../samples/suite/seeds/" + path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func recognised(data []byte) *View {
	v := new(Tools).Open(data, nil)
	v.Recognise()
	return v
}

func replaced(data []byte, old, with string) []byte {
	return bytes.Replace(data, []byte(old), []byte(with), 1)
}

type havoc struct{ *mutate.Mutator }

func (h havoc) Havoc(dst, src, other []byte) []byte {
	mutant, _ := h.Mutator.Havoc(dst, src, other)
	return mutant
}

func newMutator(v *View) *Mutator {
	m := NewMutator(havoc{mutate.New(1, [][]byte{[]byte("nEWt")})}, rand.New(rand.NewPCG(1, 2)))
	m.Begin(v)
	return m
}

// chunks lists the types of a PNG file's chunks, or nothing if a size or a CRC is wrong.
func chunks(data []byte) (kinds []string) {
	for data = data[8:]; len(data) >= 12; {
		end := 8 + int(binary.BigEndian.Uint32(data))
		if end+4 > len(data) || crc32.ChecksumIEEE(data[4:end]) != binary.BigEndian.Uint32(data[end:]) {
			return nil
		}
		kinds, data = append(kinds, string(data[4:8])), data[end+4:]
	}
	return kinds
}

func TestSumsOnlyLeavesSizesWrong(t *testing.T) {
	v := recognised(sample(t, "png/small.png"))
	at := bytes.Index(v.Data, []byte("tEXt"))
	size := binary.BigEndian.Uint32(v.Data[at-4:])
	for _, text := range []string{"sm", "smell", "a good deal larger"} {
		mended := v.Mend(replaced(v.Data, "small", text), SumsOnly)
		if got := binary.BigEndian.Uint32(mended[at-4:]); got != size {
			t.Errorf("%q: the size went from %d to %d", text, size, got)
		}
		end := at + 4 + int(size) + len(text) - len("small")
		if binary.BigEndian.Uint32(mended[end:]) != crc32.ChecksumIEEE(mended[at:end]) {
			t.Errorf("%q: the CRC is wrong", text)
		}
	}
}

func TestPNG(t *testing.T) {
	v := recognised(sample(t, "png/small.png"))
	grown := v.Mend(replaced(v.Data, "small", "a good deal larger"), Follow)
	pixels := v.Inner(0)
	plain := slices.Clone(pixels.Data)
	plain[1] = 99
	img, err := png.Decode(bytes.NewReader(pixels.Pack(plain)))
	if err != nil || len(chunks(grown)) != 4 {
		t.Fatalf("%v; chunks %q", err, chunks(grown))
	}
	if red, _, _, _ := img.At(0, 0).RGBA(); red>>8 != 99 {
		t.Errorf("the first pixel is %v", img.At(0, 0))
	}
	if len(chunks(v.Mend(replaced(v.Data, "\x0btEXt", "\x90tEXt"), Refit))) != 4 {
		t.Error("the chunk was not refitted to its size")
	}

	m, invented := newMutator(v), 0
	for range 2000 {
		mutant := m.Mutate(nil)
		kinds := chunks(mutant)
		if kinds == nil {
			t.Fatalf("broken: %q", mutant)
		}
		if slices.Contains(kinds, "nEWt") && len(kinds) == 5 {
			invented++
			// The heir knows the new chunk too, so it can go on.
			heir := v.tools.Open(mutant, v.Inherit(mutant))
			if again := heir.Mend(replaced(mutant, "nEWt", "nEXt"), Follow); len(chunks(again)) != 5 {
				t.Fatalf("not inherited: %q, %+v", mutant, heir.Shape)
			}
		}
	}
	if invented == 0 {
		t.Error("no chunk of a new type was added")
	}
}

func TestDERStaysWellFormed(t *testing.T) {
	v := recognised(sample(t, "der/small.der"))
	long := strings.Repeat("a longer name ", 30)
	var find func(der []byte) bool
	find = func(der []byte) (found bool) {
		for len(der) > 0 {
			var element asn1.RawValue
			rest, err := asn1.Unmarshal(der, &element)
			if err != nil {
				t.Fatal(err)
			}
			found = element.IsCompound && find(element.Bytes) || string(element.Bytes) == "Exa"+long+"mple" || found
			der = rest
		}
		return found
	}
	if !find(v.Mend(replaced(v.Data, "Example", "Exa"+long+"mple"), Follow)) {
		t.Error("the name is not an element")
	}
}

// learn studies data with a parser that says how many of its checks an input passes.
func learn(t *testing.T, data []byte, passed func([]byte) int) *View {
	v, rng := recognised(data), rand.New(rand.NewPCG(1, 2))
	score := func(data []byte) (int, error) { return EdgeScore * passed(data), nil }
	if v.LearnSums(score, rng) != nil || v.LearnSizes(score, rng) != nil {
		t.Fatal("an error from nowhere")
	}
	return v
}

func TestZipMemberCanGrow(t *testing.T) {
	unzip := func(data []byte) (members []string) {
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		for i := 0; err == nil && i < len(archive.File); i++ {
			r, err := archive.File[i].Open()
			if err != nil {
				continue
			}
			if text, err := io.ReadAll(r); err == nil {
				members = append(members, string(text))
			}
		}
		return members
	}
	v := learn(t, sample(t, "zip/small.zip"), func(data []byte) int { return len(unzip(data)) })
	want := []string{"other words, and more of them than there were before", "stored as it is"}
	if got := unzip(v.Inner(0).Pack([]byte(want[0]))); !slices.Equal(got, want) {
		t.Errorf("members %q; shape %+v", got, v.Shape)
	}
}

func TestLearnsTextSizeAndWeakSum(t *testing.T) {
	frame := func(body string) string {
		var sum byte
		for _, b := range []byte(body) {
			sum ^= b
		}
		return fmt.Sprintf("len=%d:%s*%02X;", len(body), body, sum)
	}
	valid := func(data []byte) int {
		digits, rest, _ := strings.Cut(strings.TrimPrefix(string(data), "len="), ":")
		size, err := strconv.Atoi(digits)
		switch {
		case err != nil || size < 0 || size+4 != len(rest) || rest[size] != '*':
			return 0
		case frame(rest[:size]) != string(data):
			return 1
		}
		return 2
	}
	v := learn(t, []byte(frame("what, now")), valid)
	if got, want := string(v.Mend(replaced(v.Data, ",", ", then, is to come"), Follow)), frame("what, then, is to come now"); got != want {
		t.Errorf("%q, want %q; shape %+v", got, want, v.Shape)
	}
}

func TestAlignmentFindsEachMove(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	seed := make([]byte, 600)
	for i := range seed {
		seed[i] = byte(rng.Uint32())
	}
	var a aligner
	a.reset(seed)
	// A copy of a later block is inserted, a byte changes, and a block goes.
	mutant := slices.Concat(seed[:100], seed[500:540], seed[100:200], []byte{^seed[200]}, seed[201:300], seed[310:])
	if got, want := a.align(mutant), []move{{Span{300, 310}, 0}, {Span{100, 100}, 40}}; !slices.Equal(got, want) {
		t.Errorf("moves %v, want %v", got, want)
	}
}

// Whatever is done to an input, and whatever was believed of it, its shape stays within it.
func TestGenerationsOfMutants(t *testing.T) {
	var ancestors []*View
	for _, path := range []string{"png/small.png", "zip/small.zip", "der/small.der", "pdf/small.pdf"} {
		ancestors = append(ancestors, learn(t, sample(t, path), func(data []byte) int { return int(crc32.ChecksumIEEE(data) % 3) }))
	}
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		v, rng := ancestors[seed%4], rand.New(rand.NewPCG(seed, 0))
		changes := havoc{mutate.New(seed, nil)}
		m := NewMutator(changes, rng)
		for range 8 {
			views := v.All()
			view := views[rng.IntN(len(views))]
			mutant := view.Mend(changes.Havoc(nil, view.Data, v.Data), Mending(rng.IntN(3)))
			if rng.IntN(2) == 0 && m.Begin(view) {
				mutant = m.Mutate(nil)
			}
			mutant = view.Pack(mutant)
			heir := v.Inherit(mutant)
			if !heir.fits(len(mutant)) {
				t.Fatalf("%+v does not fit %d bytes", heir, len(mutant))
			}
			v = v.tools.Open(mutant, heir)
		}
	})
}

package cost

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"spotfuzz/internal/campaign/number"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/input"
)

func sizeAt(at, from, to int) shape.Field {
	return shape.Field{Kind: shape.Size, Place: number.Place{At: at, Width: 2, Format: number.Little}, Span: shape.Span{From: from, To: to}, Unit: 1}
}

func TestCopiesDifferAndAreMended(t *testing.T) {
	// A total, and one record: a size, a key, and the key's CRC.
	data := binary.LittleEndian.AppendUint32([]byte("\x0e\x00\x08\x00some key"), crc32.ChecksumIEEE([]byte("some key")))
	view := new(shape.Tools).Open(data, &shape.Shape{Fields: []shape.Field{sizeAt(0, 2, 16), sizeAt(2, 4, 12)}})
	if view.Recognise(); !view.Shape.Has(shape.Sum) {
		t.Fatal("the CRC is not recognised")
	}
	const n = 500
	p := &Pump{Site: Site{Input: file.Of(data), Shape: view.Shape}, repeats: []repeat{{shape.Span{From: 2, To: 16}, data[2:], counter{shape.Span{From: 6, To: 6}, 4, 'a', 26}}}}
	built, keys := p.build(new(shape.Tools), n).Parts[0].Data, map[string]bool{}
	if total := int(binary.LittleEndian.Uint16(built)); total != len(built)-2 {
		t.Errorf("the total is %d of %d bytes", total, len(built)-2)
	}
	for rest := built[2:]; len(rest) > 0; {
		end := 2 + int(binary.LittleEndian.Uint16(rest))
		if binary.LittleEndian.Uint32(rest[end:]) != crc32.ChecksumIEEE(rest[2:end]) {
			t.Fatalf("%q has the wrong CRC", rest[:end+4])
		}
		keys[string(rest[2:end])], rest = true, rest[end+4:]
	}
	if len(keys) != n+1 {
		t.Errorf("%d keys, want %d", len(keys), n+1)
	}
}

func TestCopiesOfAHeaderNest(t *testing.T) {
	data := []byte("L\x03\x00abc")
	p := &Pump{Site: Site{Input: file.Of(data), Shape: &shape.Shape{Fields: []shape.Field{sizeAt(1, 3, 6)}}}, repeats: []repeat{{span: shape.Span{To: 3}, text: data[:3]}}}
	if got := p.build(new(shape.Tools), 2).Parts[0].Data; string(got) != "L\x09\x00L\x06\x00L\x03\x00abc" {
		t.Errorf("%q", got)
	}
}

func TestAnyPumpFitsAndLeavesItsSeedAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		data := make([]byte, 1+rng.IntN(40))
		for i := range data {
			data[i] = "ab19 \n[]=\x00"[rng.IntN(9+rng.IntN(2))]
		}
		form := input.Form{Kind: input.Message, List: rng.IntN(2) == 0}
		s, seed := newSearch(nil, rng.Uint64()), slices.Clone(data)
		s.Form = form
		p := s.newPump(Site{Input: form.Of(data), Before: data[:rng.IntN(len(data))]})
		s.Peaks.offer(p, (&Run{Memory: 1}).readings(1))
		for range 8 {
			const most = 2000
			if in := p.build(&s.tools, p.most(form, most)); form.Size(in) > most || form.Size(in) <= most-p.unit(form) || !bytes.Equal(data, seed) {
				t.Fatalf("%+v gives %d bytes", p, form.Size(in))
			}
			p = s.vary(p)
		}
	}
}

func TestANameIsPumpedWithItsDefinition(t *testing.T) {
	s, seed := newSearch(nil, 1), []byte(`<!ENTITY shop "tea"><a>workshop &shop;</a>`)
	for range 200 {
		built := s.newPump(Site{Input: file.Of(seed)}).build(&s.tools, 2).Parts[0].Data
		if string(built) == `<!ENTITY shop "teateatea"><a>workshop &shop;&shop;&shop;</a>` {
			return
		}
	}
	t.Error("it never is")
}

func TestACounterWidensToItsKey(t *testing.T) {
	text, key := []byte("\x02\x06kkkkvv"), shape.Span{From: 2, To: 6}
	g := &growth{pump: &Pump{repeats: []repeat{{text: text, counter: byteCounter(shape.Span{From: 5, To: 7})}}}}
	g.widenCounters(func(p *Pump) bool {
		at := p.repeats[0].counter.place.From
		return key.From <= at && at < key.To
	})
	if got := g.pump.repeats[0].counter; got != byteCounter(shape.Span{From: 3, To: 6}) {
		t.Errorf("%+v", got)
	}
}

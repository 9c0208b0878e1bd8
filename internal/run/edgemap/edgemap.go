// Package edgemap turns a run's 8-bit counters into a result.
package edgemap

import (
	"encoding/binary"
	"math/bits"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
	"spotfuzz/internal/target/abi"
)

// Line is the unit of a scan. Counters and windows are a whole number of lines.
const Line = 32

// Map remembers which buckets are known.
type Map struct {
	known   []byte
	windows []abi.Span
	hits    []exec.Hit
}

// New makes a map for size counters, of which only those in windows are ever
// set. No windows means all.
func New(size int, windows ...abi.Span) *Map { return Over(make([]byte, size), windows...) }

// Over is New with the known buckets kept in the caller's memory, a byte a counter.
func Over(known []byte, windows ...abi.Span) *Map {
	if len(windows) == 0 {
		windows = []abi.Span{{Size: uint32(len(known))}}
	}
	return &Map{known: known, windows: windows}
}

// Ignore marks the buckets of hits as known.
func (m *Map) Ignore(hits []exec.Hit) {
	for _, hit := range hits {
		if int(hit.Edge) < len(m.known) {
			m.known[hit.Edge] |= hitcount.Bucket(hit.Count)
		}
	}
}

// Collect sets r's Path and New from counters, and clears them. It sets Hits,
// valid until the next call, if wantHits is set or the run is new or did not exit.
func (m *Map) Collect(counters []byte, r *exec.Result, wantHits bool) {
	hits := m.hits[:0]
	var path, unknown uint64
	for _, window := range m.windows {
		end := int(window.Offset + window.Size)
		for at := int(window.Offset); ; {
			if at += skipZeroLines(counters[at:end]); at == end {
				break
			}
			var bucketed [Line / 8]uint64
			for i := range bucketed {
				for word := binary.LittleEndian.Uint64(counters[at+8*i:]); word != 0; {
					shift := bits.TrailingZeros64(word) &^ 7
					count := uint8(word >> shift)
					word &^= 0xff << shift
					bucketed[i] |= uint64(hitcount.Bucket(count)) << shift
					hits = append(hits, exec.Hit{Edge: uint32(at + 8*i + shift/8), Count: count})
				}
				unknown |= bucketed[i] &^ binary.LittleEndian.Uint64(m.known[at+8*i:])
			}
			path += hashLine(at, &bucketed)
			*(*[Line]byte)(counters[at:]) = [Line]byte{}
			at += Line
		}
	}
	m.hits = hits
	r.Path, r.New, r.Hits = path, unknown != 0, nil
	if wantHits || r.New || r.Status != exec.Exited {
		r.Hits = hits
	}
}

// Clear zeroes the counters.
func (m *Map) Clear(counters []byte) {
	for _, window := range m.windows {
		clear(counters[window.Offset:][:window.Size])
	}
}

// hashLine is one term of the path hash, which the snapshot worker computes too.
func hashLine(offset int, words *[Line / 8]uint64) uint64 {
	key := uint64(offset+3) * abi.PathKey
	return fold(words[0]^key, words[1]^abi.PathKey) + fold(words[2]^abi.PathKey, words[3]^^key)
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// skipZeroLinesPortable returns the offset of the first line that is not all zero, or len(b).
func skipZeroLinesPortable(b []byte) int {
	at := 0
	for at < len(b) && [Line]byte(b[at:]) == [Line]byte{} {
		at += Line
	}
	return at
}

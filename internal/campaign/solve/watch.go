package solve

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"spotfuzz/internal/target/abi"
)

const (
	// maxWatches is how many of a seed's comparisons are followed until it is known which the input moves.
	maxWatches = 512
	// maxRepeats is how many of one site's comparisons are, besides the one at which a loop over a word stops.
	maxRepeats = 16
)

// watch is one comparison of a run, to be found again in the logs of similar inputs.
type watch struct {
	key    key
	repeat int // which of the site's comparisons in the run it is, from 1
	kind   abi.CompareKind
	size   int // of an operand

	// hard is set if chance would not make the operands equal.
	hard     bool
	attempts *history
	base     reading
	// sources lists, for each operand, the bytes of the input that move it. It is
	// crowded once there are too many for any but a checksum.
	sources [2][]int
	crowded [2]bool
}

func (w *watch) isMemory() bool { return w.kind == abi.CompareCall || w.kind == abi.CompareVector }

// reading is what a comparison compared in one run. A number is little-endian.
type reading struct {
	seen     bool
	operands [2][abi.CompareBytes]byte
}

func (r *reading) equal() bool { return r.seen && r.operands[0] == r.operands[1] }

func (r *reading) numbers() (a, b uint64) {
	return binary.LittleEndian.Uint64(r.operands[0][:]), binary.LittleEndian.Uint64(r.operands[1][:])
}

// differingBits is the xor of two numbers.
func (r *reading) differingBits() uint64 {
	a, b := r.numbers()
	return a ^ b
}

// difference is the first operand less the second, at the comparison's width.
func (w *watch) difference(r reading) int64 {
	a, b := r.numbers()
	return signExtend(a-b, w.size)
}

// distance is how many values lie between the operands, and greatest if there is no telling.
func (w *watch) distance(r reading) uint64 {
	a, b := r.numbers()
	switch {
	case !r.seen:
		return math.MaxUint64
	case w.kind != abi.CompareFloat:
		d := w.difference(r)
		return uint64(max(d, -d))
	case math.IsNaN(toFloat(a, w.size)) || math.IsNaN(toFloat(b, w.size)):
		return math.MaxUint64
	}
	// The bits of floating-point numbers of one sign are in the order of their values.
	sign := uint64(1) << (8*w.size - 1)
	if a&sign != b&sign {
		return a&^sign + b&^sign
	}
	return max(a, b) - min(a, b)
}

func toFloat(bits uint64, size int) float64 {
	if size == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// readings finds the watched comparisons in a log.
func readings(watches []*watch, compares []abi.Compare, calls []abi.CompareArgs) []reading {
	type site struct {
		repeats int
		watches []int
	}
	var maybe [1 << 10]bool // spares most of the log a look in the map
	slot := func(site uint32) *bool { return &maybe[site>>4%uint32(len(maybe))] }
	sites := map[key]*site{}
	for i, w := range watches {
		if sites[w.key] == nil {
			sites[w.key], *slot(w.key.site) = new(site), true
		}
		sites[w.key].watches = append(sites[w.key].watches, i)
	}
	out := make([]reading, len(watches))
	visit := func(k key, a, b []byte) {
		s := sites[k]
		if s == nil {
			return
		}
		s.repeats++
		for _, i := range s.watches {
			if w := watches[i]; w.repeat == s.repeats && w.size <= len(a) {
				out[i].seen = true
				copy(out[i].operands[0][:], a[:w.size])
				copy(out[i].operands[1][:], b[:w.size])
			}
		}
	}
	var a, b [8]byte
	for i := range compares {
		if c := &compares[i]; *slot(c.Site) {
			binary.LittleEndian.PutUint64(a[:], c.A)
			binary.LittleEndian.PutUint64(b[:], c.B)
			visit(keyOf(c), a[:], b[:])
		}
	}
	for i := range calls {
		if c := &calls[i]; *slot(c.Site) {
			visit(siteOf(c), c.A[:], c.B[:])
		}
	}
	return out
}

// comparedSize guesses how many bytes a call compares: its third argument, or else a
// string with its end. It is 0 for a call that seems to compare nothing.
func comparedSize(c *abi.CompareArgs) int {
	a, b := cString(c.A[:]), cString(c.B[:])
	switch {
	case c.Length >= 2 && c.Length <= abi.CompareBytes:
		return int(c.Length)
	case isText(b) && len(b) >= 2:
		return min(len(b)+1, abi.CompareBytes)
	case isText(a) && len(a) >= 2:
		return min(len(a)+1, abi.CompareBytes)
	}
	return 0
}

// dueWatches picks the comparisons of a seed that fail and are due, those first that no seed has passed.
func (s *Solver) dueWatches(compares []abi.Compare, calls []abi.CompareArgs) (watches []*watch) {
	if len(s.attempts) > maxHistory {
		clear(s.attempts)
	}
	s.epoch++
	type tally struct{ repeats, equals int }
	tallies := map[key]tally{}
	consider := func(k, name key, kind abi.CompareKind, size int, same, hard bool) {
		t := tallies[k]
		// A loop over a word stops after equal bytes, and each place at which it stops is a goal of its own.
		inWord := kind == abi.CompareValues && t.equals > 0
		if inWord {
			name.constant = uint64(t.equals)
		}
		h := meet(s.attempts, name, s.epoch)
		if h.repeats == 1 {
			h.skipped++
		}
		t.repeats++
		if same {
			h.reached, t.equals = equal, t.equals+1
		} else {
			t.equals = 0
		}
		tallies[k] = t
		if !same && size > 0 && h.due() && (t.repeats <= maxRepeats || inWord) {
			watches = append(watches, &watch{key: k, repeat: t.repeats, kind: kind, size: size, hard: hard, attempts: h})
		}
	}
	for i := range compares {
		if c := &compares[i]; c.Kind() != abi.CompareMask {
			consider(keyOf(c), keyOf(c), c.Kind(), c.Width(), c.A == c.B, isHard(c))
		}
	}
	for i := range calls {
		c := &calls[i]
		size, name := comparedSize(c), siteOf(c)
		if word := cString(c.B[:size]); isText(word) {
			name.constant = uint64(crc32.ChecksumIEEE(word)) & 0xff // one site may look for many words
		}
		kind := abi.CompareCall
		if c.Kind() == abi.CompareVector {
			kind = abi.CompareVector
		}
		consider(siteOf(c), name, kind, size, bytes.Equal(c.A[:size], c.B[:size]), true)
	}
	// Among equals, a checksum's loop must not crowd out the one test of a constant that follows it.
	crowding := func(w *watch) int {
		if w.kind == abi.CompareValues {
			return w.repeat + 1
		}
		return w.repeat
	}
	slices.SortStableFunc(watches, func(a, b *watch) int { return cmp.Or(a.rank()-b.rank(), crowding(a)-crowding(b)) })
	return watches[:min(len(watches), maxWatches)]
}

// isHard rules out small constants, which havoc passes unaided, and the pointers and counts that most pairs of variables are.
func isHard(c *abi.Compare) bool {
	isPointer := func(v uint64) bool { return v>>40 != 0 && v>>47 == 0 }
	switch c.Kind() {
	case abi.CompareConst:
		return !fits(c.B, c.Width(), min(c.Width(), 2))
	case abi.CompareValues:
		return !fits(c.A-c.B, c.Width(), min(c.Width(), 3)) && !isPointer(c.A) && !isPointer(c.B)
	}
	return true
}

// easyRank is added to the rank of a comparison that is likely to be easy or pointless.
const easyRank = 2

// rank orders comparisons by how much is to be hoped of another try, the best first.
func (w *watch) rank() int {
	rank := w.attempts.tries
	if w.attempts.reached&equal != 0 {
		rank += 4
	}
	if !w.hard {
		rank += easyRank
	}
	return rank
}

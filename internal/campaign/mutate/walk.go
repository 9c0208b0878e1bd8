package mutate

import "bytes"

// Walk is a place in the deterministic stages of one input, so that they can be
// done a little at a time. The zero value is the start.
type Walk struct {
	part, stage, at, variant int32
}

// stage tries a fixed number of variants at every offset.
type stage struct {
	name     string
	variants func(m *Mutator) int
	// apply changes m.buf, or returns false if an earlier stage covers the result.
	apply func(m *Mutator, at, variant int) bool
}

// stages are AFL's, in its order.
var stages = []stage{
	flipBits("flip1", 1, 8), flipBits("flip2", 2, 8), flipBits("flip4", 4, 8),
	flipBits("flip8", 8, 1), flipBits("flip16", 16, 1), flipBits("flip32", 32, 1),
	arithmetic("arith8", 1), arithmetic("arith16", 2), arithmetic("arith32", 4),
	boundaries("int8", 1), boundaries("int16", 2), boundaries("int32", 4),
	{"ext_UO", numTokens, func(m *Mutator, at, i int) bool {
		return m.replace(at, min(at+len(m.given[i]), len(m.buf)), m.given[i])
	}},
	{"ext_UI", numTokens, func(m *Mutator, at, i int) bool { return m.replace(at, at, m.given[i]) }},
}

// Step writes the next deterministic mutant of src over dst and names its stage.
// It returns false when there are no more.
func (m *Mutator) Step(w *Walk, dst, src []byte) (out []byte, op string, ok bool) {
	m.buf = append(dst[:0], src[:min(len(src), m.limit)]...)
	for int(w.stage) < len(stages) {
		s := &stages[w.stage]
		switch {
		case int(w.at) > len(m.buf):
			*w = Walk{part: w.part, stage: w.stage + 1}
		case int(w.variant) >= s.variants(m):
			w.at, w.variant = w.at+1, 0
		default:
			w.variant++
			if s.apply(m, int(w.at), int(w.variant-1)) && !bytes.Equal(m.buf, src) {
				return m.buf, s.name, true
			}
		}
	}
	return m.buf, "", false
}

func numTokens(m *Mutator) int { return len(m.given) }

func fixed(n int) func(*Mutator) int { return func(*Mutator) int { return n } }

func flipBits(name string, n, startsPerByte int) stage {
	return stage{name, fixed(startsPerByte), func(m *Mutator, at, start int) bool {
		first := at*8 + start
		if first+n > len(m.buf)*8 {
			return false
		}
		for bit := first; bit < first+n; bit++ {
			m.buf[bit/8] ^= 0x80 >> (bit % 8)
		}
		return true
	}}
}

// fieldStage sets each field, in both byte orders, to each of n values.
func fieldStage(name string, width, n int, value func(old uint64, i int) uint64) stage {
	return stage{name, fixed(n * min(width, 2)), func(m *Mutator, at, variant int) bool {
		if at+width > len(m.buf) {
			return false
		}
		field, bigEndian := m.buf[at:at+width], variant >= n
		old := load(field, bigEndian)
		v := value(old, variant%n)
		// A change within the low half is a narrower stage's.
		if changed := (old ^ v) & (1<<(8*width) - 1); changed>>(width/2*8) == 0 {
			return false
		}
		store(field, bigEndian, v)
		return true
	}}
}

func arithmetic(name string, width int) stage {
	return fieldStage(name, width, 2*maxStep, func(old uint64, i int) uint64 {
		if i%2 == 0 {
			return old + uint64(1+i/2)
		}
		return old - uint64(1+i/2)
	})
}

func boundaries(name string, width int) stage {
	return fieldStage(name, width, interestingByWidth[width], func(_ uint64, i int) uint64 { return uint64(interesting[i]) })
}

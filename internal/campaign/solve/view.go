package solve

// view is a seed and its coloured twin, indexed for searching. Without colour, the twin is the seed.
type view struct {
	seed, twin []byte
	// counts has how often twin holds each byte value, and places where it first does.
	counts [256]int
	places [256][]int32
}

func newView(seed, twin []byte) *view {
	v := &view{seed: seed, twin: twin}
	for _, b := range twin {
		v.counts[b]++
	}
	room := make([]int32, min(len(twin), len(v.places)*maxProbes))
	for b, count := range v.counts {
		count = min(count, maxProbes)
		v.places[b], room = room[:0:count], room[count:]
	}
	for at, b := range twin {
		if len(v.places[b]) < maxProbes {
			v.places[b] = append(v.places[b], int32(at))
		}
	}
	return v
}

// maxProbes bounds a search in a large input that is mostly one byte.
const maxProbes = 2048

// holds reports whether the twin has a byte anywhere.
func (v *view) holds(b byte) bool { return v.counts[b] > 0 }

// find appends the offsets at which the seed holds inSeed and the twin holds inTwin.
func (v *view) find(found []int, inSeed, inTwin []byte) []int {
	rarest := 0
	for i, b := range inTwin {
		if v.counts[b] < v.counts[inTwin[rarest]] {
			rarest = i
		}
	}
	// Operands are short and mostly differ at once, so a call of bytes.HasPrefix would cost more.
	for _, place := range v.places[inTwin[rarest]] {
		if at := int(place) - rarest; at >= 0 && commonPrefix(v.twin[at:], inTwin) == len(inTwin) && commonPrefix(v.seed[at:], inSeed) == len(inSeed) {
			found = append(found, at)
		}
	}
	return found
}

// longest appends the offsets at which both inputs hold the longest start of
// their operands, and returns that length.
func (v *view) longest(found []int, inSeed, inTwin []byte) ([]int, int) {
	best := 1
	for _, at := range v.places[inTwin[0]] {
		n := min(commonPrefix(v.twin[at:], inTwin), commonPrefix(v.seed[at:], inSeed))
		if n > best {
			best, found = n, found[:0]
		}
		if n == best {
			found = append(found, int(at))
		}
	}
	return found, best
}

func commonPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

package shape

import "encoding/binary"

const (
	// maxTries is how many of a gram's places in the seed are compared.
	maxTries = 8
	// maxMatches bounds the quadratic step. A stack of mutations makes fewer.
	maxMatches = 96
)

// aligner finds how a mutant's bytes have moved from their places in the seed. It
// needs no word from the mutator, so it serves splices and external mutators too.
type aligner struct {
	seed    []byte
	indexed bool
	grams   gramIndex
	matches []match
	moves   []move
}

// match is a run of bytes that the seed and the mutant share.
type match struct {
	seedAt, mutantAt, size int
	// total is the bytes of the best chain of matches that ends with this one, and previous its last link.
	total, previous int
}

func (a *aligner) reset(seed []byte) { a.seed, a.indexed = seed, false }

func commonPrefix(a, b []byte) int {
	n := 0
	for n+8 <= min(len(a), len(b)) && binary.LittleEndian.Uint64(a[n:]) == binary.LittleEndian.Uint64(b[n:]) {
		n += 8
	}
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// align returns the moves that lead from the seed to the mutant, the last first, so
// that each holds in the seed's offsets. A mutant of the same length has none.
func (a *aligner) align(mutant []byte) []move {
	a.moves = a.moves[:0]
	if len(mutant) == len(a.seed) {
		return nil
	}
	head, tail := commonPrefix(a.seed, mutant), 0
	for head+tail < min(len(a.seed), len(mutant)) && a.seed[len(a.seed)-1-tail] == mutant[len(mutant)-1-tail] {
		tail++
	}
	seedEnd, mutantEnd := len(a.seed)-tail, len(mutant)-tail
	a.matches = append(a.matches[:0], match{size: head, previous: -1})
	a.findMatches(mutant[:mutantEnd], head, seedEnd)
	a.matches = append(a.matches, match{seedAt: seedEnd, mutantAt: mutantEnd})
	a.chain()
	for m := a.matches[len(a.matches)-1]; m.previous >= 0; m = a.matches[m.previous] {
		p := a.matches[m.previous]
		// Bytes before m may have changed in place too. A field is likelier to precede a move than to follow it.
		at := max(m.seedAt, p.seedAt+p.size)
		switch growth := m.mutantAt - m.seedAt - (p.mutantAt - p.seedAt); {
		case growth > 0:
			a.moves = append(a.moves, move{Span{at, at}, growth})
		case growth < 0:
			a.moves = append(a.moves, move{Span{at + growth, at}, 0})
		}
	}
	return a.moves
}

// findMatches covers the mutant from an offset on with runs of the seed's bytes between from and seedEnd.
func (a *aligner) findMatches(mutant []byte, from, seedEnd int) {
	if seedEnd-from < gram {
		return
	}
	if !a.indexed {
		a.grams.reset(a.seed)
		a.indexed = true
	}
	seed, shift := a.seed[:seedEnd], 0
	for at := from; at+gram <= len(mutant) && len(a.matches) < maxMatches; at++ {
		best := match{mutantAt: at, size: gram - 1}
		consider := func(place int) {
			if place < from || place >= seedEnd {
				return
			}
			if n := commonPrefix(seed[place:], mutant[at:]); n > best.size {
				best.seedAt, best.size = place, n
			}
		}
		consider(at - shift) // as the last match lay
		consider(at - (len(mutant) - seedEnd))
		tries := 0
		for place := range a.grams.places(mutant[at:]) {
			if consider(place); tries == maxTries-1 {
				break
			}
			tries++
		}
		if best.size >= gram {
			a.matches, shift = append(a.matches, best), at-best.seedAt
			at += best.size - 1
		}
	}
}

// chain links each match to the best run of earlier ones that keeps the seed's order.
// That leaves out blocks which were copied from elsewhere.
func (a *aligner) chain() {
	const moveCost = 2 * gram // so that a short match by chance does not count as two moves
	for i := 1; i < len(a.matches); i++ {
		m := &a.matches[i]
		m.previous = -1
		for k, p := range a.matches[:i] {
			overlap := max(p.seedAt+p.size-m.seedAt, 0)
			if overlap > 0 && overlap >= m.size {
				continue
			}
			total := p.total + m.size - overlap
			if p.mutantAt-p.seedAt != m.mutantAt-m.seedAt {
				total -= moveCost
			}
			if m.previous < 0 || total > m.total {
				m.total, m.previous = total, k
			}
		}
	}
}

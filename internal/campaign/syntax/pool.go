package syntax

import (
	"math/rand/v2"
	"slices"
)

// A pool's size is bounded: at most some 10 MB, and usually a tenth of that.
const (
	maxContexts   = 4096
	maxInContext  = 24
	maxAnywhere   = 2048
	maxPieceBytes = 200
)

// piece is a fragment with a gap in it. One with nothing after the gap is a plain fragment.
type piece struct{ before, after string }

// pool holds pieces by the contexts in which they have been seen.
type pool struct {
	// byContext has each piece under its context, and under each side of that alone.
	byContext map[context][]piece
	anywhere  []piece
}

// anyKind stands for the side of a context that does not matter.
const anyKind = ^uint32(0)

func (p *pool) add(rng *rand.Rand, c context, before, after []byte) {
	if size := len(before) + len(after); size == 0 || size > maxPieceBytes {
		return
	}
	if p.byContext == nil {
		p.byContext = map[context][]piece{}
	}
	fresh := piece{string(before), string(after)}
	if slices.Contains(p.byContext[c], fresh) {
		return
	}
	for _, key := range [...]context{c, {c.left, anyKind}, {anyKind, c.right}} {
		if _, known := p.byContext[key]; !known && len(p.byContext) >= maxContexts {
			for old := range p.byContext { // a map starts at a random place
				delete(p.byContext, old)
				break
			}
		}
		p.byContext[key] = put(rng, p.byContext[key], fresh, maxInContext)
	}
	p.anywhere = put(rng, p.anywhere, fresh, maxAnywhere)
}

func put[T any](rng *rand.Rand, list []T, fresh T, limit int) []T {
	if len(list) < limit {
		return append(list, fresh)
	}
	list[rng.IntN(limit)] = fresh
	return list
}

// draw prefers a piece that has been seen in the same context, and then one that shares a side of it.
func (p *pool) draw(rng *rand.Rand, c context) (piece, bool) {
	choices := [...][]piece{p.byContext[c], p.byContext[context{c.left, anyKind}], p.byContext[context{anyKind, c.right}], p.anywhere}
	for _, list := range choices[[...]int{0, 0, 0, 0, 1, 1, 2, 3}[rng.IntN(8)]:] {
		if len(list) > 0 {
			return list[rng.IntN(len(list))], true
		}
	}
	return piece{}, false
}

package solve

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"

	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

const (
	// maxPlaces is how many of the places that hold an operand are tried, in each encoding.
	maxPlaces = 12
	// maxGrowth is the most that an input is lengthened to pass a check of its size.
	maxGrowth = 8 << 10
)

// change puts text in place of the bytes from..to.
type change struct {
	from, to int
	text     string
}

type edit struct {
	change
	history *history
}

func (c change) apply(dst, base []byte) []byte {
	return append(append(append(dst[:0], base[:c.from]...), c.text...), base[c.to:]...)
}

// planner turns goals into edits.
type planner struct {
	*view
	rng     *rand.Rand
	mutator *mutate.Mutator
	goal    *goal
	edits   []edit
	known   map[change]bool
	found   []int
	room    [2][4 * abi.CompareBytes]byte // for operands in other forms
}

func (p *planner) all(g *goal) {
	if g.call != nil {
		p.strings(g.call)
		p.wideStrings(g.call)
		return
	}
	if g.kind == abi.CompareFloat {
		p.integers(g)
		p.floats(g)
		return
	}
	if !p.integers(g) {
		g.vague = g.kind == abi.CompareConst
		p.shifted(g)
	}
	if g.kind != abi.CompareMask {
		p.numerals(g)
		p.varints(g)
		p.pastEnd(g)
		p.wholeWords(g)
		p.length(g)
	}
}

// replace adds an edit unless an equal one is planned. Bytes that stay are left
// out, so that equal edits look equal.
func (p *planner) replace(from, to int, text []byte) {
	to = min(to, len(p.seed))
	same := commonPrefix(p.seed[from:to], text)
	from, text = from+same, text[same:]
	for to > from && len(text) > 0 && p.seed[to-1] == text[len(text)-1] {
		to, text = to-1, text[:len(text)-1]
	}
	if (to > from || len(text) > 0) && len(p.seed)-(to-from)+len(text) <= input.MaxSize && !p.known[change{from, to, string(text)}] {
		c := change{from, to, string(text)}
		p.known[c] = true
		p.edits = append(p.edits, edit{c, p.goal.history})
	}
}

func (p *planner) overwrite(at int, text []byte) { p.replace(at, at+len(text), text) }

// withRest writes both halves of an inlined memcmp, in either order.
func (p *planner) withRest(at int, half []byte) {
	rest := p.goal.rest
	if len(rest) == 0 {
		return
	}
	p.overwrite(at, slices.Concat(half, rest))
	if at >= len(rest) {
		p.overwrite(at-len(rest), slices.Concat(rest, half))
	}
}

// some cuts p.found down to a random few.
func (p *planner) some() []int {
	if len(p.found) <= maxPlaces {
		return p.found
	}
	p.goal.vague = true
	for i := range maxPlaces {
		k := i + p.rng.IntN(len(p.found)-i)
		p.found[i], p.found[k] = p.found[k], p.found[i]
	}
	return p.found[:maxPlaces]
}

// values lists what to give the operand: the other one, and a neighbour on each side that no seed has reached.
func (g *goal) values(out []uint64) []uint64 {
	if g.kind == abi.CompareMask {
		if g.have&g.want == 0 {
			return append(out, g.have|g.want)
		}
		return append(out, g.have&^g.want)
	}
	out = append(out, g.want)
	less, more := below, above
	if g.swapped {
		less, more = more, less
	}
	if g.history.reached&less == 0 {
		out = append(out, g.want-1)
	}
	if g.history.reached&more == 0 {
		out = append(out, g.want+1)
	}
	return out
}

// integers handles an operand that is a field of the input, and reports whether it may be one.
func (p *planner) integers(g *goal) (matched bool) {
	var a, b [8]byte
	var room [3]uint64
	values := g.values(room[:0])
	for _, l := range layouts {
		if l.size > g.width || !fits(g.have, g.width, l.size) || !fits(g.twin, g.width, l.size) || !fits(values[0], g.width, l.size) {
			continue
		}
		p.found = p.find(p.found[:0], l.encode(&a, g.have), l.encode(&b, g.twin))
		for _, at := range p.some() {
			for _, v := range values {
				p.overwrite(at, l.encode(&a, v))
			}
			if l == (layout{size: g.width}) && len(p.found) == 1 {
				p.withRest(at, l.encode(&a, g.want))
			}
		}
		if len(p.found) > 0 && g.kind == abi.CompareConst && !fits(g.want, g.width, 1) && len(p.found) <= 2 {
			p.mutator.Learn(l.encode(&a, g.want))
		}
		// A field that changed with the colour is certain enough to look no further.
		matched = matched || len(p.found) > 0
		if matched && g.twin != g.have {
			break
		}
	}
	return matched
}

// shifted handles a field plus a constant, as compilers test ranges and index
// tables: colouring then moves the field and the operand by the same amount.
func (p *planner) shifted(g *goal) {
	moved := g.twin - g.have
	if byte(moved) == 0 || g.kind != abi.CompareConst {
		return
	}
	var room [8]byte
	p.found = p.found[:0]
	for at := range min(len(p.seed), 4*maxProbes) {
		if p.twin[at]-p.seed[at] == byte(moved) {
			p.found = append(p.found, at)
		}
	}
	for _, low := range p.some() {
		for _, l := range layouts {
			at := low
			if l.bigEndian {
				at -= l.size - 1
			}
			if l.size > g.width || at < 0 || at+l.size > len(p.seed) {
				continue
			}
			if old := l.decode(p.seed[at:]); signExtend(l.decode(p.twin[at:])-old, g.width) == signExtend(moved, g.width) {
				p.overwrite(at, l.encode(&room, old+g.want-g.have))
				break
			}
		}
	}
}

// length handles an operand that is the size of the input.
func (p *planner) length(g *goal) {
	size := uint64(len(p.seed))
	if g.have != size || g.twin != size || g.want > size+maxGrowth {
		return
	}
	var room [3]uint64
	for _, want := range g.values(room[:0]) {
		if want < size {
			p.replace(int(want), len(p.seed), nil)
		} else if want <= size+maxGrowth {
			p.replace(len(p.seed), len(p.seed), []byte(strings.Repeat("A", int(want-size))))
		}
	}
}

// strings handles calls like memcmp, strcmp and strstr. Which one it is, is not known.
func (p *planner) strings(c *callGoal) {
	var matched int
	p.found, matched = p.longest(p.found[:0], c.have[:], c.twin[:])
	have, word := cString(c.have[:]), cString(c.want[:])
	sized := c.length >= 2 && c.length <= abi.CompareBytes
	// Most calls compare nothing. Believe one only if the input holds all that it would read, or much of it.
	whole := len(have) > 0 && matched >= len(have) || sized && matched >= int(c.length)
	toEnd := len(p.found) > 0 && p.found[len(p.found)-1]+matched == len(p.seed)
	isWord := len(word) < abi.CompareBytes && isText(word) && !bytes.Contains(word, []byte("%s"))
	if len(p.found) == 0 || !whole && !toEnd && matched < 4 || !isWord && !sized {
		return
	}
	if isWord && len(word) > 1 && len(have) > 0 {
		p.mutator.Learn(word)
	}
	for _, at := range p.some() {
		if sized {
			p.overwrite(at, c.want[:c.length])
			p.withRest(at, c.want[:c.length])
		}
		if !isWord {
			continue
		}
		p.overwrite(at, word)
		if len(have) > 0 && matched >= len(have) {
			p.replace(at, at+len(have), word) // what ended the old string ends the new
		}
		if matched > len(have) || len(have) == 0 || len(have) == abi.CompareBytes || at+matched == len(p.seed) {
			p.overwrite(at, c.want[:len(word)+1])
		}
	}
}

package solve

import (
	"bytes"
	"slices"
	"strconv"
)

// notation is a way to write a number as text. It is its digits.
type notation string

const decimal notation = "0123456789"

var notations = [...]notation{decimal, "0123456789abcdef", "0123456789ABCDEF", "01234567"}

// format appends an operand of so many bytes. A wide one has a sign in decimal.
func (n notation) format(dst []byte, v uint64, width int) []byte {
	if n == decimal && width >= 4 {
		return strconv.AppendInt(dst, signExtend(v, width), 10)
	}
	dst = strconv.AppendUint(dst, v, len(n))
	for i, c := range dst {
		if c >= 'a' {
			dst[i] = n[c-'a'+10]
		}
	}
	return dst
}

// numerals handles an operand that was parsed from decimal, hexadecimal or octal text.
func (p *planner) numerals(g *goal) {
	var a, b [24]byte
	var room [3]uint64
	for _, n := range notations {
		// One digit says nothing of its base.
		if base := uint64(len(n)); n != decimal && (g.have < base && g.twin == g.have || !p.holds(n[g.twin&(base-1)])) {
			continue
		}
		have := n.format(a[:0], g.have, g.width)
		twin := have
		if g.twin != g.have {
			twin = n.format(b[:0], g.twin, g.width)
		}
		p.found = slices.DeleteFunc(p.find(p.found[:0], have, twin), func(at int) bool {
			end := at + len(have)
			return len(have) < 4 && end < len(p.seed) && p.seed[end]-'0' < 10 // the number goes on
		})
		for _, at := range p.some() {
			for _, v := range g.values(room[:0]) {
				text := n.format(b[:0], v, g.width)
				p.replace(at, at+len(have), text)
				// In a field of fixed width, what follows must stay where it is.
				if spare := len(have) - len(text); spare > 0 && text[0] != '-' {
					p.overwrite(at, append(bytes.Repeat([]byte{'0'}, spare), text...))
				} else if spare != 0 && len(have) > 1 {
					p.overwrite(at, append(text, ' '))
				}
			}
		}
	}
}

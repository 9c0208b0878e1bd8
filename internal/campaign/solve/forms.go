package solve

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"spotfuzz/internal/campaign/number"
	"spotfuzz/internal/target/abi"
)

// varints handles an operand that stands in the input as a varint, and needs a longer one.
func (p *planner) varints(g *goal) {
	// A single small byte is everywhere, unless colouring has told it apart.
	if g.want < 0x80 || g.have < 0x80 && g.twin == g.have {
		return
	}
	for _, format := range [...]number.Format{number.Varint, number.BigVarint} {
		have, twin := format.Append(p.room[0][:0], g.have, nil), format.Append(p.room[1][:0], g.twin, nil)
		if len(twin) != len(have) {
			continue
		}
		p.found = p.find(p.found[:0], have, twin)
		for _, at := range p.some() {
			p.replace(at, at+len(have), format.Append(p.room[1][:0], g.want, nil))
		}
	}
}

// pastEnd handles a wide operand that is the last bytes of the input, or none, and the zeros that the program finds after them.
func (p *planner) pastEnd(g *goal) {
	if g.history.reached&equal != 0 || g.width < 4 || fits(g.want, g.width, 2) || g.have == 0 && g.kind != abi.CompareConst {
		return
	}
	var a, b [8]byte
	l := layout{size: g.width}
	last := bytes.TrimRight(l.encode(&a, g.have), "\x00")
	if len(last) < g.width && bytes.HasSuffix(p.seed, last) {
		p.overwrite(len(p.seed)-len(last), bytes.TrimRight(l.encode(&b, g.want), "\x00"))
	}
}

// wholeWords handles a strcmp that has become a comparison of integers. The NUL in those is the program's, and the input has some other end to its word.
func (p *planner) wholeWords(g *goal) {
	if g.width < 4 || g.history.reached&equal != 0 {
		return
	}
	var a, b, c [8]byte
	l := layout{size: g.width}
	have, twin, want := cString(l.encode(&a, g.have)), cString(l.encode(&b, g.twin)), l.encode(&c, g.want)
	if len(twin) != len(have) || !isText(have) {
		return
	}
	for overlap := range len(g.rest) + 1 { // the second of two loads may start within the first
		if !bytes.HasSuffix(want, g.rest[:overlap]) {
			continue
		}
		whole := slices.Concat(want, g.rest[overlap:])
		word := cString(whole)
		if len(word) == len(whole) || len(word) < g.width-1 || !isText(word) {
			continue
		}
		p.found = p.find(p.found[:0], have, twin)
		for _, at := range p.some() {
			end := at + len(have)
			for len(have) == g.width && end < len(p.seed) && p.seed[end]|0x20-'a' < 26 { // the operand is only its start
				end++
			}
			p.replace(at, end, word)
		}
	}
}

// floats handles a floating-point operand that was widened from four bytes, or parsed from text.
func (p *planner) floats(g *goal) {
	have, twin, want := toFloat(g.have, g.width), toFloat(g.twin, g.width), toFloat(g.want, g.width)
	if g.width == 8 && float64(float32(have)) == have {
		narrow := *g
		narrow.width = 4
		narrow.have, narrow.twin = uint64(math.Float32bits(float32(have))), uint64(math.Float32bits(float32(twin)))
		narrow.want = uint64(math.Float32bits(float32(want)))
		p.integers(&narrow)
	}
	p.found = p.found[:0]
	ends := map[int]int{}
	for at := 0; at < min(len(p.seed), 4*maxProbes); at++ {
		end := at + floatText(p.seed[at:])
		if end == at {
			continue
		}
		v, err := strconv.ParseFloat(string(p.seed[at:end]), 8*g.width)
		if err == nil && v == have {
			p.found, ends[at] = append(p.found, at), end
		}
		at = end
	}
	var room [3]uint64
	for _, at := range p.some() {
		for _, v := range g.values(room[:0]) {
			// Not every parser knows exponents.
			format := byte('f')
			if size := math.Abs(want); size > 1e18 || size < 1e-9 {
				format = 'g'
			}
			p.replace(at, ends[at], strconv.AppendFloat(nil, toFloat(v, g.width), format, -1, 8*g.width))
		}
	}
}

// floatText is the length of the decimal number that text starts with.
func floatText(text []byte) (n int) {
	skip := func(set string) bool {
		start := n
		n = len(text) - len(bytes.TrimLeft(text[n:], set))
		return n > start
	}
	if len(text) > 0 && text[0] == '-' {
		n++
	}
	if !skip("0123456789.") {
		return 0
	}
	mantissa := n
	if !skip("eE") {
		return n
	}
	skip("+-")
	if !skip("0123456789") {
		return mantissa
	}
	return n
}

// characters returns the string that an operand starts with, in characters of a size.
func characters(operand []byte, size int) []byte {
	end, l := 0, layout{size: size}
	for end+size <= len(operand) && (operand[end] != 0 || l.decode(operand[end:]) != 0) {
		end += size
	}
	return operand[:end]
}

// recode appends text, whose characters have a size, in another layout.
func recode(dst, text []byte, size int, to layout) []byte {
	var room [8]byte
	for char := range slices.Chunk(text, size) {
		dst = append(dst, to.encode(&room, layout{size: size}.decode(char))...)
	}
	return dst
}

// wideStrings handles text that the input holds in one width of character and the program
// compares in another, such as UTF-16 that becomes UTF-8 or wchar_t.
func (p *planner) wideStrings(c *callGoal) {
	size := 1
	for _, l := range [...]layout{{size: 2}, {size: 4}} {
		if l.decode(c.want[:])-1 < 0x7f && l.decode(c.want[l.size:])-1 < 0x7f {
			size = l.size
		}
	}
	want := characters(c.want[:], size)
	if len(want) < 2*size || size == 1 && !isText(want) || !p.holds(c.twin[0]) {
		return
	}
	have, twin := characters(c.have[:], size), characters(c.twin[:], size)
	if len(have) == 0 || len(twin) != len(have) || len(have) == size && bytes.Equal(have, twin) {
		return
	}
	for _, l := range [...]layout{{1, false}, {2, false}, {2, true}, {4, false}} {
		if l.size == 1 && size == 1 {
			continue
		}
		stored := recode(p.room[0][:0], have, size, l)
		p.found = p.find(p.found[:0], stored, recode(p.room[1][:0], twin, size, l))
		for _, at := range p.some() {
			text := recode(p.room[1][:0], want, size, l)
			p.replace(at, at+len(stored), text)
			p.overwrite(at, text)
			p.overwrite(at, append(text, make([]byte, l.size)...))
		}
	}
}

package formats

import mathbits "math/bits"

// lzmaProperties are the usual lc=3, lp=0 and pb=2, and a dictionary of 64 KiB.
const lzmaProperties = "\x5d\x00\x00\x01\x00"

// lzma codes s as literals and plain matches, with no end marker.
func lzma(s string) string {
	const leastMatch, longest, afterMatch = 3, 273, 7
	e := &rangeCoder{span: 1<<32 - 1, out: []byte{0}, odds: map[model]int{}}
	state, lastDistance := 0, 0
	for at := 0; at < len(s); {
		n, distance := longestMatch(s, at, longest)
		if n >= leastMatch {
			e.bit(model{"match", state, at & 3}, 1)
			e.bit(model{"repeat", state, 0}, 0)
			e.length(n-2, at&3)
			e.distance(distance-1, min(n-2, 3))
			at, lastDistance, state = at+n, distance, afterMatch+3*(state/afterMatch)
			continue
		}
		e.bit(model{"match", state, at & 3}, 0)
		previous, expected := 0, -1
		if at > 0 {
			previous = int(s[at-1])
		}
		if state >= afterMatch {
			expected = int(s[at-lastDistance])
		}
		e.literal(int(s[at]), previous, expected)
		at, state = at+1, []int{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4}[state]
	}
	for range 4 {
		e.shift()
	}
	return string(e.out)
}

// model names one adaptive probability.
type model struct {
	of            string
	context, node int
}

type rangeCoder struct {
	low, span int
	out       []byte
	odds      map[model]int // less the even odds that each starts with
}

func (e *rangeCoder) shift() {
	for i, carry := len(e.out)-1, e.low>>32 > 0; carry; i-- {
		e.out[i]++
		carry = e.out[i] == 0
	}
	e.out, e.low = append(e.out, byte(e.low>>24)), e.low&0xffffff<<8
}

func (e *rangeCoder) narrow(low, span int) {
	for e.low, e.span = e.low+low, span; e.span < 1<<24; e.span <<= 8 {
		e.shift()
	}
}

func (e *rangeCoder) bit(m model, bit int) {
	const whole = 1 << 11
	odds := whole/2 + e.odds[m]
	if bound := e.span / whole * odds; bit == 0 {
		e.odds[m] += (whole - odds) >> 5
		e.narrow(0, bound)
	} else {
		e.odds[m] -= odds >> 5
		e.narrow(bound, e.span-bound)
	}
}

// tree codes spelt bits, each in the context of those before it.
func (e *rangeCoder) tree(of string, context int, spelt string) {
	node := 1
	for _, digit := range spelt {
		e.bit(model{of, context, node}, int(digit-'0'))
		node = node<<1 | int(digit-'0')
	}
}

// literal takes the byte that the last match would have gone on with, or -1.
func (e *rangeCoder) literal(value, previous, expected int) {
	for i, node := 7, 1; i >= 0; i-- {
		bit, m := value>>i&1, model{"literal", previous >> 5, node}
		if expected >= 0 && expected>>(i+1) == value>>(i+1) {
			m.node += (1 + expected>>i&1) << 8
		}
		e.bit(m, bit)
		node = node<<1 | bit
	}
}

func (e *rangeCoder) length(n, position int) {
	switch {
	case n < 8:
		e.tree("range", 0, "0")
		e.tree("short", position, bits(3, n))
	case n < 16:
		e.tree("range", 0, "10")
		e.tree("medium", position, bits(3, n))
	default:
		e.tree("range", 0, "11")
		e.tree("long", 0, bits(8, n-16))
	}
}

func (e *rangeCoder) distance(d, context int) {
	const firstDirect, alignBits = 14, 4
	slot, rest := d, max(mathbits.Len(uint(d))-2, 0)
	if rest > 0 {
		slot = 2*rest + d>>rest
	}
	if e.tree("slot", context, bits(6, slot)); slot < firstDirect {
		e.tree("near", slot, lowBits(rest, d))
		return
	}
	for i := rest - 1; i >= alignBits; i-- {
		e.narrow(d>>i&1*(e.span/2), e.span/2)
	}
	e.tree("align", 0, lowBits(alignBits, d))
}

package solve

import (
	"bytes"
	"math/bits"
)

// bitEffect is what flipping some bits of the input does to the bits in which the operands differ.
type bitEffect struct {
	effect uint64
	flips  [maxNumberSources]byte // by source
}

func (e *bitEffect) add(other bitEffect) {
	e.effect ^= other.effect
	for i := range e.flips {
		e.flips[i] ^= other.flips[i]
	}
}

func (p *problem) flipped(input []byte, e bitEffect) []byte {
	input = bytes.Clone(input)
	for i, at := range p.sources {
		input[at] ^= e.flips[i]
	}
	return input
}

// byBits flips each bit alone. It then handles any mix of shifts, masks and xors by
// elimination, and sums and products by correcting the operand from its lowest bit up.
func (p *problem) byBits() []byte {
	if len(p.sources) > maxNumberSources {
		return nil
	}
	// Both are by the lowest bit that they change. The basis has sums of flips, and single one flip each.
	var basis, single [65]bitEffect
	for bit := range 8 * len(p.sources) {
		var e bitEffect
		e.flips[bit/8] = 1 << (bit % 8)
		r := p.measure(p.flipped(p.base, e))
		if !r.seen {
			continue
		}
		e.effect = r.differingBits() ^ p.start.differingBits()
		single[bits.TrailingZeros64(e.effect)] = e
		for e.effect != 0 && basis[bits.TrailingZeros64(e.effect)].effect != 0 {
			e.add(basis[bits.TrailingZeros64(e.effect)])
		}
		basis[bits.TrailingZeros64(e.effect)] = e
	}
	all := bitEffect{effect: p.start.differingBits()}
	for all.effect != 0 && basis[bits.TrailingZeros64(all.effect)].effect != 0 {
		all.add(basis[bits.TrailingZeros64(all.effect)])
	}
	input := p.flipped(p.base, all)
	if r := p.measure(input); r.equal() {
		return input
	}
	input = p.base
	for r, done := p.start, -1; !r.equal(); r = p.measure(input) {
		wrong := bits.TrailingZeros64(r.differingBits())
		if !r.seen || wrong <= done || single[wrong].effect == 0 {
			return nil
		}
		input, done = p.flipped(input, single[wrong]), wrong
	}
	return input
}

package solve

import (
	"math"
	"math/bits"

	"spotfuzz/internal/campaign/number"
	"spotfuzz/internal/target/abi"
)

// problem is to make one comparison's operands equal by changing some bytes of an input.
// Each method returns the input that does so, or nil.
type problem struct {
	*watch
	base    []byte
	sources []int // in order
	// measure runs an input, which it keeps.
	measure func(input []byte) reading

	start reading // of base
}

// solve tries the methods in the order of their cost.
func (p *problem) solve(costly bool) []byte {
	p.start = p.measure(p.base)
	switch {
	case p.start.equal():
		return p.base
	case !p.start.seen || len(p.sources) == 0:
		return nil
	case p.isMemory():
		return p.byBytes(costly)
	}
	places, integers := p.places(), p.kind != abi.CompareFloat
	for i := 0; i < len(places) && integers; i++ {
		if solved := p.bySlope(places[i]); solved != nil {
			return solved
		}
	}
	if solved := p.byFactors(places); solved != nil || !costly {
		return solved
	}
	if integers {
		if solved := p.byBits(); solved != nil {
			return solved
		}
	}
	for _, place := range places {
		if solved := p.byDescent(place); solved != nil {
			return solved
		}
	}
	if integers && len(p.sources) <= p.size {
		return p.byBytes(true)
	}
	return nil
}

// fields splits the sources into runs of adjacent bytes. One run that is twice as wide as the operands is two fields.
func (p *problem) fields() (runs [][]int) {
	for i, at := range p.sources {
		if i == 0 || at != p.sources[i-1]+1 {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], at)
	}
	if len(runs) == 1 && len(p.sources) == 2*p.size {
		return [][]int{p.sources[:p.size], p.sources[p.size:]}
	}
	return runs
}

// places lists the ways to read the sources as numbers.
func (p *problem) places() (places []number.Place) {
	const maxFields = 3
	fields := p.fields()
	for _, run := range fields[:min(len(fields), maxFields)] {
		at, end := run[0], run[len(run)-1]+1
		digits := at
		for digits > 0 && p.base[digits-1]-'0' < 10 {
			digits--
		}
		if _, width := number.Decimal.Read(p.base[digits:], 0); digits+width >= end {
			places = append(places, number.Place{At: digits, Width: width, Format: number.Decimal})
		}
		// A floating-point number hides its low bytes while its high ones are zero.
		widths := []int{len(run)}
		if p.kind == abi.CompareFloat {
			widths = append(widths, 4, 8)
		}
		for i, width := range widths {
			if width > 8 || i > 0 && width <= len(run) {
				continue
			}
			if end >= width {
				places = append(places, number.Place{At: end - width, Width: width, Format: number.Little})
			}
			if width > 1 && at+width <= len(p.base) {
				places = append(places, number.Place{At: at, Width: width, Format: number.Big})
			}
		}
		if _, width := number.Varint.Read(p.base[at:], 0); width == len(run) {
			places = append(places, number.Place{At: at, Width: width, Format: number.Varint}, number.Place{At: at, Width: width, Format: number.BigVarint})
		}
	}
	return places
}

// attempt returns the base with a number changed, if that makes the operands equal.
func (p *problem) attempt(place number.Place, v uint64) []byte {
	input := place.Put(p.base, v)
	if r := p.measure(input); r.equal() {
		return input
	}
	return nil
}

// bySlope handles an operand that is a number xored with a constant, or a linear function of it.
func (p *problem) bySlope(place number.Place) []byte {
	v := place.Get(p.base)
	if solved := p.attempt(place, v^p.start.differingBits()); solved != nil {
		return solved
	}
	type line struct{ from, step uint64 }
	lines := []line{{v, 1}}
	if place.Format == number.Varint {
		lines = append(lines, line{v, 2}, line{v ^ 1, 2}) // zigzag keeps the sign in the low bit
	}
	for _, l := range lines {
		here := p.start
		if l.from != v {
			here = p.measure(place.Put(p.base, l.from))
		}
		there := p.measure(place.Put(p.base, l.from+l.step))
		slope := signExtend(uint64(p.difference(there)-p.difference(here)), p.size)
		steps, ok := divide(-p.difference(here), slope, p.size)
		if !here.seen || !there.seen || !ok {
			continue
		}
		if solved := p.attempt(place, (l.from+l.step*steps)&(math.MaxUint64>>(64-8*max(p.size, 4)))); solved != nil {
			return solved
		}
	}
	return nil
}

// byFactors handles an operand that is the product of two numbers, such as a width and a height.
func (p *problem) byFactors(places []number.Place) []byte {
	const maxFactor = 1 << 16
	if len(p.sources) == 4 && len(p.fields()) == 1 {
		for _, format := range [...]number.Format{number.Little, number.Big} {
			places = append(places, number.Place{At: p.sources[0], Width: 2, Format: format}, number.Place{At: p.sources[2], Width: 2, Format: format})
		}
	}
	a, b := p.start.numbers()
	for _, x := range places {
		for _, y := range places {
			product := x.Get(p.base) * y.Get(p.base)
			if x.End() > y.At || x.Format != y.Format || !x.Format.Fixed() || product == 0 || product != a && product != b {
				continue
			}
			want := a ^ b ^ product
			for factor := min(uint64(math.Sqrt(float64(want))), maxFactor); factor > 0; factor-- {
				if want%factor != 0 {
					continue
				}
				input := y.Put(x.Put(p.base, factor), want/factor)
				if r := p.measure(input); r.equal() {
					return input
				}
				break
			}
		}
	}
	return nil
}

// divide finds x for which x·by is a, in arithmetic that wraps at size bytes.
func divide(a, by int64, size int) (x uint64, ok bool) {
	twos := bits.TrailingZeros64(uint64(by))
	switch {
	case by == 0 || bits.TrailingZeros64(uint64(a)) < twos:
		return 0, false
	case a%by == 0:
		return uint64(a / by), true
	}
	// An odd number is its own inverse in 3 bits, and each step of Newton's method doubles the bits.
	odd := uint64(by >> twos)
	inverse := odd
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	return uint64(a>>twos) * inverse & (math.MaxUint64 >> (64 - 8*size + twos)), true
}

// byDescent moves a number by ever smaller steps, for as long as the operands come closer.
// That handles what rises or falls steadily: quotients, roots and floating point.
func (p *problem) byDescent(place number.Place) []byte {
	// Steps that change nothing mean that the number is not what moves the operand, or has no more to give.
	const textBits, patience = 48, 24
	top := textBits
	if place.Format.Fixed() {
		top = 8 * place.Width
	}
	v, best := place.Get(p.base), p.distance(p.start)
	for bit, idle := top-1, 0; bit >= 0 && (idle < patience || !place.Format.Fixed()); bit-- {
		idle++
		for _, step := range [...]uint64{1 << bit, -(1 << bit)} {
			input := place.Put(p.base, v+step)
			r := p.measure(input)
			if r.equal() {
				return input
			}
			if distance := p.distance(r); distance < best {
				v, best, idle = v+step, distance, 0
				break
			}
		}
	}
	return nil
}

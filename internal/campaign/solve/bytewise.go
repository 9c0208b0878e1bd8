package solve

import (
	"bytes"

	"spotfuzz/internal/target/abi"
)

// byBytes handles operands in which each byte comes from one byte of the input, and
// perhaps from those before it: by xor, by addition or, if costly, through any table.
func (p *problem) byBytes(costly bool) []byte {
	source := p.sourceOfEachByte()
	input, r := p.base, p.start
	for done := -1; !r.equal(); {
		wrong := commonPrefix(r.operands[0][:], r.operands[1][:])
		if !r.seen || wrong <= done || source[wrong] < 0 {
			return nil
		}
		corrected, after := p.correctByte(input, r, wrong, source[wrong])
		if corrected == nil && costly {
			corrected, costly = p.sweep(input, r, &source), false
			after = p.measure(corrected)
		}
		input, r, done = corrected, after, wrong
	}
	return input
}

// sourceOfEachByte gives, for each byte of the operands, the input's byte whose effect starts there, or -1.
func (p *problem) sourceOfEachByte() (source [abi.CompareBytes]int) {
	for i := range source {
		source[i] = -1
	}
	for _, at := range p.sources {
		trial := bytes.Clone(p.base)
		trial[at] ^= 1
		r := p.measure(trial)
		first := min(commonPrefix(r.operands[0][:], p.start.operands[0][:]), commonPrefix(r.operands[1][:], p.start.operands[1][:]))
		if r.seen && first < len(source) {
			source[first] = at
		}
	}
	return source
}

// correctByte returns an input whose operands agree in one more byte, or nil.
func (p *problem) correctByte(input []byte, r reading, wrong, at int) ([]byte, reading) {
	a, b, old := r.operands[0][wrong], r.operands[1][wrong], input[at]
	for _, guess := range [...]byte{old ^ a ^ b, old + a - b, old - a + b} {
		trial := bytes.Clone(input)
		trial[at] = guess
		after := p.measure(trial)
		if after.seen && commonPrefix(after.operands[0][:], after.operands[1][:]) > wrong {
			return trial, after
		}
	}
	return nil, reading{}
}

// sweep gives every value to all the sources of wrong bytes at once, and keeps for each the value that made it right.
func (p *problem) sweep(input []byte, r reading, source *[abi.CompareBytes]int) []byte {
	input = bytes.Clone(input)
	var wrong []int
	for i, at := range source {
		if at >= 0 && r.operands[0][i] != r.operands[1][i] {
			wrong = append(wrong, i)
		}
	}
	for v := 0; v < 256 && len(wrong) > 0; v++ {
		trial := bytes.Clone(input)
		for _, i := range wrong {
			trial[source[i]] = byte(v)
		}
		after, left := p.measure(trial), wrong[:0]
		for _, i := range wrong {
			if after.seen && after.operands[0][i] == after.operands[1][i] {
				input[source[i]] = byte(v)
			} else {
				left = append(left, i)
			}
		}
		wrong = left
	}
	return input
}

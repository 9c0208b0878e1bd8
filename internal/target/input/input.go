// Package input is what a program is given in one run: a list of typed parts.
// Package delivery gets each kind of part to the program.
package input

import (
	"bytes"
	"slices"
)

const (
	// MaxSize is the limit on an input, as it is stored.
	MaxSize = 64 << 20
	// UsualSize is how long the fuzzer lets inputs grow by default, as AFL++ does.
	UsualSize = 1 << 20
)

// Part is one file, message, option or the like.
type Part struct {
	Kind Kind
	// Name tells it from others of its kind. It has no NUL.
	Name string
	Data []byte
}

// IsLike reports whether two parts differ in their bytes at most.
func (p Part) IsLike(other Part) bool { return p.Kind == other.Kind && p.Name == other.Name }

// Input has the parts of one run, in the order in which they are given.
type Input struct{ Parts []Part }

// Flat appends the bytes of all parts to dst, end to end.
func (in Input) Flat(dst []byte) []byte {
	for _, part := range in.Parts {
		dst = append(dst, part.Data...)
	}
	return dst
}

// Clone returns a copy that shares nothing.
func (in Input) Clone() Input {
	parts := slices.Clone(in.Parts)
	for i := range parts {
		parts[i].Data = bytes.Clone(parts[i].Data)
	}
	return Input{parts}
}

// With returns an input that has data in place of the ith part's, and shares the other parts.
func (in Input) With(i int, data []byte) Input { return new(Arena).With(in, i, data) }

// Common is how many parts two inputs begin with in common.
func (in Input) Common(other Input) (n int) {
	for n < min(len(in.Parts), len(other.Parts)) && in.Parts[n].IsLike(other.Parts[n]) && bytes.Equal(in.Parts[n].Data, other.Parts[n].Data) {
		n++
	}
	return n
}

// Equal reports whether two inputs have the same parts.
func (in Input) Equal(other Input) bool {
	return len(in.Parts) == len(other.Parts) && in.Common(other) == len(in.Parts)
}

// Refit appends to dst the parts of changed, which is flat after some change. Flat must
// be what Flat gives. Boundaries before and after the change stay with their bytes, so
// only the parts that it touches differ in length.
func (in Input) Refit(dst []Part, flat, changed []byte) []Part {
	head, tail, shared := 0, 0, min(len(flat), len(changed))
	growth := len(changed) - len(flat)
	for growth != 0 && head < shared && flat[head] == changed[head] {
		head++
	}
	for growth != 0 && head+tail < shared && flat[len(flat)-1-tail] == changed[len(changed)-1-tail] {
		tail++
	}
	oldEnd, start := 0, 0
	for i, part := range in.Parts {
		oldEnd += len(part.Data)
		end := oldEnd
		switch {
		case i == len(in.Parts)-1:
			end = len(changed)
		case growth == 0 || oldEnd < head:
		case oldEnd == head && (head+tail < len(flat) || bytes.HasSuffix(part.Data, []byte("\n"))):
			// Bytes inserted between two parts lengthen the first, unless it is a finished line.
		case oldEnd >= len(flat)-tail:
			end += growth
		default:
			end = min(oldEnd, len(changed)-tail)
		}
		part.Data = changed[start:end:end]
		dst, start = append(dst, part), end
	}
	return dst
}

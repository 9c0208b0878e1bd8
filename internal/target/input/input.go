// Package input is what a program is given in one run: a list of typed parts.
// Package delivery has the kinds of part, and gets each to the program.
package input

const (
	// MaxSize is the limit on an input, as it is stored.
	MaxSize = 64 << 20
	// UsualSize is how long the fuzzer lets inputs grow by default, as AFL++ does.
	UsualSize = 1 << 20
)

// Kind says how a part reaches the program.
type Kind string

// Part is one file, message or the like.
type Part struct {
	Kind Kind
	Data []byte
}

// Input has the parts of one run, in the order in which they are given.
type Input struct{ Parts []Part }

// Flat appends the bytes of all parts to dst, end to end.
func (in Input) Flat(dst []byte) []byte {
	for _, part := range in.Parts {
		dst = append(dst, part.Data...)
	}
	return dst
}

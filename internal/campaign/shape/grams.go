package shape

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// gram is the shortest run of equal bytes that is believed to be the same bytes.
const gram = 4

// gramIndex finds the places at which an input may hold a gram.
type gramIndex struct {
	heads []int32 // by hash: 1 + the first place of such a gram
	next  []int32 // by place: 1 + the next place with the same hash
	shift int
}

func (x *gramIndex) reset(data []byte) {
	const mostBits = 18 // a megabyte; a longer input has longer chains
	size := min(bits.Len(uint(len(data)))+2, mostBits)
	x.heads, x.shift = append(x.heads[:0], make([]int32, 1<<size)...), 32-size
	x.next = slices.Grow(x.next[:0], len(data))[:len(data)]
	for at := len(data) - gram; at >= 0; at-- {
		head := x.head(data[at:])
		x.next[at], *head = *head, int32(at+1)
	}
}

func (x *gramIndex) head(text []byte) *int32 {
	return &x.heads[binary.LittleEndian.Uint32(text)*0x9e3779b1>>x.shift]
}

// places yields, in order, the offsets of the gram that text starts with, and a few others.
func (x *gramIndex) places(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for place := *x.head(text); place != 0 && yield(int(place-1)); {
			place = x.next[place-1]
		}
	}
}

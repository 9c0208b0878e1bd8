package solve

import "encoding/binary"

func signExtend(v uint64, width int) int64 { return int64(v<<(64-8*width)) >> (64 - 8*width) }

// fits reports whether an operand can be a narrower field that was widened with zeros or with its sign.
func fits(v uint64, width, field int) bool {
	return field == width || v>>(8*field) == 0 || signExtend(v, field) == signExtend(v, width)
}

// layout is a way to store an integer.
type layout struct {
	size      int
	bigEndian bool
}

// layouts has the widest first, since they match by chance the least.
var layouts = []layout{{8, false}, {8, true}, {4, false}, {4, true}, {3, false}, {3, true}, {2, false}, {2, true}, {1, false}}

func (l layout) encode(room *[8]byte, v uint64) []byte {
	if l.bigEndian {
		binary.BigEndian.PutUint64(room[:], v)
		return room[8-l.size:]
	}
	binary.LittleEndian.PutUint64(room[:], v)
	return room[:l.size]
}

func (l layout) decode(data []byte) uint64 {
	var room [8]byte
	if l.bigEndian {
		copy(room[8-l.size:], data)
		return binary.BigEndian.Uint64(room[:])
	}
	copy(room[:l.size], data)
	return binary.LittleEndian.Uint64(room[:])
}

package input

import "slices"

// Arena is memory in which many inputs are built without allocating. They last until
// Reset. What does not fit, and so everything in a zero Arena, goes on the heap.
// Assigning an earlier copy of an Arena to it drops what has been built since.
type Arena struct {
	bytes []byte
	used  int
	parts []Part
}

// Reset empties the arena, and gives it room for size bytes.
func (a *Arena) Reset(size int) {
	if len(a.bytes) < size {
		a.bytes = make([]byte, size)
	}
	a.used, a.parts = 0, a.parts[:0]
}

// Used is how many bytes have been kept.
func (a *Arena) Used() int { return a.used }

// Room is an empty slice to append a part's bytes to.
func (a *Arena) Room() []byte { return a.bytes[min(a.used, len(a.bytes)):][:0] }

// Keep holds on to what has been built in Room.
func (a *Arena) Keep(built []byte) []byte {
	a.used += len(built)
	return slices.Clip(built)
}

// Copy keeps a copy of data.
func (a *Arena) Copy(data []byte) []byte { return a.Keep(append(a.Room(), data...)) }

// Input makes an input with a copy of the list of parts. It shares their bytes.
func (a *Arena) Input(parts []Part) Input {
	a.parts = append(a.parts, parts...)
	return Input{slices.Clip(a.parts[len(a.parts)-len(parts):])}
}

// With makes an input that has data in place of the ith part's, and shares the other parts.
func (a *Arena) With(in Input, i int, data []byte) Input {
	in = a.Input(in.Parts)
	in.Parts[i].Data = data
	return in
}

package input

import (
	"bytes"
	"encoding/binary"
)

// Form says which inputs a program takes, and how one is stored. A single part is
// stored as it is. A list is stored in AFLNet's replayable form, in which each part
// follows its length, as 32 bits in little-endian order. Other fuzzers can read both.
type Form struct {
	Kind Kind
	// List is set if an input has any number of parts, and not exactly one.
	List bool
}

const headerSize = 4

// Of makes an input with these parts.
func (f Form) Of(parts ...[]byte) (in Input) {
	for _, data := range parts {
		in.Parts = append(in.Parts, Part{f.Kind, data})
	}
	return in
}

// Parse reads a stored input, whose memory the parts share. It reuses room for the list
// of them. Any bytes are an input, as they are to the simulated kernel: a part that is
// cut short is what there is of it, and a length that is cut short is ignored.
func (f Form) Parse(room []Part, stored []byte) Input {
	if room = room[:0]; !f.List {
		return Input{append(room, Part{f.Kind, stored})}
	}
	for len(stored) >= headerSize {
		body := stored[headerSize:]
		size := min(int(binary.LittleEndian.Uint32(stored)), len(body))
		room, stored = append(room, Part{f.Kind, body[:size:size]}), body[size:]
	}
	return Input{room}
}

// Exact reports whether stored is just what Append writes for some input, with nothing cut short.
func (f Form) Exact(stored []byte) bool { return bytes.Equal(f.Bytes(f.Parse(nil, stored)), stored) }

// Append appends the stored form of an input to dst.
func (f Form) Append(dst []byte, in Input) []byte {
	for _, part := range in.Parts {
		if f.List {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(len(part.Data)))
		}
		dst = append(dst, part.Data...)
	}
	return dst
}

// Bytes returns the stored form of an input, which may share its memory.
func (f Form) Bytes(in Input) []byte {
	if !f.List && len(in.Parts) == 1 {
		return in.Parts[0].Data
	}
	return f.Append(make([]byte, 0, f.Size(in)), in)
}

// Size is the length of an input's stored form.
func (f Form) Size(in Input) (size int) {
	for _, part := range in.Parts {
		size += f.overhead() + len(part.Data)
	}
	return size
}

// Cut shortens an input, in place, so that its stored form has at most limit bytes.
// The part that reaches the limit is cut there.
func (f Form) Cut(in Input, limit int) Input {
	for i := range in.Parts {
		part := &in.Parts[i]
		if limit -= f.overhead(); f.List && limit < min(len(part.Data), 1) {
			return Input{in.Parts[:i]}
		}
		part.Data = part.Data[:min(len(part.Data), limit)]
		limit -= len(part.Data)
	}
	return in
}

func (f Form) overhead() int {
	if f.List {
		return headerSize
	}
	return 0
}

// Package number reads and writes the forms in which inputs store unsigned integers.
package number

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

// Format is one way to store a number. The values are stored.
type Format uint8

// The formats. The first two have a fixed width; in the others it follows from the value.
const (
	Little Format = iota
	Big
	Varint    // LEB128: seven bits a byte, the lowest first
	BigVarint // seven bits a byte, the highest first, as in MIDI and SQLite
	BER       // ASN.1's length: one byte below 128, or a count of big-endian bytes
	Decimal
)

// maxDigits always fit 64 bits.
const maxDigits = 19

// Fixed reports whether a number keeps its width whatever its value.
func (f Format) Fixed() bool { return f <= Big }

// Read returns the number at the start of data and its width, which is 0 if there
// is none. Only the fixed formats use the given width.
func (f Format) Read(data []byte, width int) (v uint64, size int) {
	switch {
	case len(data) == 0 || f.Fixed() && len(data) < width:
		return 0, 0
	case f.Fixed():
		for i, b := range data[:width] {
			if f == Big {
				i = width - 1 - i
			}
			v |= uint64(b) << (8 * i)
		}
		return v, width
	case f == Varint:
		v, size = binary.Uvarint(data)
		return v, max(size, 0)
	case f == BigVarint:
		for i, b := range data[:min(len(data), binary.MaxVarintLen64)] {
			v = v<<7 | uint64(b&0x7f)
			if b < 0x80 {
				return v, i + 1
			}
		}
		return 0, 0
	case f == BER:
		return readBER(data)
	}
	for size < min(len(data), maxDigits) && data[size]-'0' < 10 {
		v, size = v*10+uint64(data[size]-'0'), size+1
	}
	return v, size
}

func readBER(data []byte) (v uint64, size int) {
	if data[0] < 0x80 {
		return uint64(data[0]), 1
	}
	width := int(data[0] & 0x7f)
	if width == 0 || width > 8 || width >= len(data) {
		return 0, 0
	}
	v, _ = Big.Read(data[1:], width)
	return v, 1 + width
}

// Append writes v in the form of old, the bytes that it replaces: at the same
// width if that is fixed, or if old is padded with zeros.
func (f Format) Append(dst []byte, v uint64, old []byte) []byte {
	start := len(dst)
	switch f {
	case Little, Big:
		dst = binary.LittleEndian.AppendUint64(dst, v)[:start+len(old)]
		if f == Big {
			slices.Reverse(dst[start:])
		}
	case Varint:
		dst = binary.AppendUvarint(dst, v)
	case BigVarint:
		for shift := max(bits.Len64(v)-1, 0) / 7 * 7; shift > 0; shift -= 7 {
			dst = append(dst, byte(v>>shift)|0x80)
		}
		dst = append(dst, byte(v)&0x7f)
	case BER:
		if v < 0x80 {
			return append(dst, byte(v))
		}
		width := (bits.Len64(v) + 7) / 8
		dst = Big.Append(append(dst, 0x80|byte(width)), v, make([]byte, 8)[:width])
	case Decimal:
		dst = strconv.AppendUint(dst, v, 10)
		for len(old) > 1 && old[0] == '0' && len(dst)-start < len(old) {
			dst = slices.Insert(dst, start, '0')
		}
	}
	return dst
}

// Place is where an input holds a number.
type Place struct {
	At, Width int
	Format    Format
}

// End is the offset after the number.
func (p Place) End() int { return p.At + p.Width }

// Get reads the number.
func (p Place) Get(data []byte) uint64 {
	v, _ := p.Format.Read(data[p.At:p.End()], p.Width)
	return v
}

// Put returns a copy of data with v in the number's place.
func (p Place) Put(data []byte, v uint64) []byte {
	return slices.Concat(data[:p.At], p.Format.Append(nil, v, data[p.At:p.End()]), data[p.End():])
}

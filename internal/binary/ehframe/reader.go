// Package ehframe reads the unwind tables of ELF files, and writes those of x86-64:
// .eh_frame, .eh_frame_hdr and the language-specific data areas.
package ehframe

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Memory gives the bytes of a file as they are loaded.
type Memory interface {
	// At returns the bytes from addr to the end of its segment, or none.
	At(addr uint64) []byte
	// Format gives the byte order, and the size of an address.
	Format() (order binary.ByteOrder, wordSize int)
}

// Pointer encodings, DW_EH_PE_*.
const (
	encAbsolute = 0x00
	encULEB     = 0x01
	encUData2   = 0x02
	encUData4   = 0x03
	encUData8   = 0x04
	encSLEB     = 0x09
	encSData2   = 0x0a
	encSData4   = 0x0b
	encSData8   = 0x0c
	encPCRel    = 0x10
	encDataRel  = 0x30
	encIndirect = 0x80
	encOmit     = 0xff
)

var errShort = errors.New("unwind data is cut short")

// reader walks bytes that lie at a known address. After its first error it yields zeros.
type reader struct {
	format
	data []byte
	addr uint64
	err  error
}

// format is how numbers are stored. The zero value is x86-64's.
type format struct{ bigEndian, narrow bool }

func readAt(mem Memory, addr uint64) *reader {
	order, wordSize := mem.Format()
	return &reader{format: format{order == binary.BigEndian, wordSize == 4}, data: mem.At(addr), addr: addr}
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.data = nil
}

func (r *reader) bytes(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail(errShort)
		return nil
	}
	b := r.data[:n]
	r.data, r.addr = r.data[n:], r.addr+n
	return b
}

// sub splits off the next n bytes.
func (r *reader) sub(n uint64) *reader {
	addr := r.addr
	data := r.bytes(n)
	return &reader{r.format, data, addr, r.err}
}

func (r *reader) unsigned(size uint64) uint64 {
	var raw [8]byte
	copy(raw[:], r.bytes(size))
	if r.bigEndian {
		return binary.BigEndian.Uint64(raw[:]) >> (64 - 8*size)
	}
	return binary.LittleEndian.Uint64(raw[:])
}

func (r *reader) u8() byte {
	if len(r.data) == 0 {
		r.fail(errShort)
		return 0
	}
	return r.bytes(1)[0]
}

func (r *reader) leb() (value uint64, bits uint) {
	for {
		b := r.u8()
		value |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return value, min(bits, 64)
		}
	}
}

func (r *reader) uleb() uint64 {
	value, _ := r.leb()
	return value
}

func (r *reader) sleb() int64 {
	value, bits := r.leb()
	return int64(value) << (64 - bits) >> (64 - bits)
}

// pointer reads an encoded pointer, without following an indirect one. As in
// the unwinder, 0 stays 0 under any encoding.
func (r *reader) pointer(enc byte) uint64 {
	at := r.addr
	var v uint64
	if r.narrow && enc&0x0f == encAbsolute {
		enc |= encSData4
	}
	switch enc & 0x0f {
	case encAbsolute, encUData8, encSData8:
		v = r.unsigned(8)
	case encULEB:
		v = r.uleb()
	case encSLEB:
		v = uint64(r.sleb())
	case encUData2:
		v = r.unsigned(2)
	case encSData2:
		v = uint64(int16(r.unsigned(2)))
	case encUData4:
		v = r.unsigned(4)
	case encSData4:
		v = uint64(int32(r.unsigned(4)))
	default:
		r.fail(fmt.Errorf("unknown pointer encoding %#x", enc))
	}
	switch {
	case enc&0x70 > encPCRel:
		r.fail(fmt.Errorf("unsupported pointer encoding %#x", enc))
	case enc&encPCRel != 0 && v != 0:
		v += at
	}
	if r.narrow {
		return uint64(uint32(v))
	}
	return v
}

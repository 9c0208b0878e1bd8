// Package checksum has the checksums and digests that file formats and protocols use.
package checksum

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"hash/crc64"
	"hash/fnv"
)

// State is a sum in progress: the part of hash.Hash that all of them have.
type State interface {
	Write(data []byte) (int, error)
	// Sum appends the sum, highest byte first, and leaves the state as it is.
	Sum(dst []byte) []byte
	Reset()
}

// Algorithm is one way to sum bytes.
type Algorithm struct {
	Name string
	Size int
	// Strong is set if a match of the sum is no accident: it is wide, and its values are evenly spread.
	Strong bool
	New    func() State
}

// ID is an index in Algorithms. IDs are stored, so new algorithms go at the end.
type ID uint8

// The algorithms that compressed formats use.
const (
	CRC32 ID = iota
	Adler32
)

// Algorithms lists the sums that are recognised.
var Algorithms = []Algorithm{
	CRC32:   standard("CRC-32", crc32.NewIEEE),
	Adler32: {"Adler-32", adler32.Size, false, func() State { return adler32.New() }}, // of zeros, it is two small numbers
	standard("CRC-32C", func() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }),
	standard("CRC-64/XZ", func() hash.Hash64 { return crc64.New(crc64.MakeTable(crc64.ECMA)) }),
	standard("FNV-1 32", fnv.New32), standard("FNV-1a 32", fnv.New32a),
	standard("FNV-1 64", fnv.New64), standard("FNV-1a 64", fnv.New64a),
	standard("MD5", md5.New), standard("SHA-1", sha1.New), standard("SHA-256", sha256.New), standard("SHA-512", sha512.New),

	// The parameters are those of Greg Cook's catalogue of CRCs.
	reflectedCRC("CRC-32/JAMCRC", 4, 0xedb88320, 0xffffffff, 0),
	forwardCRC("CRC-32/BZIP2", 4, 0x04c11db7, 0xffffffff, 0xffffffff),
	forwardCRC("CRC-32/MPEG-2", 4, 0x04c11db7, 0xffffffff, 0),
	forwardCRC("CRC-32 of Ogg", 4, 0x04c11db7, 0, 0),
	forwardCRC("CRC-16/IBM-3740", 2, 0x1021, 0xffff, 0),
	forwardCRC("CRC-16/XMODEM", 2, 0x1021, 0, 0),
	forwardCRC("CRC-16/UMTS", 2, 0x8005, 0, 0),
	reflectedCRC("CRC-16/ARC", 2, 0xa001, 0, 0),
	reflectedCRC("CRC-16/MODBUS", 2, 0xa001, 0xffff, 0),
	reflectedCRC("CRC-16/KERMIT", 2, 0x8408, 0, 0),
	reflectedCRC("CRC-16/IBM-SDLC", 2, 0x8408, 0xffff, 0xffff),
	forwardCRC("CRC-8/SMBUS", 1, 0x07, 0, 0),
	reflectedCRC("CRC-8/MAXIM-DOW", 1, 0x8c, 0, 0),

	polynomial("sum of bytes in 32 bits", 4, 0, 1), polynomial("sum of bytes in 16 bits", 2, 0, 1), polynomial("sum of bytes", 1, 0, 1),
	polynomial("Java's hash", 4, 0, 31), polynomial("djb2", 4, 5381, 33), polynomial("sdbm", 4, 0, 65599),
	bytewise("negated sum of bytes", 1, 0, func(sum uint64, _ int, b byte) uint64 { return sum - uint64(b) }, nil),
	bytewise("inverted sum of bytes", 1, 0xff, func(sum uint64, _ int, b byte) uint64 { return sum - uint64(b) }, nil),
	bytewise("xor of bytes", 1, 0, func(sum uint64, _ int, b byte) uint64 { return sum ^ uint64(b) }, nil),
	bytewise("sum of big-endian words", 4, 0, func(sum uint64, i int, b byte) uint64 { return sum + uint64(b)<<(24-i%4*8) }, nil),
	bytewise("Fletcher-16", 2, 0, fletcher16, nil),
	bytewise("Internet checksum", 2, 0, func(sum uint64, i int, b byte) uint64 { return sum + uint64(b)<<(8-i%2*8) }, foldAndInvert),
}

func standard[H hash.Hash](name string, start func() H) Algorithm {
	return Algorithm{name, start().Size(), true, func() State { return start() }}
}

// Summer computes any of the sums, and reuses their states. One goroutine uses it at a time.
type Summer struct {
	states map[ID]State
	sum    []byte
}

// Sum returns the sum of the parts, end to end. The next call reuses its memory.
func (s *Summer) Sum(id ID, parts ...[]byte) []byte {
	if s.states == nil {
		s.states = map[ID]State{}
	}
	if s.states[id] == nil {
		s.states[id] = Algorithms[id].New()
	}
	state := s.states[id]
	state.Reset()
	for _, part := range parts {
		_, _ = state.Write(part) // a hash never fails
	}
	s.sum = state.Sum(s.sum[:0])
	return s.sum
}

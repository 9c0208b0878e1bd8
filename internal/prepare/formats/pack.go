package formats

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// stamp is the date of everything that has one, in Unix's form and as DOS's time and date.
const (
	stamp    = 1577934246 // 2020-01-02 03:04:06 UTC
	dosStamp = (40<<9|1<<5|2)<<16 | 3<<11 | 4<<5 | 3
	// windowsStamp counts tenths of microseconds from 1601.
	windowsStamp = (stamp + 11644473600) * 10_000_000
)

var date = time.Unix(stamp, 0).UTC()

// prose is the contents of archives. It has repeats for a compressor to find, and is long enough to earn a Huffman table.
const prose = `The ferry leaves at seven, and the ferry returns at nine. In winter the ferry leaves at eight.
Tickets are sold on the pier, and tickets are sold on the ferry. Bicycles travel free; horses pay half.
In fog the ferry waits at the pier until the bell on the far side of the river is heard three times.
The ferry leaves at seven, and the ferry returns at nine. Nobody has asked the river what it thinks.
`

// be packs numbers in big-endian order. Each digit of widths is the size of one, in bytes. Spaces are for the reader.
func be(widths string, values ...int) string { return pack(widths, values, slices.Reverse) }

// le is be for little-endian order.
func le(widths string, values ...int) string { return pack(widths, values, func([]byte) {}) }

// pack repeats the last width if there are more values.
func pack(widths string, values []int, order func([]byte)) string {
	widths = strings.ReplaceAll(widths, " ", "")
	if len(values) < len(widths) {
		panic(fmt.Sprintf("%d values for the widths %q", len(values), widths))
	}
	var out []byte
	for i, value := range values {
		field := make([]byte, widths[min(i, len(widths)-1)]-'0')
		for j := range field {
			field[j] = byte(value >> (8 * j))
		}
		order(field)
		out = append(out, field...)
	}
	return string(out)
}

func u8(values ...int) string { return le("1", values...) }

func zeros(n int) string { return strings.Repeat("\x00", n) }

// field fills s up to n bytes with zeros.
func field(s string, n int) string { return s + zeros(n-len(s)) }

// aligned fills s with zeros up to a multiple of n.
func aligned(s string, n int) string { return s + zeros((n-len(s)%n)%n) }

// counted puts the length of s before it, in one byte.
func counted(s string) string { return u8(len(s)) + s }

// wide is s in UTF-16.
func wide(order func(string, ...int) string, s string) (out string) {
	for _, unit := range utf16.Encode([]rune(s)) {
		out += order("2", int(unit))
	}
	return out
}

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

// each joins what part gives for 0 to n-1.
func each(n int, part func(i int) string) string {
	var out strings.Builder
	for i := range n {
		out.WriteString(part(i))
	}
	return out.String()
}

// noise is n bytes that depend on seed alone.
func noise(n, seed int) string {
	source := rand.NewPCG(uint64(seed), 1)
	return each(n, func(int) string { return u8(int(source.Uint64())) })
}

// ramp is n bytes that rise in steps, and so compress.
func ramp(n int) string { return each(n, func(i int) string { return u8(i / 3 * 20) }) }

// bits spells the low n bits of value, the highest first. Streams of bits are built as such text, in which spaces mean nothing.
func bits(n, value int) string {
	return each(n, func(i int) string { return u8('0' + value>>(n-1-i)&1) })
}

// lowBits takes pairs of a width and a value, and spells each with its lowest bit first.
func lowBits(pairs ...int) (out string) {
	for pair := range slices.Chunk(pairs, 2) {
		out += each(pair[0], func(i int) string { return bits(1, pair[1]>>i) })
	}
	return out
}

// highFirst packs spelt bits into bytes from the top down, and fills the last with zeros.
func highFirst(spelt string) string { return packBits(spelt, 7) }

// lowFirst is highFirst from the bottom up.
func lowFirst(spelt string) string { return packBits(spelt, 0) }

func packBits(spelt string, first int) string {
	spelt = strings.ReplaceAll(spelt, " ", "")
	out := make([]byte, (len(spelt)+7)/8)
	for i := range len(spelt) {
		out[i/8] |= (spelt[i] - '0') << (i%8 ^ first)
	}
	return string(out)
}

func crc(s string) int { return int(crc32.ChecksumIEEE([]byte(s))) }

// crcHighFirst is a CRC that is not reflected, as those of media formats are.
func crcHighFirst(width, polynomial, sum int, s string) int {
	for i := range len(s) {
		sum ^= int(s[i]) << (width - 8)
		for range 8 {
			sum = (sum<<1 ^ sum>>(width-1)*polynomial) & (1<<width - 1)
		}
	}
	return sum
}

// sum adds s up as big-endian words of a size.
func sum(s string, size int) (total int) {
	for i := range len(s) {
		total += int(s[i]) << (8 * (size - 1 - i%size))
	}
	return total
}

// patch returns s with other bytes at an offset.
func patch(s string, offset int, with string) string { return s[:offset] + with + s[offset+len(with):] }

// layout is a file whose pieces refer to each other's places.
type layout struct {
	data     string
	at, size map[string]int
}

// laidOut calls write until the places have settled, so that a piece may refer to a later one.
func laidOut(write func(*layout)) string {
	l := &layout{at: map[string]int{}, size: map[string]int{}}
	for last := ""; ; last = l.data {
		l.data = ""
		if write(l); l.data == last {
			return last
		}
	}
}

// add appends a piece, at a multiple of align.
func (l *layout) add(name string, align int, piece string) {
	l.data = aligned(l.data, align)
	l.at[name], l.size[name] = len(l.data), len(piece)
	l.data += piece
}

// must is for the library's writers, which cannot fail on our constants and write to memory.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

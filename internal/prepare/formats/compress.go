package formats

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"hash/crc64"
	"io"
	mathbits "math/bits"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// through passes s through a compressor.
func through(s string, open func(io.Writer) io.WriteCloser) string {
	var out strings.Builder
	w := open(&out)
	must(io.WriteString(w, s))
	check(w.Close())
	return out.String()
}

func deflated(s string) string {
	return through(s, func(w io.Writer) io.WriteCloser { return must(flate.NewWriter(w, flate.DefaultCompression)) })
}

func zlibbed(s string) string {
	return through(s, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) })
}

func zlibText() string { return zlibbed(prose) }

func gzipText() string {
	return through(prose, func(w io.Writer) io.WriteCloser {
		z := gzip.NewWriter(w)
		z.Name, z.Comment, z.Extra, z.ModTime = "ferry.txt", "a comment", []byte("SF\x02\x00ok"), date
		return z
	})
}

// zstdText is long enough for coded literals and sequences.
func zstdText() string {
	return through(prose+markdownText, func(w io.Writer) io.WriteCloser {
		return must(zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16)))
	})
}

// longestMatch looks for the text at s[at:] earlier in s.
func longestMatch(s string, at, limit int) (length, distance int) {
	for from := range at {
		n := 0
		for n < limit && at+n < len(s) && s[from+n] == s[at+n] {
			n++
		}
		if n >= length {
			length, distance = n, at-from
		}
	}
	return length, distance
}

func lz4Text() string {
	const leastMatch, tail = 4, 12 // a block ends in literals
	excess := func(n int) string {
		if n < 15 {
			return ""
		}
		return strings.Repeat("\xff", (n-15)/255) + u8((n-15)%255)
	}
	block, done := "", 0
	for at := 0; at < len(prose)-tail; at++ {
		if n, distance := longestMatch(prose[:len(prose)-tail], at, len(prose)); n >= leastMatch {
			block += u8(min(at-done, 15)<<4|min(n-leastMatch, 15)) + excess(at-done) + prose[done:at] + le("2", distance) + excess(n-leastMatch)
			done = at + n
			at = done - 1
		}
	}
	block += u8(min(len(prose)-done, 15)<<4) + excess(len(prose)-done) + prose[done:]
	const descriptor = "\x60\x40\x82" // independent blocks of 64 KiB, and the hash of that
	return le("4", 0x184d2204) + descriptor + le("4", len(block)) + block + le("4", 1<<31|4) + "End." + le("4", 0)
}

// bzip2Text relies on the text's having no byte four times in a row.
func bzip2Text() string {
	var rotations []string
	for i := range len(prose) {
		rotations = append(rotations, prose[i:]+prose[:i])
	}
	slices.Sort(rotations)
	recent := slices.Compact(slices.Sorted(slices.Values([]byte(prose))))
	groups, members := "", ""
	for group := range 16 {
		used := each(16, func(i int) string { return bits(1, min(1, strings.Count(prose, u8(16*group+i)))) })
		if groups += bits(1, min(1, strings.Count(used, "1"))); strings.Contains(used, "1") {
			members += used
		}
	}
	var symbols []int
	run := 0
	endRun := func() {
		for ; run > 0; run = (run - 1) / 2 {
			symbols = append(symbols, (run-1)%2)
		}
	}
	for _, rotation := range rotations {
		last := rotation[len(rotation)-1]
		rank := slices.Index(recent, last)
		if rank == 0 {
			run++
			continue
		}
		endRun()
		symbols, recent = append(symbols, rank+1), slices.Insert(slices.Delete(recent, rank, rank+1), 0, last)
	}
	endRun()
	alphabet := len(recent) + 2
	symbols = append(symbols, alphabet-1)
	// The first symbols have codes one bit shorter than the rest, which makes the code complete.
	width := mathbits.Len(uint(alphabet))
	short, selectors := 1<<width-alphabet, (len(symbols)+49)/50
	table := bits(5, width-1) + strings.Repeat("0", short) + "10" + strings.Repeat("0", alphabet-short)
	sum := bits(32, ^crcHighFirst(32, 0x04c11db7, 1<<32-1, prose))
	return "BZh1" + highFirst(bits(48, 0x314159265359)+sum+"0"+bits(24, slices.Index(rotations, prose))+groups+members+
		bits(3, 2)+bits(15, selectors)+strings.Repeat("10", selectors)+table+table+
		each(len(symbols), func(i int) string {
			if symbols[i] < short {
				return bits(width-1, symbols[i])
			}
			return bits(width, symbols[i]+short)
		})+bits(48, 0x177245385090)+sum)
}

func lzmaText() string { return lzmaProperties + le("8", len(prose)) + lzma(prose) }

// varint has seven bits in each byte, the lowest first.
func varint(n int) string {
	if n < 128 {
		return u8(n)
	}
	return u8(n|128) + varint(n>>7)
}

// xzText has a compressed chunk and a plain one.
func xzText() string {
	const plain, flags = "End.\n", "\x00\x04" // CRC-64
	summed := func(s string) string { return s + le("4", crc(s)) }
	packed := lzma(prose)
	block := summed(aligned(u8(2, 0, 0x21, 1, 8), 4)) + be("122", 0xe0, len(prose)-1, len(packed)-1) + lzmaProperties[:1] + packed + be("12", 2, len(plain)-1) + plain + u8(0)
	index := summed(aligned(u8(0, 1)+varint(len(block)+8)+varint(len(prose+plain)), 4))
	footer := le("4", len(index)/4-1) + flags
	return "\xfd7zXZ\x00" + summed(flags) + aligned(block, 4) + le("8", int(crc64.Checksum([]byte(prose+plain), crc64.MakeTable(crc64.ECMA)))) +
		index + le("4", crc(footer)) + footer + "YZ"
}

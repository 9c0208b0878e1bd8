package formats

import (
	"image"
	"image/jpeg"
	"strings"
)

func segment(marker int, body string) string { return be("112", 0xff, marker, len(body)+2) + body }

const startOfImage, endOfImage = "\xff\xd8", "\xff\xd9"

// jpegPlain has nothing but a picture, with subsampled colour.
func jpegPlain(size int) string {
	picture := image.NewRGBA(image.Rect(0, 0, size, size))
	copy(picture.Pix, ramp(len(picture.Pix)))
	var out strings.Builder
	check(jpeg.Encode(&out, picture, &jpeg.Options{Quality: 40}))
	return out.String()
}

func jfif() string { return segment(0xe0, "JFIF\x00"+be("21 22 11", 0x101, 1, 72, 72, 0, 0)) }

// jpegBaseline has the metadata of a camera's picture.
func jpegBaseline() string {
	iptc := "\x1c\x02\x00" + be("22", 2, 4) + "\x1c\x02\x05" + be("2", 6) + "Ferry."
	return startOfImage + jfif() + segment(0xe1, "Exif\x00\x00"+exif(jpegProgressive())) + segment(0xe1, "http://ns.adobe.com/xap/1.0/\x00"+xmpText) +
		segment(0xed, "Photoshop 3.0\x008BIM"+be("224", 0x404, 0, len(iptc))+aligned(iptc, 2)) + segment(0xfe, "a comment") + jpegPlain(24)[len(startOfImage):]
}

// jpegProgressive has four blocks in each of three channels, refined once, with a restart after every two.
func jpegProgressive() string {
	// All codes have four bits, so a symbol's code is its index.
	table := func(class int, symbols string) string {
		return segment(0xc4, field(u8(class<<4, 0, 0, 0, len(symbols)), 17)+symbols)
	}
	const endOfBlock, next1, next2, skipThen1 = "0000", "0001", "0010", "0011"
	scan := func(channels string, from, to, approximation int, unit string) string {
		two := strings.ReplaceAll(unit+unit, " ", "")
		coded := highFirst(two + strings.Repeat("1", -len(two)&7))
		return segment(0xda, u8(len(channels)/2)+channels+u8(from, to, approximation)) + coded + "\xff\xd0" + coded
	}
	all := u8(1, 0, 2, 0, 3, 0)
	return startOfImage + jfif() + segment(0xdb, u8(0)+strings.Repeat("\x10", 64)) +
		segment(0xc2, be("1221", 8, side, side, 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0)) +
		table(0, u8(0, 1, 2, 3, 4, 5)) + table(1, u8(0, 0x01, 0x02, 0x11, 0x10, 0xf0)) + segment(0xdd, be("2", 2)) +
		scan(all, 0, 0, 0x01, "0011 101 0010 01 0001 1") +
		each(3, func(c int) string { return scan(u8(c+1, 0), 1, 63, 0x01, next2+"10"+skipThen1+"0"+endOfBlock) }) +
		scan(all, 0, 0, 0x10, "101") +
		each(3, func(c int) string { return scan(u8(c+1, 0), 1, 63, 0x10, next1+"1 0"+endOfBlock+"1") }) + endOfImage
}

// box is the record of JPEG 2000 and of MP4.
func box(kind string, body ...string) string {
	joined := strings.Join(body, "")
	return be("4", 8+len(joined)) + kind + joined
}

// jpeg2000 has three channels and two resolutions, with one code block in each band.
func jpeg2000() string {
	packet := func(bands, seed int) string {
		const block = "1 001 1101 0 01000" // included, two empty bit planes, four passes, eight bytes
		return highFirst("1"+strings.Repeat(block, bands)) + strings.ReplaceAll(noise(8*bands, seed), "\xff", "\x7f")
	}
	packets := each(3, func(c int) string { return packet(1, c) }) + each(3, func(c int) string { return packet(3, c) })
	stream := "\xff\x4f" + segment(0x51, be("2 44444444 2", 0, side, side, 0, 0, side, side, 0, 0, 3)+strings.Repeat(u8(7, 1, 1), 3)) +
		segment(0x52, be("1 121 11111", 0, 0, 1, 1, 1, 4, 4, 0, 1)) + segment(0x5c, u8(0x40, 0x40, 0x48, 0x48, 0x50)) + segment(0x64, be("2", 1)+"a comment") +
		segment(0x90, be("2411", 0, 14+len(packets), 0, 1)) + "\xff\x93" + packets + endOfImage
	return box("jP  ", "\r\n\x87\n") + box("ftyp", "jp2 ", zeros(4), "jp2 ") +
		box("jp2h", box("ihdr", be("442 1111", side, side, 3, 7, 7, 0, 0)), box("colr", be("1114", 1, 0, 0, 16)),
			box("cdef", be("2", 3, 0, 0, 1, 1, 0, 2, 2, 0, 3))) + box("jp2c", stream)
}

package formats

import (
	"compress/lzw"
	"io"
	"strings"
)

// side is the width and height of most pictures. It is the least that fills a macroblock or a tile.
const side = 16

func pngChunk(kind, body string) string {
	return be("4", len(body)) + kind + body + be("4", crc(kind+body))
}

// pngRows uses each filter in turn.
func pngRows(rows, rowBytes int) string {
	return each(rows, func(y int) string { return u8(y%5) + ramp(rowBytes + y)[y:] })
}

func png(header, before, rows, after string) string {
	data := zlibbed(rows)
	return "\x89PNG\r\n\x1a\n" + pngChunk("IHDR", be("44", side, side)+header) + before +
		pngChunk("IDAT", data[:len(data)/2]) + pngChunk("IDAT", data[len(data)/2:]) + after + pngChunk("IEND", "")
}

func pngRGB() string {
	return png(u8(8, 6, 0, 0, 0),
		pngChunk("gAMA", be("4", 45455))+pngChunk("cHRM", be("4", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000))+
			pngChunk("iCCP", "profile\x00\x00"+zlibbed(iccProfile()))+pngChunk("sBIT", u8(8, 8, 8, 8))+pngChunk("bKGD", be("2", 1, 2, 3))+
			pngChunk("pHYs", be("441", 2835, 2835, 1))+pngChunk("oFFs", be("441", 1, 2, 0))+pngChunk("tEXt", "Title\x00Ferry"),
		pngRows(side, 4*side),
		pngChunk("tIME", be("21", 2020, 1, 2, 3, 4, 6))+pngChunk("zTXt", "Comment\x00\x00"+zlibbed(prose[:60]))+
			pngChunk("iTXt", "Author\x00\x00\x00fr\x00Auteur\x00Zoé"))
}

// pngPalette is interlaced, with four bits a pixel.
func pngPalette() string {
	rows := ""
	for _, pass := range [][2]int{{8, 8}, {8, 8}, {4, 8}, {4, 4}, {2, 4}, {2, 2}, {1, 2}} { // the steps across and down
		rows += pngRows(side/pass[1], side/pass[0]/2)
	}
	return png(u8(4, 3, 0, 0, 1),
		pngChunk("sRGB", u8(0))+pngChunk("PLTE", noise(3*16, 1))+pngChunk("tRNS", u8(0, 128))+pngChunk("bKGD", u8(1))+pngChunk("hIST", ramp(2*16))+
			pngChunk("sPLT", "few\x00\x08"+noise(12, 2))+pngChunk("sCAL", "\x011.5\x002e-1")+pngChunk("pCAL", "scale\x00"+be("4411", 0, 255, 0, 2)+"m\x000\x001.5"),
		rows, pngChunk("eXIf", exif("")))
}

func lzwPacked(order lzw.Order, s string) string {
	return through(s, func(w io.Writer) io.WriteCloser { return lzw.NewWriter(w, order, 8) })
}

// gifAnimation has a transparent frame, and an interlaced one with its own palette.
func gifAnimation() string {
	pixels := func(n int) string {
		return u8(8) + counted(lzwPacked(lzw.LSB, each(n, func(i int) string { return u8(i * i / 7 % 8) }))) + u8(0)
	}
	return "GIF89a" + le("22 111", side, side, 0xf2, 0, 0) + noise(3*8, 1) +
		"!\xff" + counted("NETSCAPE2.0") + counted(le("12", 1, 2)) + u8(0) + "!\xfe" + counted("a comment") + u8(0) +
		"!\xf9" + counted(le("121", 5, 1, 3)) + u8(0) + "," + le("2222 1", 0, 0, side, side, 0) + pixels(side*side) +
		"!\xf9" + counted(le("121", 8, 1, 0)) + u8(0) + "," + le("2222 1", 2, 2, 8, 9, 0xc2) + noise(3*8, 2) + pixels(8*9) + ";"
}

func dibHeader(width, height, depth, compression, size, colours int) string {
	return le("444 22 444444", 40, width, height, 1, depth, compression, size, 0, 0, colours, 0)
}

func bmp(header, pixels string) string {
	const fileHeader = 14
	return "BM" + le("444", fileHeader+len(header)+len(pixels), 0, fileHeader+len(header)) + header + pixels
}

func bmpRGB() string { return bmp(dibHeader(7, 6, 24, 0, 24*6, 0), ramp(24*6)) }

// bmpPalette has runs and literal pixels.
func bmpPalette() string {
	rows := each(4, func(y int) string { return u8(4, y, 0, 4, 0, 1, 2, 3, 0, 0) }) + u8(0, 1)
	return bmp(dibHeader(8, 4, 8, 1, len(rows), 4)+le("4", 0, 0xff, 0xff00, 0xff0000), rows)
}

// icon holds a bitmap with a mask, and a PNG.
func icon() string {
	const directory = 6 + 2*16
	bitmap, packed := dibHeader(side, 2*side, 4, 0, 0, 0)+ramp(4*16)+ramp(side*side/2)+ramp(4*side), pngRGB()
	return le("222", 0, 1, 2) + le("1111 22 44", side, side, 16, 0, 1, 4, len(bitmap), directory) +
		le("1111 22 44", side, side, 0, 0, 1, 32, len(packed), directory+len(bitmap)) + bitmap + packed
}

func ppm() string { return "P6\n# a comment\n8 8\n255\n" + ramp(3*8*8) }

func targa() string {
	return le("111 221 2222 11", 5, 0, 10, 0, 0, 0, 0, 0, 8, 4, 24, 0x20) + "ferry" +
		each(4, func(y int) string { return u8(0x84) + noise(3, y) + u8(2) + ramp(9) }) + zeros(8) + "TRUEVISION-XFILE.\x00"
}

// packedRow is eight bytes under PackBits.
const packedRow = "\xfc\x07\x02\x01\x02\x03"

// psd has one layer, and the merged picture.
func psd() string {
	sized := func(s string) string { return be("4", len(s)) + s }
	resolution := "8BIM" + be("22", 1005, 0) + sized(be("422 422", 72<<16, 1, 1, 72<<16, 1, 1))
	layer := be("2 4444 2", 1, 0, 0, 4, 8, 3) + each(3, func(c int) string { return be("24", c, 2+32) }) +
		"8BIMnorm" + u8(255, 0, 0, 0) + sized(sized("")+sized("")+counted("one")) + strings.Repeat(be("2", 0)+ramp(32), 3)
	return "8BPS" + be("2 6 2 44 22", 1, 0, 3, 4, 8, 8, 3) + sized("") + sized(resolution) + sized(sized(layer)+sized("")) +
		be("2", 1) + strings.Repeat(be("2", len(packedRow)), 3*4) + strings.Repeat(packedRow, 3*4)
}

func riffChunk(kind, body string) string { return aligned(kind+le("4", len(body))+body, 2) }

// vp8Frame is a key frame. Its arithmetic coder leaves bits of even odds as they are, so the header can be spelt.
func vp8Frame(seed int) string {
	header := highFirst("0 0 0 0"+bits(6, 20)+bits(3, 2)+"0 00"+bits(7, 30)+"00000 1") + noise(80, seed)
	return le("3", len(header)<<5|0x10) + "\x9d\x01\x2a" + le("22", 2*side, 2*side) + header + noise(500, seed+1)
}

func webpLossy() string {
	const hasAlpha, hasExif = 0x10, 0x08
	alpha := u8(1|3<<2) + lowFirst(losslessPixels()) + noise(4*2*side*2*side/8, 3) // compressed, with the gradient filter
	return riffChunk("RIFF", "WEBP"+riffChunk("VP8X", le("433", hasAlpha|hasExif, 2*side-1, 2*side-1))+
		riffChunk("ALPH", alpha)+riffChunk("VP8 ", vp8Frame(1))+riffChunk("EXIF", exif("")))
}

// losslessPixels is three transforms, and codes of two symbols for each channel, after which any four bits are a pixel.
func losslessPixels() string {
	two := func(a, b int) string { return lowBits(1, 1, 1, 1, 1, 1, 8, a, 8, b) }
	one := func(a int) string { return lowBits(1, 1, 1, 0, 1, 1, 8, a) }
	flat := func(green int) string { return "0" + one(green) + one(3) + one(5) + one(255) + one(0) }
	return "1" + lowBits(2, 2) + "1" + lowBits(2, 0, 3, 1) + flat(11) + "1" + lowBits(2, 1, 3, 1) + flat(7) + "0" +
		"1" + lowBits(4, 2) + "0" + two(1, 90) + two(2, 70) + two(3, 50) + two(0, 9) + one(0)
}

func webpLossless() string {
	return riffChunk("RIFF", "WEBP"+riffChunk("VP8L", "\x2f"+lowFirst(lowBits(14, side-1, 14, side-1, 1, 1, 3, 0)+losslessPixels())+noise(4*side*side/8, 1)))
}

// iccProfile describes an RGB display by a matrix and curves.
func iccProfile() string {
	xyz := func(x, y, z int) string { return "XYZ " + be("4", 0, x, y, z) }
	white := xyz(0xf6d6, 0x10000, 0xd32d)
	tags := [][2]string{
		{"desc", "desc" + be("44", 0, 4) + "RGB\x00" + zeros(78)}, {"cprt", "text" + zeros(4) + "none\x00"}, {"wtpt", white},
		{"rXYZ", xyz(0x6fa2, 0x38f5, 0x390)}, {"gXYZ", xyz(0x6299, 0xb785, 0x18da)}, {"bXYZ", xyz(0x24a0, 0xf84, 0xb6cf)},
		{"rTRC", "curv" + be("442", 0, 1, 0x233)}, {"gTRC", "curv" + be("44 2", 0, 3, 0, 0x3800, 0xffff)}, {"bTRC", "curv" + be("44", 0, 0)},
	}
	return laidOut(func(l *layout) {
		l.add("header", 1, field(be("444", l.at["end"], 0, 0x02100000)+"mntrRGB XYZ "+be("2", 2020, 1, 2, 3, 4, 6)+"acsp"+zeros(28)+white[8:], 128)+
			be("4", len(tags))+each(len(tags), func(i int) string { return tags[i][0] + be("44", l.at[tags[i][0]], len(tags[i][1])) }))
		for _, tag := range tags {
			l.add(tag[0], 4, tag[1])
		}
		l.add("end", 4, "")
	})
}

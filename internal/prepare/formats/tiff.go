package formats

import (
	"cmp"
	"compress/lzw"
	"slices"
	"strings"
)

// tag is an entry of a TIFF directory.
type tag struct {
	id, kind, count int
	value           string
}

func ascii(id int, s string) tag     { return tag{id, 2, len(s) + 1, s + "\x00"} }
func shorts(id int, v ...int) tag    { return tag{id, 3, len(v), le("2", v...)} }
func longs(id int, v ...int) tag     { return tag{id, 4, len(v), le("4", v...)} }
func fractions(id int, v ...int) tag { return tag{id, 5, len(v) / 2, le("4", v...)} }
func opaque(id int, s string) tag    { return tag{id, 7, len(s), s} }

// directory adds one of TIFF's, which leads on to the one named next.
func (l *layout) directory(name, next string, tags ...tag) {
	slices.SortFunc(tags, func(a, b tag) int { return cmp.Compare(a.id, b.id) })
	entries, values := le("2", len(tags)), ""
	for _, t := range tags {
		if entries += le("224", t.id, t.kind, t.count); len(t.value) <= 4 {
			entries += field(t.value, 4)
			continue
		}
		entries += le("4", l.at[name]+2+12*len(tags)+4+len(values))
		values += aligned(t.value, 2)
	}
	l.add(name, 2, entries+le("4", l.at[next])+values)
}

func cameraTags(more ...tag) []tag {
	return append(more, ascii(270, "A ferry"), ascii(271, "Maker"), ascii(272, "Model 1"), shorts(274, 1),
		fractions(282, 72, 1), fractions(283, 72, 1), shorts(296, 2), ascii(305, "Writer"), ascii(306, "2020:01:02 03:04:06"))
}

// exif may have a thumbnail.
func exif(thumbnail string) string {
	return laidOut(func(l *layout) {
		l.add("header", 1, "II*\x00"+le("4", l.at["main"]))
		if thumbnail == "" {
			l.directory("main", "", shorts(274, 6), ascii(315, "Zoe"))
			return
		}
		l.directory("main", "small", cameraTags(shorts(531, 1), longs(34665, l.at["exif"]), longs(34853, l.at["gps"]))...)
		l.directory("exif", "", fractions(33434, 1, 125), fractions(33437, 28, 10), shorts(34850, 2), shorts(34855, 200), opaque(36864, "0230"),
			ascii(36867, "2020:01:02 03:04:06"), opaque(37121, u8(1, 2, 3, 0)), tag{37380, 10, 1, le("44", -1, 3)}, shorts(37383, 5), shorts(37385, 9),
			fractions(37386, 50, 1), opaque(37510, "ASCII\x00\x00\x00a comment"), opaque(40960, "0100"), shorts(40961, 1), longs(40962, 24), longs(40963, 24),
			shorts(41987, 0), shorts(41989, 35))
		l.directory("gps", "", tag{0, 1, 4, u8(2, 3, 0, 0)}, ascii(1, "N"), fractions(2, 51, 1, 28, 1, 40, 1), ascii(3, "W"), fractions(4, 0, 1, 0, 1, 5, 1), fractions(6, 9, 2))
		l.directory("small", "", shorts(259, 6), longs(513, l.at["thumbnail"]), longs(514, len(thumbnail)))
		l.add("thumbnail", 2, thumbnail)
	})
}

// tiff has a page each of LZW strips in RGB, PackBits with a palette, a deflated grey tile, a fax, and plain bytes.
func tiff() string {
	return laidOut(func(l *layout) {
		page := func(name, next string, size, compression, photometric int, depths []int, more ...tag) {
			l.directory(name, next, append(more, shorts(256, size), shorts(257, size), shorts(258, depths...), shorts(259, compression),
				shorts(262, photometric), shorts(277, len(depths)), shorts(284, 1))...)
		}
		strip := func(name, data string, more ...tag) []tag {
			l.add(name, 2, data)
			return append(more, longs(273, l.at[name]), shorts(278, 8), longs(279, len(data)))
		}
		l.add("header", 1, "II*\x00"+le("4", l.at["rgb"]))
		// TIFF's LZW differs from the library's only once codes grow, which these are too short for.
		l.add("top", 2, lzwPacked(lzw.MSB, ramp(3*8*4)))
		l.add("bottom", 2, lzwPacked(lzw.MSB, strings.Repeat("abc", 8*4)))
		page("rgb", "palette", 8, 5, 2, []int{8, 8, 8}, cameraTags(longs(273, l.at["top"], l.at["bottom"]), shorts(278, 4),
			longs(279, l.size["top"], l.size["bottom"]), shorts(297, 0, 5), shorts(317, 2), fractions(318, 3127, 10000, 3290, 10000))...)
		page("palette", "grey", 8, 32773, 3, []int{4}, strip("runs", strings.Repeat("\xff\x12\x01\x34\x56", 8), tag{320, 3, 3 * 16, ramp(2 * 3 * 16)})...)
		l.add("tile", 2, zlibbed(ramp(2*side*side)))
		page("grey", "fax", side, 8, 1, []int{16}, shorts(322, side), shorts(323, side), longs(324, l.at["tile"]), longs(325, l.size["tile"]), shorts(339, 1))
		// The first row has two white pixels and three black, and the others repeat it.
		page("fax", "plain", 8, 4, 0, []int{1}, strip("lines", highFirst("001 0111 10 1"+strings.Repeat("111", 7)+strings.Repeat(bits(12, 1), 2)), shorts(266, 1))...)
		page("plain", "", 8, 1, 1, []int{8, 8}, strip("bytes", ramp(2*8*8), shorts(338, 2))...)
	})
}

package formats

import (
	"maps"
	mathbits "math/bits"
	"slices"
	"strings"
)

// glyphs is how many a font has: the missing one, A, B and C.
const glyphs = 4

// searchHints is how a font's sorted arrays begin, but for the count.
func searchHints(count, size int) string {
	log := mathbits.Len(uint(count)) - 1
	return be("2", size<<log, log, count*size-size<<log)
}

// fontTables has all but the outlines. A and B are kerned, and B and A make a ligature.
func fontTables() map[string]string {
	names, records, texts := []string{"Seed", "Regular", "Seed 1", "Seed", "Version 1.0", "Seed"}, "", ""
	for i, name := range names {
		records += be("2", 3, 1, 0x409, i+1, 2*len(name), len(texts))
		texts += wide(be, name)
	}
	features := func(feature string, kind int, lookup string) string {
		return be("2", 1, 0, 10, 30, 44) + be("2", 1) + "DFLT" + be("2", 8, 4, 0, 0, -1, 1, 0) + be("2", 1) + feature + be("2", 8, 0, 1, 0) + be("2", 1, 4, kind, 0, 1, 8) + lookup
	}
	segments := be("2", 4, 32, 0, 4) + searchHints(2, 2) + be("2", 'C', -1, 0, 'A', -1, 1-'A', 1, 0, 0)
	return map[string]string{
		"head": be("4444 22 88 2", 1<<16, 1<<16, 0, 0x5f0f3cf5, 3, 1000, stamp+2082844800, stamp+2082844800, 0, -200, 900, 800, 0, 8, 2, 0, 0),
		"hhea": be("4 2", 1<<16, 800, -200, 0, 600, 0, 0, 600, 1, 0, 0, 0, 0, 0, 0, 0, glyphs),
		"hmtx": strings.Repeat(be("22", 600, 50), glyphs),
		"cmap": be("22 224 224 224", 0, 3, 1, 0, 28, 3, 1, 44, 3, 10, 76) + be("2", 6, 16, 0, 'A', 3, 1, 2, 3) + segments + be("22 4", 12, 0, 28, 0, 1, 'A', 'C', 1),
		"name": be("222", 0, len(names), 6+len(records)) + records + texts,
		"OS/2": be("2", 3, 600, 400, 5, 0, 650, 600, 0, 75, 650, 600, 0, 350, 50, 300, 0) + zeros(10) + be("4", 1, 0, 0, 0) + "NONE" +
			be("22222222 44 2", 0x40, 'A', 'C', 800, -200, 0, 800, 200, 1, 0, 500, 700, 0, 32, 2),
		"post": be("44 22", 3<<16, 0, -100, 50) + zeros(20),
		"kern": be("2", 0, 1, 0, 20, 1, 1) + searchHints(1, 6) + be("2", 1, 2, -50),
		"GSUB": features("liga", 4, be("2", 1, 18, 1, 8, 1, 4, 3, 2, 1, 1, 1, 2)),
		"GPOS": features("kern", 2, be("2", 1, 18, 4, 0, 1, 12, 1, 2, -50, 1, 1, 1)),
	}
}

// trueTypeTables has straight, curved and composite glyphs, with hints.
func trueTypeTables() map[string]string {
	const bounds = "\x00\x32\x00\x00\x02\x26\x02\xbc"
	// The hints round a point, place and shift others by it, call a function and interpolate.
	const hints = "\x00\xb0\x00\x2f\xb1\x01\x00\xed\xb0\x02\xc4\x01\xb1\x00\x01\x3f\xb0\x02\x32\xb1\x01\x00\x2b\x30\x31"
	straight := be("2", 1) + bounds + be("22", 2, len(hints)) + hints + u8(1, 1, 1) + be("2", 50, 250, 250, 0, 700, -700)
	curved := be("2", 2) + bounds + be("222", 3, 6, 0) + u8(1, 8, 1, 1, 0x37, 0x37, 0x17) + be("2", 50, 0, 500, 0) + u8(10, 90, 0) + be("2", 0, 700, 0, -700) + u8(10, 90, 40)
	composite := be("2", -1) + bounds + be("2222", 0x23, 1, 0, 0) + be("22 11 2", 0x0a, 2, 20, 30, 0x2000)
	outlines, places := "", be("2", 0)
	for _, glyph := range []string{"", straight, curved, composite} {
		outlines += aligned(glyph, 4)
		places += be("2", len(outlines)/2)
	}
	tables := fontTables()
	maps.Copy(tables, map[string]string{
		"glyf": outlines, "loca": places, "maxp": be("4 2", 1<<16, glyphs, 7, 2, 10, 3, 2, 4, 4, 2, 0, 32, len(hints), 2, 1),
		"cvt ": be("2", 700, 50), "gasp": be("2", 1, 1, -1, 15),
		"fpgm": "\xb0\x00\x2c\x20\x46\x68\xb0\x01\x60\x48\x2d",             // a function that rounds a point's place
		"prep": "\x4b\xb0\x08\x50\x58\xb0\x40\x1d\x1b\xb0\x00\x45\x1a\x59", // a choice by size
		"post": patch(tables["post"], 0, be("4", 2<<16)) + be("2", glyphs, 0, 36, 37, 258) + counted("B_A"),
	})
	return tables
}

// compactFont is in CFF, with hints, curves and a subroutine.
func compactFont() string {
	numbers := func(values ...int) string {
		return each(len(values), func(i int) string { return be("12", 28, values[i]) })
	}
	index := func(items ...string) string {
		offsets, joined := be("2", 1), ""
		for _, item := range items {
			joined += item
			offsets += be("2", 1+len(joined))
		}
		return be("21", len(items), 2) + offsets + joined
	}
	const hstem, vstem, lineTo, curveTo, call, back, end, moveTo = "\x01", "\x03", "\x05", "\x08", "\x0a", "\x0b", "\x0e", "\x15"
	start := numbers(0, 50, 600, 50) + hstem + numbers(50, 80) + vstem + numbers(50, 0) + moveTo
	return laidOut(func(l *layout) {
		top := numbers(391) + u8(2) + numbers(0, -200, 900, 800) + u8(5) + numbers(l.at["charset"]) + u8(15) + numbers(l.at["glyphs"]) + u8(17) + numbers(l.size["private"], l.at["private"]) + u8(18)
		l.add("header", 1, u8(1, 0, 4, 2)+index("Seed")+index(top)+index("Seed Regular")+be("2", 0))
		l.add("charset", 1, be("121", 1, 34, glyphs-2))
		l.add("glyphs", 1, index(end, start+numbers(250, 700, 250, -700)+lineTo+end, start+numbers(0, 400, 200, 300, 300, -700)+curveTo+end, start+numbers(-107)+call+end))
		l.add("private", 1, numbers(-10, 10, 700, 10)+u8(6)+numbers(50)+u8(10)+numbers(600)+u8(20)+numbers(l.size["private"])+u8(19))
		l.add("subroutines", 1, index(numbers(400, 300)+u8(6)+numbers(90, -90, 90, -90)+u8(30)+back))
	})
}

func sfnt(version string, tables map[string]string) string {
	names := slices.Sorted(maps.Keys(tables))
	directory, body, head := version+be("2", len(names))+searchHints(len(names), 16), "", 0
	for _, name := range names {
		at := 12 + 16*len(names) + len(body)
		if name == "head" {
			head = at
		}
		directory += name + be("444", sum(tables[name], 4), at, len(tables[name]))
		body += aligned(tables[name], 4)
	}
	return patch(directory+body, head+8, be("4", 0xb1b0afba-sum(directory+body, 4)))
}

func trueType() string { return sfnt(be("4", 1<<16), trueTypeTables()) }

func openType() string {
	tables := fontTables()
	tables["CFF "], tables["maxp"] = compactFont(), be("42", 0x5000, glyphs)
	return sfnt("OTTO", tables)
}

func woff() string {
	tables := trueTypeTables()
	names, directory, body := slices.Sorted(maps.Keys(tables)), "", ""
	start := 44 + 20*len(names)
	for _, name := range names {
		stored := tables[name]
		if packed := zlibbed(stored); len(packed) < len(stored) {
			stored = packed
		}
		directory += name + be("4", start+len(body), len(stored), len(tables[name]), sum(tables[name], 4))
		body += aligned(stored, 4)
	}
	return field("wOFF"+be("44 22 4 22", 1<<16, start+len(body), len(names), 0, len(trueType()), 1, 0), 44) + directory + body
}
